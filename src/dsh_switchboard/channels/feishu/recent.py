from __future__ import annotations

from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Keeps the entries that were put last."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._entries: dict[str, Value] = {}

    def get(self, key: str) -> Value | None:
        return self._entries.get(key)

    def put(self, key: str, value: Value) -> Value:
        self.drop(key)
        self._entries[key] = value
        if len(self._entries) > self._most:
            self.drop(next(iter(self._entries)))
        return value

    def drop(self, key: str) -> None:
        self._entries.pop(key, None)
