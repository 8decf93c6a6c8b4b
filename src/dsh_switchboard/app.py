"""Start a gateway on a home."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from dsh_switchboard.config.load import Config
from dsh_switchboard.config.lock import note_waiting, sole_instance
from dsh_switchboard.harness.launcher import Launcher

if TYPE_CHECKING:
    from dsh_switchboard.store.backend import Role
    from dsh_switchboard.terminal.wire import Contact
    from dsh_switchboard.wiring import Announce, Restart


@asynccontextmanager
async def run_gateway(
    config: Config, announce: Announce, restart: Restart | None = None, role: Role = "script"
) -> AsyncIterator[Contact]:
    """Without `restart` it serves one terminal or script: the other channels stay off."""
    async with AsyncExitStack() as stack:
        stack.enter_context(sole_instance(config.home))
        launcher = Launcher(config)
        if not config.is_attached:
            await stack.enter_async_context(launcher.ahead())
        # The Harness boots while these load.
        from dsh_switchboard.core.reloading import catch_up
        from dsh_switchboard.store.database import open_database
        from dsh_switchboard.wiring import Gateway

        database = await stack.enter_async_context(
            open_database(config.home.database, config.database_url, role, partial(note_waiting, config.home))
        )
        note_waiting(config.home, "")
        if restart:
            catch_up(config)
        yield await Gateway(config, database, launcher, announce, restart).start(stack)
