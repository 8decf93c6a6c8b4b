"""One long connection, from its handshake until it fails."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn

import aiohttp
from google.protobuf.message import DecodeError, EncodeError
from yarl import URL

from dsh_switchboard.channels.feishu import frames
from dsh_switchboard.channels.feishu.api import Json
from dsh_switchboard.model.channel import ChannelError, Misconfigured, Unreachable
from dsh_switchboard.net.failures import MALFORMED, NETWORK_ERRORS, describe
from dsh_switchboard.net.proxy import Proxy

log = logging.getLogger(__name__)

Ack = Callable[[int, Json | None], Awaitable[None]]
"""Takes a status, and a callback's answer."""

_BAD_ADDRESS = "the long connection's address is unusable"
_HANDSHAKE = 15.0
_LONGEST_PING_INTERVAL = 30.0  # the platform's usual 120 s would hide a deaf link for four minutes


class Connection:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse[bool], service: int, config: Json) -> None:
        self._socket, self._service = socket, service
        self._ping_interval = _ping_interval(config)
        self._joiner = frames.Joiner()

    async def read(self, on_event: Callable[[Json, Ack], None]) -> NoReturn:
        while True:
            is_alive = False
            with suppress(TimeoutError):
                async with asyncio.timeout(self._ping_interval):
                    await self._socket.send_bytes(frames.ping(self._service))
                    async for message in self._socket:
                        is_alive = True
                        self._take(message.data, on_event)
                    raise Unreachable("CHANNEL_NETWORK", "the link was closed")
            if not is_alive:
                raise Unreachable("CHANNEL_DEAF", "a ping was not answered")

    def _take(self, raw: bytes, on_event: Callable[[Json, Ack], None]) -> None:
        try:
            frame = frames.Frame.FromString(raw)
            if frame.method == frames.CONTROL and frame.payload:
                self._ping_interval = _ping_interval(json.loads(frame.payload))
            elif frame.method == frames.DATA and (payload := self._joiner.add(frame)) is not None:
                on_event(json.loads(payload), self._ack_for(frame))
        except (DecodeError, *MALFORMED) as error:
            log.warning("A frame from Feishu was skipped: %s", error)

    def _ack_for(self, frame: Any) -> Ack:
        arrived_at = time.monotonic()

        async def ack(code: int, answer: Json | None) -> None:
            with suppress(EncodeError, *NETWORK_ERRORS):  # an event with no ack comes again
                async with asyncio.timeout(self._ping_interval):
                    took = time.monotonic() - arrived_at
                    await self._socket.send_bytes(frames.ack(frame, code, answer, took))

        return ack


@asynccontextmanager
async def connect(offer: Json, proxy: Proxy) -> AsyncIterator[Connection]:
    """The offer's address holds a ticket, so no error may show it."""
    try:
        url = URL(offer["URL"], encoded=True)
        service, client = int(url.query["service_id"]), proxy.client_for(str(url))
    except (KeyError, ValueError):
        raise Unreachable("CHANNEL_NETWORK", _BAD_ADDRESS) from None
    try:
        async with client as http:
            async with asyncio.timeout(_HANDSHAKE):
                socket = await http.ws_connect(url, timeout=aiohttp.ClientWSTimeout(ws_close=1))
            async with socket:
                yield Connection(socket, service, offer.get("ClientConfig") or {})
    except aiohttp.WSServerHandshakeError as error:
        raise _refusal(error) from None
    except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
        raise Unreachable("CHANNEL_NETWORK", _BAD_ADDRESS) from None
    except NETWORK_ERRORS as error:
        raise Unreachable("CHANNEL_NETWORK", describe(error)) from None


def _refusal(error: aiohttp.WSServerHandshakeError) -> ChannelError:
    headers: Json = error.headers or {}
    detail = headers.get("handshake-msg") or describe(error)
    if headers.get("handshake-status") == "403":
        return Misconfigured("CHANNEL_PERMISSION", detail)
    return Unreachable("CHANNEL_NETWORK", detail)


def _ping_interval(config: Json) -> float:
    asked = config.get("PingInterval") or 0
    return float(asked) if 0 < asked < _LONGEST_PING_INTERVAL else _LONGEST_PING_INTERVAL
