import asyncio
import time

PATIENCE = 40


async def until(condition, what="a condition", timeout=PATIENCE):
    """Wait for `condition` to give something true, and return that. `what` may be a function."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        await asyncio.sleep(0.005)
    return result
