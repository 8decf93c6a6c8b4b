"""Reach the gateway of this home, running one for the moment if there is none."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import typer

from dsh_switchboard.cli.process import read_config, start_logging
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import Config
from dsh_switchboard.config.lock import AlreadyRunning, is_running
from dsh_switchboard.terminal.wire import Contact
from dsh_switchboard.upkeep.contact import contact_of


def config_unless_running(home: Home) -> Config | None:
    """A running gateway has read its config already, and the file may be in mid-edit."""
    return None if is_running(home) else read_config(home)


@asynccontextmanager
async def reach_gateway(home: Home, config: Config | None) -> AsyncIterator[Contact]:
    async with AsyncExitStack() as stack:
        contact = None
        if config:
            from dsh_switchboard.app import run_gateway

            start_logging(config, on_screen=logging.WARNING)
            with suppress(AlreadyRunning):  # another process was quicker
                contact = await stack.enter_async_context(run_gateway(config, typer.echo))
        yield contact or await contact_of(home)
