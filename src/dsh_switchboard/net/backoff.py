from __future__ import annotations

import random


class Backoff:
    """Waits that double up to a ceiling, with jitter so that peers do not retry in step."""

    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest, self._next = first, longest, first

    def next(self) -> float:
        wait, self._next = self._next, min(self._next * 2, self._longest)
        return wait * random.uniform(0.8, 1.0)

    def reset(self) -> None:
        self._next = self._first
