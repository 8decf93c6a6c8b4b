"""switchboard chat"""

from __future__ import annotations

import asyncio
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import typer

from dsh_switchboard.cli.process import has_terminal, read_config, run_until_signal, start_logging
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import Config
from dsh_switchboard.config.lock import AlreadyRunning, is_running
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.terminal.client import Client, connect
from dsh_switchboard.terminal.once import ask_once, ask_the_user
from dsh_switchboard.terminal.wire import CONTACT, Contact


def chat(text: str) -> bool:
    """False if the one answer that was asked for did not come."""
    if not text and not has_terminal():
        text = sys.stdin.read()
        if not text.strip():
            raise SetupError('There is no terminal to chat in. Give the text: switchboard chat "hello"')
    home = Home.locate()
    # A running gateway has read its config already, and the file may be in mid-edit.
    config = None if is_running(home) else read_config(home)
    if config and not config.has_model and has_terminal():
        from dsh_switchboard.cli.wizard import ask_for_what_is_missing

        config = ask_for_what_is_missing(config, offer_channel=False)
    return bool(run_until_signal(_talk(home, config, text)))


async def _talk(home: Home, config: Config | None, text: str) -> bool:
    async with own_gateway(config) if config else connect(await _contact(home)) as client:
        if text:
            return await ask_once(client, text, ask_the_user)
        from dsh_switchboard.terminal.screen import KEYS, Screen

        typer.secho(KEYS, dim=True)
        await Screen(client).run()
        return True


@asynccontextmanager
async def own_gateway(config: Config) -> AsyncIterator[Client]:
    """Start a gateway for this terminal alone, unless another process was quicker."""
    from dsh_switchboard.app import run_gateway

    start_logging(config, on_screen=logging.WARNING)
    async with AsyncExitStack() as stack:
        try:
            contact = await stack.enter_async_context(run_gateway(config, typer.echo, terminal_only=True))
        except AlreadyRunning:
            contact = await _contact(config.home)
        yield await stack.enter_async_context(connect(contact))


async def _contact(home: Home) -> Contact:
    """A gateway that is starting has the lock a moment before it listens."""
    for _ in range(100):
        try:
            return CONTACT.validate_json(home.contact.read_bytes())
        except FileNotFoundError:
            await asyncio.sleep(0.1)
    raise SetupError(f"A gateway holds {home.path} but does not listen. Try again.")
