"""One open socket, whoever dialled: calls and their answers, events, and a watch for deafness."""

from __future__ import annotations

import asyncio
import itertools
import json
import logging
import math
import re
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMsgType, web

from dsh_switchboard.channels.onebot.segments import Json
from dsh_switchboard.model.channel import ChannelError, Misconfigured, OutcomeUnknown, Refused, Unreachable
from dsh_switchboard.net.failures import MALFORMED, NETWORK_ERRORS

log = logging.getLogger(__name__)

LARGEST_FRAME = 64 << 20
MOST_QUEUED = 5_000
ANSWER_WITHIN = 15.0
PROBE_EVERY = 30.0
_MISSED_BEATS = 3
_TIMED_OUT = re.compile(r"time[d ]*out|超时", re.IGNORECASE)


class Unconfirmed(OutcomeUnknown):
    """The client tried, and QQ did not answer it."""


class Link:
    def __init__(self, socket: ClientWebSocketResponse | web.WebSocketResponse) -> None:
        self.events: deque[Json] = deque()
        self.news = asyncio.Event()
        """Set when there is an event, or the link has failed."""
        self.failure: ChannelError | None = None
        self._socket = socket
        self._failed = asyncio.Event()
        self._echoes = map(str, itertools.count(1))
        self._calls: dict[str, asyncio.Future[Json | None]] = {}
        self._uploads = 0
        self._has_answered = False
        self._beat_due = math.inf
        self._probe_due = time.monotonic() + PROBE_EVERY

    async def run(self) -> None:
        """Until the link fails. It waits for nothing but the socket, since handling an event makes calls."""
        tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._watch())]
        try:
            await self._failed.wait()
        finally:
            self.fail(Unreachable("CHANNEL_NETWORK", "the link was closed"))
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            with suppress(*NETWORK_ERRORS):
                await asyncio.wait_for(self._socket.close(), 1)

    def fail(self, failure: ChannelError) -> None:
        self.failure = self.failure or failure
        self._failed.set()
        self.news.set()
        while self._calls:
            self._answer(next(iter(self._calls)), None)

    async def call(self, action: str, params: Json | None = None, deadline: float | None = None) -> Any:
        if self.failure:
            raise Unreachable(self.failure.problem.code, self.failure.problem.detail)
        echo = next(self._echoes)
        answer = self._calls[echo] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(deadline or ANSWER_WITHIN):
                with suppress(*NETWORK_ERRORS):  # the reader finds out why
                    await self._socket.send_json({"action": action, "params": params or {}, "echo": echo})
                reply = await answer
        except TimeoutError:
            self._probe_due = 0
            raise OutcomeUnknown("CHANNEL_DEAF", f"{action} was not answered") from None
        finally:
            self._calls.pop(echo, None)
        if reply is None:
            raise OutcomeUnknown("CHANNEL_NETWORK", "the link was closed")
        return _result(reply)

    async def upload(self, action: str, params: Json, deadline: float) -> Any:
        """A call that may keep the socket to itself for long, which is not deafness."""
        self._uploads += 1
        try:
            return await self.call(action, params, deadline)
        finally:
            self._uploads -= 1

    async def probe(self) -> None:
        """Fails the link unless the client answers and its account is online."""
        try:
            self._judge(await self.call("get_status"))
        except ChannelError as error:
            if not self._uploads:
                self.fail(Unreachable("CHANNEL_DEAF", error.problem.detail))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(0.25)
            if time.monotonic() > self._beat_due and not self._uploads:
                self.fail(Unreachable("CHANNEL_DEAF", "its heartbeats stopped"))
            elif time.monotonic() > self._probe_due:
                await self.probe()
                self._probe_due = time.monotonic() + PROBE_EVERY

    async def _read(self) -> None:
        with suppress(*NETWORK_ERRORS):
            while (frame := await self._socket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
                try:
                    self._take(json.loads(frame.data))
                except MALFORMED as error:
                    log.warning("A frame from the QQ client was skipped: %s", type(error).__name__)
            if frame.data == WSCloseCode.POLICY_VIOLATION and not self._has_answered:
                self.fail(Misconfigured("CHANNEL_BAD_CREDENTIAL", "the QQ client refused the token"))
        hint = "" if self._has_answered else " before any answer, as some clients do for a wrong token"
        self.fail(Unreachable("CHANNEL_NETWORK", f"the link was closed{hint}"))

    def _take(self, frame: Json) -> None:
        if "post_type" not in frame:
            if frame.get("retcode") in (1401, 1403) and not self._has_answered:
                self.fail(Misconfigured("CHANNEL_BAD_CREDENTIAL", "the QQ client refused the token"))
            self._has_answered = True
            self._answer(str(frame.get("echo")), frame)
        elif frame.get("meta_event_type") == "heartbeat":
            self._judge(frame.get("status"))
            if (interval := float(frame.get("interval") or 0) / 1000) > 0:
                self._beat_due = time.monotonic() + _MISSED_BEATS * interval
        elif frame.get("notice_type") == "bot_status":
            self._judge({"online": frame["sub_type"] != "offline"})
        elif frame.get("notice_type") == "bot_offline":
            self._judge({"online": False})
        elif len(self.events) >= MOST_QUEUED:  # the next link gets the rest from history
            self.fail(Unreachable("CHANNEL_NETWORK", "events came faster than they could be stored"))
        elif not self.failure:
            self.events.append(frame)
            self.news.set()

    def _answer(self, echo: str, reply: Json | None) -> None:
        if (answer := self._calls.pop(echo, None)) and not answer.done():
            answer.set_result(reply)

    def _judge(self, status: object) -> None:
        if isinstance(status, Mapping) and status.get("online") is False:
            self.fail(Unreachable("QQ_OFFLINE"))
        elif isinstance(status, Mapping) and status.get("good") is False:
            self.fail(Unreachable("CHANNEL_DEAF", "the QQ client says that it is not working"))


def _result(reply: Json) -> Any:
    """Return codes differ between clients, so `status` decides."""
    if reply.get("status") == "ok":
        return reply.get("data") or {}
    detail = f"{reply.get('retcode')} {reply.get('wording') or reply.get('message') or ''}".strip()[:300]
    if reply.get("status") == "async" or _TIMED_OUT.search(detail):
        raise Unconfirmed("CHANNEL_NETWORK", detail)
    raise Refused("SEND_REFUSED", detail)
