"""Change config.toml and .env, keeping what the user wrote."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import resources
from typing import Any

import dotenv
import tomlkit

from dsh_switchboard.config.home import Home, write_private
from dsh_switchboard.config.variables import read_text


def save_secret(home: Home, name: str, value: str) -> str:
    """Returns the reference to write in config.toml."""
    write_private(home.dotenv, read_text(home.dotenv))
    dotenv.set_key(home.dotenv, name, value, encoding="utf-8")
    return f"${{{name}}}"


def save_settings(home: Home, table: tuple[str, ...], values: Mapping[str, Any], comment: str = "") -> None:
    """Set keys in a table; None removes one. `comment` heads the table if it is new."""
    template = resources.files(__package__).joinpath("template.toml")
    document = tomlkit.parse(read_text(home.config) or template.read_text(encoding="utf-8"))
    target: Any = document
    for name in table:
        if name not in target:
            is_last = name == table[-1]
            target[name] = tomlkit.table(is_super_table=not is_last)
            for line in comment.splitlines() if is_last else ():
                target[name].add(tomlkit.comment(line))
        target = target[name]
    for key, value in values.items():
        if value is None:
            target.pop(key, None)
        else:
            target[key] = value
    write_private(home.config, tomlkit.dumps(document))
