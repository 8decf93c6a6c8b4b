from __future__ import annotations

from typing import TypeVar

Value = TypeVar("Value")

_MOST = 1_000


class Recent(dict[str, Value]):
    """Forgets the entry that was set longest ago when it is full."""

    def __setitem__(self, key: str, value: Value) -> None:
        self.pop(key, None)
        if len(self) >= _MOST:
            del self[next(iter(self))]
        super().__setitem__(key, value)
