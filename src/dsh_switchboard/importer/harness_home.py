"""The home of the Harness that the old bridges used: its credentials, and the rows of its patch files."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import dotenv
import yaml

from dsh_switchboard.config.variables import harness_credentials, read_text
from dsh_switchboard.importer.old import UNKNOWN, Old
from dsh_switchboard.model.problem import SetupError

PATCH = "cordis.patch.yml"
_VARIABLE = re.compile(r"""process\.env(?:\.(\w+)|\[['"](\w+)['"]\])(?:\s*(?:\?\?|\|\|).*)?""", re.DOTALL)
_HOME_PATH = re.compile(r"""dshHomePath\(((?:\s*['"][^'"]*['"]\s*,?)*)\)""")


@dataclass(frozen=True, slots=True)
class Row:
    """A plugin, as the last patch that names it leaves it."""

    id: str
    name: str
    config: Old
    is_disabled: bool


@dataclass(frozen=True, slots=True)
class HarnessHome:
    path: Path

    @classmethod
    def usual(cls) -> Self:
        return cls(Path(os.environ.get("DSH_HOME") or "~/.dsh").expanduser())

    @classmethod
    def among(cls, folders: Iterable[Path]) -> Self | None:
        return next((home for home in map(cls, folders) if home.is_there), None)

    @property
    def is_there(self) -> bool:
        marks = (".credentials.yaml", PATCH, "profiles", "tg-bridge")
        is_profile = self.path.parent.name == "profiles"
        return not is_profile and any((self.path / mark).exists() for mark in marks)

    @property
    def profiles(self) -> list[Path]:
        """Each one's patch file, which need not exist."""
        folders = sorted(filter(Path.is_dir, self.path.glob("profiles/*")))
        return [folder / PATCH for folder in folders or [self.path]]

    def variable(self, name: str) -> str:
        saved = dotenv.dotenv_values(stream=io.StringIO(read_text(self.path / ".env")), interpolate=False)
        return (os.environ.get(name) or saved.get(name) or "").strip()

    def credential(self, name: str) -> str:
        store = Old(self.path / ".credentials.yaml", harness_credentials(self.path))
        return str(store.get(f"refs.{name}", str) or self.variable(name))

    def settings(self, section: str) -> list[Old]:
        """What the user set for a plugin, wherever that release saved it. A bundle's defaults are not."""
        path = self.path / "settings.yaml"
        older = Old(path, self._parse(path) or {}).raw(section)
        rows = (row for patch in self.profiles for row in self._layered(patch, self.path / PATCH))
        newer = [row.config for row in rows if row.id.startswith(section) and not row.is_disabled]
        return newer + ([Old(path, older)] if older else [])

    @property
    def deepseek_key(self) -> str:
        """Empty if it may have been given for a relay, which we would not send it to."""
        elsewhere = (key for each in self.settings("llm-deepseek") for key in each.values)
        if self.variable("DEEPSEEK_BASE_URL") or any("url" in str(key).lower() for key in elsewhere):
            return ""
        return self.credential("DEEPSEEK_API_KEY")

    def rows(self, patch: Path) -> list[Row]:
        """A profile's patch lies on its bundles' own, and under the home's."""
        if patch.parent.parent != self.path / "profiles":
            return self._layered(patch)
        bundles = Old.at(patch.with_name("package.json")).words("dsh.profile.bundles")
        installed = (patch.parent / "node_modules" / name / PATCH for name in bundles)
        return self._layered(*installed, patch, self.path / PATCH)

    def _layered(self, *patches: Path) -> list[Row]:
        """A later patch replaces a row's whole config, as it does in the Harness."""
        merged: dict[str, dict[str, Any]] = {}
        for path in patches:
            for entry in _entries(self._parse(path) or [], path):
                row = merged.setdefault(
                    str(entry.get("id") or entry.get("name")), {"source": path, "config": {}}
                )
                row |= entry | ({"source": path} if "config" in entry else {})
        return [
            Row(key, str(row.get("name", "")), Old(row["source"], row["config"]), bool(row.get("disabled")))
            for key, row in merged.items()
            if isinstance(row["config"], dict)
        ]

    def _parse(self, path: Path) -> Any:
        class Loader(yaml.SafeLoader):
            pass

        Loader.add_constructor("tag:yaml.org,2002:js", lambda _, node: self._evaluate(str(node.value)))
        # Ids stay as they were typed: to this library, 0012 is ten.
        Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: node.value)
        try:
            return yaml.load(read_text(path), Loader)
        except yaml.YAMLError as error:  # its own message quotes the line, which may hold a secret
            mark = getattr(error, "problem_mark", None)
            raise SetupError(
                f"{path}{f', line {mark.line + 1}' if mark else ''}: this is not YAML."
            ) from None

    def _evaluate(self, script: str) -> Any:
        """No script is run. Nor is a fallback taken: the old launch may have set the variable."""
        if found := _VARIABLE.fullmatch(script.strip()):
            return self.variable(found[1] or found[2]) or UNKNOWN
        if found := _HOME_PATH.fullmatch(script.strip()):
            return str(self.path.joinpath(*re.findall(r"""['"]([^'"]*)['"]""", found[1])))
        return UNKNOWN


def _entries(listed: Any, path: Path) -> Iterator[dict[str, Any]]:
    """Inserted rows and those of groups too. A disabled group disables its rows."""
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise SetupError(f"{path} is not a Harness patch file, which is a list of rows.")
    for entry in listed:
        inner = entry.get("insert") or (entry.get("config") if entry.get("group") else None)
        if inner:
            off = {"disabled": True} if entry.get("disabled") else {}
            yield from (row | off for row in _entries(inner, path))
        else:
            yield {key: value for key, value in entry.items() if value is not None}
