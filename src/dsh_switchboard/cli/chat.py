"""switchboard chat"""

from __future__ import annotations

import sys

import typer

from dsh_switchboard.cli.gateway import config_unless_running, reach_gateway
from dsh_switchboard.cli.process import has_terminal, run_until_signal
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import Config
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.terminal.client import connect
from dsh_switchboard.terminal.once import ask_once, ask_the_user


def chat(text: str) -> bool:
    """False if the one answer that was asked for did not come."""
    if not text and not has_terminal():
        text = sys.stdin.read()
        if not text.strip():
            raise SetupError('There is no terminal to chat in. Give the text: switchboard chat "hello"')
    home = Home.locate()
    config = config_unless_running(home)
    if config and not config.has_model and has_terminal():
        from dsh_switchboard.cli.wizard import ask_for_what_is_missing

        config = ask_for_what_is_missing(config, offer_channel=False)
    return bool(run_until_signal(_talk(home, config, text)))


async def _talk(home: Home, config: Config | None, text: str) -> bool:
    async with reach_gateway(home, config) as contact, connect(contact) as client:
        if text:
            return await ask_once(client, text, ask_the_user)
        from dsh_switchboard.terminal.screen import KEYS, Screen

        typer.secho(KEYS, dim=True)
        await Screen(client).run()
        return True
