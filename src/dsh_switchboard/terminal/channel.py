"""The terminal as a Channel. Whoever can read the home's token is its owner."""

from __future__ import annotations

import asyncio
import secrets
import time
from contextlib import suppress

from aiohttp import WSMsgType, web

from dsh_switchboard.config.load import TERMINAL
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.model.channel import (
    Capabilities,
    Channel,
    ChannelHost,
    Identity,
    OutcomeUnknown,
    Refused,
    Unreachable,
)
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.terminal.wire import FROM_CLIENT, SHOWN, Seen, Shown, Typed
from dsh_switchboard.text.split import Limit

_PERSON = Person("local", "you")
_ADDRESS = Address(TERMINAL, "private", _PERSON.id)
_IDENTITY = Identity("switchboard chat")
RULES = ChannelSettings(type=TERMINAL, owners=(_PERSON.id,), pacing=False)


class TerminalChannel(Channel):
    capabilities = Capabilities(Limit(1 << 24), "source", edits="any", preview_after=0.05, preview_every=0.08)

    def __init__(self) -> None:
        self._host: asyncio.Future[ChannelHost] = asyncio.Future()
        self._clients: dict[web.WebSocketResponse, str] = {}  # each with the prefix of its refs
        self._unseen: dict[str, asyncio.Event] = {}

    async def listen(self, host: ChannelHost) -> None:
        self._host.set_result(host)
        host.online(_IDENTITY)
        await asyncio.Future()

    async def attend(self, request: web.Request) -> web.WebSocketResponse:
        host, socket = await asyncio.shield(self._host), web.WebSocketResponse(max_msg_size=16 << 20)
        await socket.prepare(request)
        self._clients[socket] = ""
        host.online(_IDENTITY)  # what waited for a reader is sent now
        try:
            async for frame in socket:
                match FROM_CLIENT.validate_json(frame.data) if frame.type is WSMsgType.TEXT else None:
                    case Seen(ref) if ref in self._unseen:
                        self._unseen[ref].set()
                    case Typed() as typed:
                        self._clients[socket] = typed.ref.partition(":")[0]
                        await asyncio.shield(host.receive([_message(typed)]))
        finally:
            del self._clients[socket]
        return socket

    async def send(self, address: Address, part: Part) -> str:
        if not self._clients:
            raise Unreachable("CHANNEL_NETWORK", "no terminal is open")
        ref = secrets.token_hex(8)
        self._unseen[ref] = asyncio.Event()
        try:
            async with asyncio.timeout(5):
                await self._write(Shown(ref, part))
                if not part.is_live:
                    await self._unseen[ref].wait()
        except TimeoutError:
            raise OutcomeUnknown("CHANNEL_NETWORK", "the terminal did not answer") from None
        finally:
            del self._unseen[ref]
        return ref

    async def edit(self, address: Address, ref: str, part: Part) -> None:
        is_passing = part.is_quiet or part.is_live
        await self._write(Shown(ref, part if is_passing else Part("", purpose="progress"), is_edit=True))
        if not is_passing:
            raise Refused("SEND_REFUSED", "what is printed stays")  # so it is sent anew, and confirmed

    async def close(self) -> None:
        for socket in list(self._clients):
            await socket.close()

    async def _write(self, shown: Shown) -> None:
        """A reply goes to the client that asked, if it is still there."""
        asker = shown.part.reply_to.partition(":")[0]
        askers = [socket for socket, prefix in self._clients.items() if prefix and prefix == asker]
        for socket in askers or list(self._clients):
            with suppress(ConnectionError):
                await socket.send_bytes(SHOWN.dump_json(shown))


def _message(typed: Typed) -> Message:
    press = typed.ref if typed.as_button else ""
    text = typed.text.strip()
    return Message(
        typed.ref, _ADDRESS, _PERSON, text, time.time(), typed.ref, press=press, patient=typed.patient
    )
