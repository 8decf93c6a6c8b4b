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
    began = time.monotonic()
    while not (result := condition()):
        if (waited := time.monotonic() - began) > timeout:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        await asyncio.sleep(min(0.05, max(0.005, waited / 50)))  # a long wait leaves the processor to others
    return result
