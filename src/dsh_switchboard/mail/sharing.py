"""Serve the mail tools, and news of mail, to the Harness's own sessions and plugins (harness/js/mail.mjs)."""

from __future__ import annotations

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

from aiohttp import web

from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.load import Config
from dsh_switchboard.core.seams import Scene, Tool
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.harness.presets import MAIL_FILE
from dsh_switchboard.mail.views import Json
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.step import Denied
from dsh_switchboard.net.serve import require_bearer, serve

_CALLER = Person("harness", "the Harness")
_MOST_UNHEARD = 500  # events that wait for a Harness that is starting or away
_LARGEST_CALL = 2 << 20


class Sharing:
    def __init__(self, config: Config, tools: Mapping[str, Tool[Any]], channels: Collection[str]) -> None:
        self._config, self._tools, self._channels = config, tools, channels
        self._token = secrets.token_urlsafe(32)
        self._unheard: deque[Json] = deque(maxlen=_MOST_UNHEARD)
        self._news = asyncio.Event()
        self._server: Tasks | None = None

    def start(self) -> None:
        if self._server is None:
            self._server = Tasks()
            self._server.spawn(self._serve())

    async def stop(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.cancel()

    def announce(self, event: Json) -> None:
        self._unheard.append(event)
        self._news.set()

    async def _serve(self) -> None:
        self._config.secrets.add(self._token)
        app = web.Application(client_max_size=_LARGEST_CALL)
        app.add_routes([web.post("/follow", self._follow), web.post("/call", self._call)])
        contact = self._config.harness_home / MAIL_FILE
        async with serve(app) as url:
            write_private(contact, json.dumps({"url": url, "token": self._token}))
            try:
                await asyncio.Future()
            finally:
                contact.unlink(missing_ok=True)

    async def _follow(self, request: web.Request) -> web.StreamResponse:
        """Lines of JSON: the tools, then each new mail. The plugin offers the tools while this lasts."""
        require_bearer(request, self._token)
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(_line({"tools": [asdict(tool.spec) for tool in self._tools.values()]}))
        while True:
            self._news.clear()
            while self._unheard:
                await response.write(_line({"received": self._unheard.popleft()}))
            await self._news.wait()

    async def _call(self, request: web.Request) -> web.Response:
        require_bearer(request, self._token)
        call = await request.json()
        # Nobody attends a mail channel, so an approval asked there goes to the owner's chat and the console.
        address = Address(next(iter(self._channels)), "private", _CALLER.id, _CALLER.id)
        scene = Scene(address, call.get("session", ""), False, call.get("folder", ""), _CALLER)
        try:
            result = await self._tools[call["name"]].call(call.get("arguments") or {}, scene)
        except Denied as denial:
            return web.json_response({"denied": self._config.secrets.mask(str(denial))})
        return web.json_response({"result": json.loads(result.text)})


def _line(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"
