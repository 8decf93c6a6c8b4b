"""The long connection: frames and their receipts, with each failure typed by what the caller should do."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from secrets import token_hex
from typing import Any

import aiohttp

from dsh_switchboard.channels.wecom.settings import WeComSettings
from dsh_switchboard.model.channel import (
    ChannelError,
    Misconfigured,
    OutcomeUnknown,
    RateLimited,
    Refused,
    Unreachable,
)
from dsh_switchboard.net.failures import MALFORMED, NETWORK_ERRORS, describe
from dsh_switchboard.net.proxy import Proxy

log = logging.getLogger(__name__)

Json = Mapping[str, Any]

PING_EVERY = 30.0
PATIENCE = 15.0  # seconds for a receipt; those of upload chunks can take eight
_NOT_SUBSCRIBED, _BUSY, _STREAM_CONFLICT = 846609, -1, 6000
_PAUSES = {846607: 60, 45009: 60, 45033: 2}


class Socket:
    """One connection, from its opening to its first failure."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse, on_callback: Callable[[Json], None]) -> None:
        self._socket, self._on_callback = socket, on_callback
        self._receipts: dict[str, asyncio.Future[Json | None]] = {}
        self.failure: asyncio.Future[ChannelError] = asyncio.Future()

    async def call(self, command: str, body: Json | None = None, req_id: str = "") -> Json:
        req_id = req_id or f"{command}_{time.time_ns() // 1_000_000}_{token_hex(4)}"
        while earlier := self._receipts.get(req_id):  # receipts name the req_id, not the frame
            await asyncio.shield(earlier)
        if self.failure.done():
            raise Unreachable("CHANNEL_NETWORK", "not connected")
        awaited = self._receipts[req_id] = asyncio.Future()
        # The link goes too, or a late receipt would pass for the next frame's.
        overdue = asyncio.get_running_loop().call_later(PATIENCE, self.fail, Unreachable("CHANNEL_DEAF"))
        awaited.add_done_callback(lambda _: overdue.cancel())
        frame = {"cmd": command, "headers": {"req_id": req_id}} | ({"body": body} if body else {})
        try:
            async with asyncio.timeout(PATIENCE):
                await self._socket.send_json(frame)
        except NETWORK_ERRORS as error:
            self.fail(Unreachable("CHANNEL_NETWORK", describe(error)))
        receipt = await asyncio.shield(awaited)
        if receipt is None:
            raise OutcomeUnknown("CHANNEL_NETWORK", "no receipt came")
        return self._outcome(receipt)

    def fail(self, error: ChannelError) -> None:
        if not self.failure.done():
            self.failure.set_result(error)
        while self._receipts:
            self._receipts.popitem()[1].set_result(None)

    async def read(self) -> None:
        try:
            async for message in self._socket:
                try:
                    self._take(json.loads(message.data, strict=False))  # texts come with raw control codes
                except MALFORMED as error:
                    log.warning("A frame from WeCom was skipped: %r", error)
        finally:
            self.fail(Unreachable("CHANNEL_NETWORK", "the link was closed"))

    async def beat(self) -> None:
        while True:
            await asyncio.sleep(PING_EVERY)
            with suppress(ChannelError):  # what matters has failed the link already
                await self.call("ping")

    def _take(self, frame: Json) -> None:
        if not frame.get("cmd"):
            if awaited := self._receipts.pop(frame["headers"]["req_id"], None):
                awaited.set_result(frame)
        elif frame["body"].get("event", {}).get("eventtype") == "disconnected_event":
            self.fail(Misconfigured("WECOM_KICKED"))  # the socket may stay open, and hear nothing more
        else:
            self._on_callback(frame)

    def _outcome(self, receipt: Json) -> Json:
        code = receipt.get("errcode")
        detail = f"{code} {receipt.get('errmsg', '')}".strip()
        if not isinstance(code, int):
            raise OutcomeUnknown("CHANNEL_NETWORK", "a receipt could not be read")
        if code in (0, _STREAM_CONFLICT):
            body = receipt.get("body")
            return body if isinstance(body, dict) else {}
        if code in _PAUSES:
            raise RateLimited(_PAUSES[code])
        if code == _NOT_SUBSCRIBED:
            self.fail(Unreachable("CHANNEL_NETWORK", detail))
        if code in (_NOT_SUBSCRIBED, _BUSY):
            raise Unreachable("CHANNEL_NETWORK", detail)
        raise Refused("SEND_REFUSED", detail)


class Wire:
    """Calls go to the subscribed socket, and never open one: that could take the bot from another program."""

    def __init__(self, settings: WeComSettings, proxy: Proxy) -> None:
        self._settings, self._proxy = settings, proxy
        self._socket: Socket | None = None

    async def call(self, command: str, body: Json, req_id: str = "") -> Json:
        if self._socket is None:
            raise Unreachable("CHANNEL_NETWORK", "not connected")
        return await self._socket.call(command, body, req_id)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        async with self._proxy.client_for(self._settings.url) as http:
            try:
                async with asyncio.timeout(PATIENCE):
                    socket = await http.ws_connect(self._settings.url)
            except NETWORK_ERRORS as error:
                raise Unreachable("CHANNEL_NETWORK", describe(error)) from None
            try:
                yield socket
            finally:
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):  # a deaf link does not answer a farewell either
                        await socket.close()

    @asynccontextmanager
    async def subscribed(self, on_callback: Callable[[Json], None]) -> AsyncIterator[Socket]:
        async with self.opened() as opened:
            socket = Socket(opened, on_callback)
            tasks = [asyncio.create_task(socket.read()), asyncio.create_task(socket.beat())]
            try:
                await self._subscribe(socket)
                self._socket = socket
                yield socket
            finally:
                self._socket = None
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    async def _subscribe(self, socket: Socket) -> None:
        credentials = {"bot_id": self._settings.bot_id, "secret": self._settings.secret.get_secret_value()}
        try:
            await socket.call("aibot_subscribe", credentials)
        except Refused as refusal:
            raise Misconfigured("CHANNEL_BAD_CREDENTIAL", refusal.problem.detail) from None
        except OutcomeUnknown:
            if socket.failure.done():
                raise socket.failure.result() from None
            raise
