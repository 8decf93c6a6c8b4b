"""The time that the state machines live by, so that a test can let a day pass in seconds."""

from __future__ import annotations

import asyncio
import time

from dsh_switchboard.core.tasks import wait_for

_LONGEST_NAP = 60.0  # the loop's own clock stands still while the machine sleeps


def now() -> float:
    return time.time()


async def wait(event: asyncio.Event, until: float) -> None:
    """It may return early."""
    await wait_for(event, min(until - now(), _LONGEST_NAP))
