"""Change config.toml and .env, keeping what the user wrote."""

from __future__ import annotations

import re
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any

import dotenv
import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from dsh_switchboard.config.home import Home, write_private
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.model.problem import SetupError

_BOM = "\ufeff"
_COMMENTED_HEADER = re.compile(r"^((?:[ \t]*#.*\n\n*)+)([ \t]*\[.+\])", re.MULTILINE)


def save_secret(home: Home, name: str, value: str) -> str:
    """Returns the reference to write in config.toml."""
    _edit_dotenv(home, lambda copy: dotenv.set_key(copy, name, value, encoding="utf-8"))
    return f"${{{name}}}"


def remove_secret(home: Home, name: str) -> None:
    _edit_dotenv(home, lambda copy: dotenv.unset_key(copy, name, encoding="utf-8"))


def _edit_dotenv(home: Home, edit: Callable[[Path], object]) -> None:
    """On a plain copy, because the library knows neither a BOM nor CRLF."""
    with tempfile.TemporaryDirectory() as scratch:
        write_private(copy := Path(scratch, ".env"), read_text(home.dotenv))
        edit(copy)
        _rewrite(home.dotenv, read_text(copy))


def _rewrite(path: Path, text: str) -> None:
    """With the BOM and the line endings that it had. A link stays a link."""
    before = _as_saved(path)
    if "\r\n" in before:
        text = text.replace("\n", "\r\n")
    write_private(path.resolve(), _BOM * before.startswith(_BOM) + text)


def copy_exactly(source: Path, target: Path) -> None:
    write_private(target.resolve(), _as_saved(source))


def _as_saved(path: Path) -> str:
    return path.read_bytes().decode() if read_text(path) else ""


@contextmanager
def undone_on_error(home: Home) -> Iterator[None]:
    before = {path: _as_saved(path) for path in (home.config, home.dotenv)}
    try:
        yield
    except Exception:
        for path, text in before.items():
            write_private(path.resolve(), text)
        raise


def written_table(home: Home, *names: str) -> dict[str, Any]:
    """As it stands in the file, with references to secrets not followed."""
    table = _document(home).unwrap()
    for name in names:
        table = table.get(name, {})
    return table


def remove_table(home: Home, parent: str, name: str) -> None:
    """A comment that leads up to the next table stays, though the library counts it to this one."""
    document = _document(home)
    before = tomlkit.dumps(document)
    document.get(parent, {}).pop(name, None)
    text = tomlkit.dumps(document)
    for comment, header in _COMMENTED_HEADER.findall(before):
        if comment + header not in text:
            text = f"\n{text}".replace(f"\n{header}", f"\n{comment}{header}", 1)[1:]
    _write(home, document, text)


def _document(home: Home) -> tomlkit.TOMLDocument:
    template = resources.files(__package__).joinpath("template.toml")
    try:
        return tomlkit.parse(read_text(home.config) or template.read_text(encoding="utf-8"))
    except TOMLKitError as error:
        raise SetupError(f"{home.config}: {error}") from None


def save_settings(home: Home, table: tuple[str, ...], values: Mapping[str, Any], comment: str = "") -> None:
    """Set keys in a table; None removes one. `comment` heads the table if it is new."""
    document = _document(home)
    target: Any = document
    for name in table:
        if name not in target and isinstance(target, InlineTable):
            target[name] = tomlkit.inline_table()
        elif name not in target:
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
    _write(home, document, tomlkit.dumps(document))


def _write(home: Home, document: tomlkit.TOMLDocument, text: str) -> None:
    """Among dotted keys, the library can put a header where it captures the keys that follow."""
    with suppress(tomllib.TOMLDecodeError):
        if _filled(tomllib.loads(text)) == _filled(document.unwrap()):
            return _rewrite(home.config, text)
    raise SetupError(f"{home.config} was not changed: write its dotted keys under [table] headers first.")


def _filled(table: dict[str, Any]) -> dict[str, Any]:
    """Without its empty tables, which may have no header."""
    inner = {key: _filled(value) if isinstance(value, dict) else value for key, value in table.items()}
    return {key: value for key, value in inner.items() if value != {}}
