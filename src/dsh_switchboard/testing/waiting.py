from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

PATIENCE = 40.0


async def until(
    condition: Callable[[], Result | None],
    what: str | Callable[[], str] = "a condition",
    timeout: float = PATIENCE,
) -> Result:
    """Wait for `condition` to give something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        await asyncio.sleep(0.005)
    return result
