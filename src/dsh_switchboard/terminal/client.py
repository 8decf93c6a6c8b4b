"""A terminal's connection to the gateway."""

from __future__ import annotations

import itertools
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.terminal.wire import FROM_CLIENT, PATH, SHOWN, Contact, Seen, Shown, Typed
from dsh_switchboard.text.inert import well_formed

GONE = "The gateway stopped. What you sent is kept, and its answer will be here next time."


class Client:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        prefix = secrets.token_hex(6)
        self._refs = (f"{prefix}:{number}" for number in itertools.count())

    async def say(self, text: str, *, patient: bool = False, as_button: bool = False) -> str:
        """Returns the ref that replies to it will carry."""
        typed = Typed(next(self._refs), well_formed(text), patient, as_button)
        await self._write(typed)
        return typed.ref

    async def read(self) -> Shown:
        frame = await self._socket.receive()
        if frame.type is not aiohttp.WSMsgType.BINARY:
            raise SetupError(GONE)
        shown = SHOWN.validate_json(frame.data)
        await self._write(Seen(shown.ref))
        return shown

    async def _write(self, frame: Typed | Seen) -> None:
        try:
            await self._socket.send_str(FROM_CLIENT.dump_json(frame).decode())
        except ConnectionError:
            raise SetupError(GONE) from None


@asynccontextmanager
async def connect(contact: Contact) -> AsyncIterator[Client]:
    async with aiohttp.ClientSession(headers=contact.headers) as http:
        try:
            socket = await http.ws_connect(contact.url + PATH, max_msg_size=0)
        except aiohttp.ClientError as error:
            raise SetupError(f"The running gateway did not answer at {contact.url}. Try again.") from error
        async with socket:
            yield Client(socket)
