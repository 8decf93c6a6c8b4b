"""switchboard send"""

from __future__ import annotations

import io
import sys
from pathlib import Path

import aiohttp
import typer

from dsh_switchboard.cli.gateway import config_unless_running, reach_gateway
from dsh_switchboard.cli.process import run_until_signal
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import Config
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.text.inert import well_formed


def send(chat: str, text: str, file: Path | None) -> None:
    home = Home.locate()
    form = aiohttp.FormData({"chat": chat, "text": well_formed(sys.stdin.read() if text == "-" else text)})
    if file:
        form.add_field("path", well_formed(str(file.resolve())))
        form.add_field("name", well_formed(file.name))
        form.add_field("file", io.BytesIO(file.read_bytes()), filename="file")
    config = config_unless_running(home)
    run_until_signal(_post(home, config, form))
    if config:
        typer.echo(
            "Switchboard is not running. The message is stored, and will be sent when it starts.", err=True
        )


async def _post(home: Home, config: Config | None, form: aiohttp.FormData) -> None:
    async with reach_gateway(home, config) as contact, aiohttp.ClientSession(headers=contact.headers) as http:
        try:
            async with http.post(f"{contact.url}/send", data=form) as reply:
                if reply.status == 413:
                    raise SetupError("That is over files.largest_out_mib in config.toml.")
                if not reply.ok:
                    raise SetupError(await reply.text())
        except aiohttp.ClientError as error:
            raise SetupError(f"The gateway did not take it: {error}") from None
