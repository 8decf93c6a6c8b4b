"""Where a home's running gateway listens."""

from __future__ import annotations

import asyncio

from dsh_switchboard.config.home import Home
from dsh_switchboard.config.lock import STANDING_BY, why_waiting
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.terminal.wire import CONTACT, Contact


async def contact_of(home: Home) -> Contact:
    """A gateway that is starting has the lock a moment before it listens."""
    for _ in range(100):
        try:
            return CONTACT.validate_json(home.contact.read_bytes())
        except FileNotFoundError:
            reason = why_waiting(home)
        if reason == STANDING_BY:
            raise SetupError("This gateway is standing by. Run the command where the active one is.")
        if reason:
            raise SetupError(f"The gateway is waiting for its database. {reason}")
        await asyncio.sleep(0.1)
    raise SetupError(f"A gateway holds {home.path} but does not listen. Try again.")
