"""switchboard run"""

from __future__ import annotations

import asyncio
import gc
import logging
from functools import partial
from typing import TYPE_CHECKING

import typer

from dsh_switchboard import __version__
from dsh_switchboard.app import run_gateway
from dsh_switchboard.cli.process import has_terminal, read_config, run_until_signal, start_logging
from dsh_switchboard.config.load import Config

if TYPE_CHECKING:
    from dsh_switchboard.store.backend import Role

log = logging.getLogger(__name__)


def run() -> None:
    config = read_config()
    if has_terminal() and not (config.has_model and config.settings.channels):
        from dsh_switchboard.cli.wizard import ask_for_what_is_missing

        config = ask_for_what_is_missing(config, offer_channel=True)
    run_until_signal(_serve(config))


async def _serve(config: Config) -> None:
    alone: Role = "gateway"
    while True:
        start_logging(config, on_screen=logging.INFO)
        next_config: asyncio.Future[Config] = asyncio.Future()
        restart = partial(_restart_into, next_config)
        role, alone = "standby" if config.settings.standby else alone, "returning"
        async with run_gateway(config, lambda text: typer.echo(f"\n{text}\n"), restart, role) as contact:
            log.info("Switchboard %s is running on %s. Ctrl-C stops it.", __version__, config.home.path)
            log.info("The console is at %s; `switchboard console` logs you in.", contact.url)
            if not config.has_model:
                log.warning(
                    "There is no model key. Enter one in the console, or run `switchboard init` and restart."
                )
            if not config.settings.channels:
                log.warning(
                    "No channel is connected. `switchboard init` adds one; `switchboard chat` works without."
                )
            gc.freeze()  # what start-up loaded stays, so collections need not walk it
            config = await next_config
            gc.unfreeze()


def _restart_into(next_config: asyncio.Future[Config], config: Config) -> None:
    if not next_config.done():
        next_config.set_result(config)
