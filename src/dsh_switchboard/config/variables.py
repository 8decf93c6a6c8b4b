"""Values that config.toml refers to: `${VARIABLE}` and `dsh:NAME`."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dotenv

from dsh_switchboard.config.home import Home
from dsh_switchboard.model.problem import SetupError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_STORED = re.compile(r"dsh:(\w+)")


class Unset(Exception):
    """The message names what was referred to."""


def is_reference(text: str) -> bool:
    return bool(_VARIABLE.fullmatch(text) or _STORED.fullmatch(text))


def names_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def read_text(path: Path) -> str:
    """A missing file is an empty one."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None


class Variables:
    """The environment, on top of the home's .env."""

    def __init__(self, home: Home) -> None:
        self.harness_home = home.harness
        saved = dotenv.dotenv_values(stream=io.StringIO(read_text(home.dotenv)), interpolate=False)
        sources: tuple[Mapping[str, str | None], ...] = (saved, os.environ)
        self._values = {name: value.strip() for source in sources for name, value in source.items() if value}

    def get(self, name: str) -> str:
        return self._values.get(name, "")

    def expand(self, text: str) -> str:
        if stored := _STORED.fullmatch(text):
            return self._require(harness_credentials(self.harness_home).get("refs") or {}, stored[1], text)
        return _VARIABLE.sub(lambda found: self._require(self._values, found[1], found[0]), text)

    @staticmethod
    def _require(values: Mapping[str, str], name: str, reference: str) -> str:
        if not values.get(name):
            raise Unset(reference)
        return str(values[name])


def harness_credentials(harness_home: Path) -> Mapping[str, Any]:
    import yaml

    path = harness_home / ".credentials.yaml"
    try:
        return dict(yaml.safe_load(read_text(path)) or {})
    except (yaml.YAMLError, TypeError, ValueError):
        raise SetupError(f"{path} is not a Harness's credential store.") from None
