"""A copy of config.toml and .env on which edits can be tried, listed and then kept."""

from __future__ import annotations

import json
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_switchboard.config.edit import copy_exactly
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.setup import saved_variables
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.model.problem import SetupError


@dataclass(frozen=True, slots=True)
class Change:
    name: str
    shown: str
    overwrites: bool

    def __str__(self) -> str:
        return f"{'~' if self.overwrites else '+'} {self.name} = {self.shown}"


@dataclass(frozen=True, slots=True)
class Draft:
    real: Home
    home: Home
    original: dict[Path, str]
    """The real files, as they were when they were copied."""

    def changes(self) -> list[Change]:
        before, after = written_values(self.real), written_values(self.home)
        return [
            Change(name, "(a secret)" if name.startswith(".env") else _shown(value), name in before)
            for name, value in after.items()
            if _comparable(before.get(name)) != _comparable(value)
        ]

    def commit(self) -> None:
        for path, text in self.original.items():
            if read_text(path) != text:
                raise SetupError(f"Nothing was written: {path} has changed meanwhile. Try again.")
        self.real.create()
        for source, target in ((self.home.dotenv, self.real.dotenv), (self.home.config, self.real.config)):
            if read_text(source) != read_text(target):
                copy_exactly(source, target)


@contextmanager
def drafting(real: Home) -> Iterator[Draft]:
    with tempfile.TemporaryDirectory(prefix="switchboard-draft-") as scratch:
        original = {path: read_text(path) for path in (real.config, real.dotenv)}
        draft = Draft(real, Home(Path(scratch)), original)
        draft.home.harness.mkdir()
        for path in filter(Path.exists, (real.config, real.dotenv, real.harness / ".credentials.yaml")):
            shutil.copyfile(path, draft.home.path / path.relative_to(real.path))
        try:
            yield draft
        except SetupError as error:
            raise SetupError(str(error).replace(scratch, str(real.path))) from None


def written_values(home: Home) -> dict[str, Any]:
    """By dotted name."""
    secrets = {f".env: {name}": value for name, value in saved_variables(home).items() if value}
    return dict(_flattened(tomllib.loads(read_text(home.config)))) | secrets


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _comparable(value: Any) -> Any:
    """Ids may be numbers or strings."""
    return list(map(str, value)) if isinstance(value, list) else value


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
