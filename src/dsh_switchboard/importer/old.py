"""An old bridge's settings. They remember what was read, so that the rest can be reported."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import ConfigDict, Field, NonNegativeFloat, TypeAdapter, ValidationError

from dsh_switchboard.config.section import Ids
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.importer.bridge import is_unset
from dsh_switchboard.model.problem import SetupError

Value = TypeVar("Value")

UNKNOWN = object()
"""A value that only the old Harness could work out, as it started."""
Chance = Annotated[float, Field(ge=0, le=1)]
_LENIENT = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)
_MOST_NAMED = 6


def read_json(path: Path, shape: type[Value]) -> Value:
    """A missing file is an empty one."""
    try:
        content = json.loads(text) if (text := read_text(path).strip()) else shape()
    except json.JSONDecodeError as error:
        raise SetupError(f"{path}, line {error.lineno}: this is not JSON ({error.msg}).") from None
    if not isinstance(content, shape):
        raise SetupError(f"{path} should hold a JSON {'list' if shape is list else 'object'}.")
    return content


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=_LENIENT)


class Old:
    """A key is a dotted path. No message holds a value, which may be a secret."""

    def __init__(self, source: Path, values: Any) -> None:
        if not isinstance(values, Mapping):
            raise SetupError(f"{source}: there is a bare value or a list where settings belong.")
        self.source, self.values = source, values
        self._read: set[str] = set()

    @classmethod
    def at(cls, path: Path) -> Old:
        return cls(path, read_json(path, dict))

    def raw(self, key: str) -> Any:
        """As it was written. This does not count as reading it."""
        value: Any = self.values
        for name in key.split("."):
            if not isinstance(value, Mapping | None):
                raise SetupError(
                    f"{self.source}: {key}: a bare value or a list stands where settings belong."
                )
            value = value.get(name) if value else None
        return value

    def get(self, key: str, kind: Any, default: Any = None) -> Any:
        if (value := self.raw(key)) in (None, "", UNKNOWN):
            return default
        self.skip(key)
        try:
            return _adapter(kind).validate_python(value)
        except ValidationError as error:
            fix = error.errors()[0]["msg"].replace("Input", "it")
            raise SetupError(f"{self.source}: {key}: {fix}.") from None

    def words(self, *keys: str) -> list[str]:
        """From the first of these keys that is there."""
        found = (self.get(key, Ids) for key in keys)
        return list(dict.fromkeys(filter(None, next((each for each in found if each is not None), ()))))

    def numbers(self, *keys: str) -> list[str]:
        """Numeric ids, whether they were written as numbers or as strings."""
        try:
            return list(dict.fromkeys(str(_adapter(int).validate_python(word)) for word in self.words(*keys)))
        except ValidationError:
            raise SetupError(f"{self.source}: {keys[0]}: write numeric ids, such as 10001.") from None

    def seconds(self, key: str, default_ms: float = 0) -> float | None:
        return self._scaled(key, 1000, default_ms)

    def mebibytes(self, key: str) -> float | None:
        return self._scaled(key, 2**20, 0)

    def _scaled(self, key: str, unit: int, default: float) -> float | None:
        """Zero meant no limit, which has no counterpart."""
        amount: float = self.get(key, NonNegativeFloat, default) / unit
        return (int(amount) if amount.is_integer() else amount) or None

    def folder(self, key: str) -> str | None:
        """A relative path, or another system's, is left unread."""
        path = self.raw(key)
        if isinstance(path, str) and (path.startswith("~") or Path(path).is_absolute()):
            return str(self.get(key, str))
        return None

    def skip(self, *keys: str) -> None:
        self._read.update(keys)

    def unread(self) -> list[str]:
        """A line for each top-level table."""
        lines = []
        paths = sorted(self._unread(self.values, ()), key=lambda path: path[:-1][:1])
        for table, group in groupby(paths, lambda path: path[:-1][:1]):
            names = [".".join(path[len(table) :]) for path in group]
            if len(names) > _MOST_NAMED:
                names = list(dict.fromkeys(f"{n.split('.')[0]}.*" if "." in n else n for n in names))
            lines.append(f"{f'Under {table[0]}' if table else 'Settings'}: {', '.join(names)}.")
        return lines

    def _unread(self, table: Mapping[str, Any], above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for name, value in table.items():
            path = (*above, str(name))
            if ".".join(path) in self._read or path[-1].startswith("_") or is_unset(value):
                continue
            yield from self._unread(value, path) if isinstance(value, Mapping) else [path]
