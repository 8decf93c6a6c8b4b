"""The cap on how many conversations work at once on each Harness."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager


class Slots:
    """First come, first served. Taking a slot that one already holds is free."""

    def __init__(self, count: Callable[[], int]) -> None:
        self._count = count
        self._holders: defaultdict[str, set[Hashable]] = defaultdict(set)
        self._lines: defaultdict[str, dict[Hashable, Callable[[], None]]] = defaultdict(dict)
        self._expected: Counter[str] = Counter()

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
        return len(self._holders[host]) + len(self._lines[host]) + self._expected[host]

    @contextmanager
    def expecting(self, host: str) -> Iterator[None]:
        """While a session for it is being stored, or a whole burst would choose the same host."""
        self._expected[host] += 1
        try:
            yield
        finally:
            self._expected[host] -= 1

    def is_waiting(self, holder: Hashable) -> bool:
        return any(holder in line for line in self._lines.values())

    def release(self, holder: Hashable) -> None:
        for host, holders in self._holders.items():
            self._lines[host].pop(holder, None)
            holders.discard(holder)
        self.grant()

    def grant(self) -> None:
        """All that are free, which is more than one after the cap was raised."""
        for host, holders in list(self._holders.items()):
            while (line := self._lines[host]) and len(holders) < self._count():
                holders.add(first := next(iter(line)))
                line.pop(first)()
