"""switchboard console"""

from __future__ import annotations

import asyncio
import os
import sys
import webbrowser

import aiohttp
import typer

from dsh_switchboard.cli.process import has_terminal
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.lock import is_running
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.upkeep.contact import contact_of


def open_console() -> None:
    home = Home.locate()
    if not is_running(home):
        raise SetupError("Switchboard is not running. Start it with: switchboard")
    link = asyncio.run(_link(home))
    typer.echo(link)
    typer.echo("This link logs in once, within 10 minutes.", err=True)
    has_display = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}
    if has_display and has_terminal() and "SSH_CONNECTION" not in os.environ:
        webbrowser.open(link)


async def _link(home: Home) -> str:
    contact = await contact_of(home)
    try:
        async with aiohttp.request(
            "POST", f"{contact.url}/login-link", headers=contact.headers, raise_for_status=True
        ) as reply:
            return await reply.text()
    except aiohttp.ClientError as error:
        raise SetupError(f"The gateway did not answer: {error}") from None
