"""The cap on how many conversations work at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable


class Slots:
    """First come, first served. Taking a slot that one already holds is free."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._holders: set[Hashable] = set()
        self._line: dict[Hashable, Callable[[], None]] = {}

    def take(self, holder: Hashable, on_granted: Callable[[], None]) -> bool:
        """If there is none free, join the line and return False."""
        if holder in self._holders or len(self._holders) < self._count:
            self._holders.add(holder)
            return True
        self._line[holder] = on_granted
        return False

    def is_waiting(self, holder: Hashable) -> bool:
        return holder in self._line

    def release(self, holder: Hashable) -> None:
        self._line.pop(holder, None)
        self._holders.discard(holder)
        if self._line and len(self._holders) < self._count:
            first = next(iter(self._line))
            self._holders.add(first)
            self._line.pop(first)()
