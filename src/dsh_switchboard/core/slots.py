"""The cap on how many conversations work at once on each Harness."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable


class Slots:
    """First come, first served. Taking a slot that one already holds is free."""

    def __init__(self, count: Callable[[], int]) -> None:
        self._count = count
        self._holders: defaultdict[str, set[Hashable]] = defaultdict(set)
        self._lines: defaultdict[str, dict[Hashable, Callable[[], None]]] = defaultdict(dict)

    def take(self, host: str, holder: Hashable, on_granted: Callable[[], None]) -> bool:
        """If there is none free, join the line and return False."""
        holders = self._holders[host]
        if holder in holders or len(holders) < self._count():
            holders.add(holder)
            self._lines[host].pop(holder, None)
            return True
        self._lines[host][holder] = on_granted
        return False

    def load(self, host: str) -> int:
        return len(self._holders[host]) + len(self._lines[host])

    def is_waiting(self, holder: Hashable) -> bool:
        return any(holder in line for line in self._lines.values())

    def release(self, holder: Hashable) -> None:
        for host, holders in list(self._holders.items()):
            line = self._lines[host]
            line.pop(holder, None)
            holders.discard(holder)
            if line and len(holders) < self._count():
                holders.add(first := next(iter(line)))
                line.pop(first)()
