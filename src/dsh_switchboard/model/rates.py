"""Sliding windows, as pure functions of a clock."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Hashable, Iterable, Sequence

from dsh_switchboard.model.channel import Rate


class Pacer:
    def __init__(self, rates: Sequence[Rate], times: Iterable[float] = ()) -> None:
        self.rates = rates
        self.times: deque[float] = deque(times, maxlen=max((rate.count for rate in rates), default=0))

    def wait(self, now: float, share: float = 1.0) -> float:
        """Seconds until one more fits into `share` of every window."""
        wait = 0.0
        for rate in self.rates:
            count = max(1, int(rate.count * share))
            if len(self.times) >= count:
                wait = max(wait, self.times[-count] + rate.seconds - now)
        return wait

    def room(self, now: float, share: float = 1.0) -> int:
        """How many more fit now."""
        left = (
            max(1, int(rate.count * share)) - sum(at + rate.seconds > now for at in self.times)
            for rate in self.rates
        )
        return max(0, min(left, default=sys.maxsize))

    def record(self, now: float) -> None:
        self.times.append(now)


class Allowance:
    """One rate for each of many keys. The keys heard from least recently are forgotten."""

    def __init__(self, rate: Rate, keys: int = 5_000) -> None:
        self._rate, self._most_keys = rate, keys
        self._pacers: dict[Hashable, Pacer] = {}

    def is_spent(self, key: Hashable, now: float) -> bool:
        return key in self._pacers and self._pacers[key].wait(now) > 0

    def take(self, key: Hashable, now: float) -> bool:
        known = self._pacers.pop(key, None)
        pacer = self._pacers[key] = known or Pacer([self._rate])
        if len(self._pacers) > self._most_keys:
            del self._pacers[next(iter(self._pacers))]
        if pacer.wait(now) > 0:
            return False
        pacer.record(now)
        return True
