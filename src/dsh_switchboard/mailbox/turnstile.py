"""One call to a mail service at a time, with a bounded line of those that wait."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dsh_switchboard.model.channel import RateLimited


class Turnstile:
    def __init__(self, most: int, retry_after: float) -> None:
        self._most, self._retry_after = most, retry_after
        self._lock, self._count = asyncio.Lock(), 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._count >= self._most:
            raise RateLimited(self._retry_after)
        self._count += 1
        try:
            async with self._lock:
                yield
        finally:
            self._count -= 1
