"""The two ways to get a link: we dial the QQ client (forward), or it dials us (reverse)."""

from __future__ import annotations

import asyncio
import hmac
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import aiohttp
from aiohttp import web
from yarl import URL

from dsh_switchboard.channels.onebot.link import ANSWER_WITHIN, LARGEST_FRAME, Link
from dsh_switchboard.channels.onebot.settings import OneBotSettings
from dsh_switchboard.model.channel import Misconfigured, Unreachable
from dsh_switchboard.net.failures import NETWORK_ERRORS, describe
from dsh_switchboard.net.proxy import Proxy, is_loopback
from dsh_switchboard.net.serve import require_bearer, serve

DIAL_IN_WITHIN = 12.0  # clients redial every 3 to 5 s
_PATH = "/onebot/v11/ws"


class NobodyDialled(Unreachable):
    pass


class Dialler:
    def __init__(self, settings: OneBotSettings, proxy: Proxy) -> None:
        url, token = URL(settings.url), settings.token.get_secret_value()
        self._url = url.with_path(url.path, keep_query=True)  # through a proxy, an empty path is not "/"
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = proxy.client_for(settings.url)
        self.own_host = url.host or ""

    @asynccontextmanager
    async def link(self) -> AsyncIterator[Link]:
        try:
            async with asyncio.timeout(ANSWER_WITHIN):
                socket = await self._http.ws_connect(
                    self._url, headers=self._headers, max_msg_size=LARGEST_FRAME
                )
        except NETWORK_ERRORS as error:
            if isinstance(error, aiohttp.WSServerHandshakeError) and error.status in (401, 403):
                raise Misconfigured("CHANNEL_BAD_CREDENTIAL", describe(error)) from None
            raise Unreachable("CHANNEL_NETWORK", describe(error)) from None
        link = Link(socket)
        running = asyncio.create_task(link.run())
        try:
            yield link
        finally:
            link.fail(Unreachable("CHANNEL_NETWORK", "the link was closed"))
            await running

    async def close(self) -> None:
        await self._http.close()


class Listener:
    """The port stays open between links, so that a client's redial is not refused."""

    def __init__(self, settings: OneBotSettings) -> None:
        self._url = URL(f"ws://{settings.listen}{_PATH}")
        self._token = settings.token.get_secret_value()
        self._host = self._url.host or ""
        self.own_host = self._host if is_loopback(self._host) else ""
        self._server: AsyncExitStack | None = None
        self._link: Link | None = None
        self._account = ""
        self._called = asyncio.Event()

    @asynccontextmanager
    async def link(self) -> AsyncIterator[Link]:
        self._server = self._server or await self._open_port()
        if self._link is None or self._link.failure:
            self._link = None
            self._called.clear()
            try:
                await asyncio.wait_for(self._called.wait(), DIAL_IN_WITHIN)
            except TimeoutError:
                raise NobodyDialled("CHANNEL_NETWORK", f"no QQ client has dialled {self._url}") from None
        if (link := self._link) is None:  # not Misconfigured: the next caller may have the right token
            raise Unreachable("CHANNEL_BAD_CREDENTIAL", "a client dialled in with another token")
        try:
            yield link
        finally:
            link.fail(Unreachable("CHANNEL_NETWORK", "the link was closed"))

    async def close(self) -> None:
        if self._server:
            await self._server.aclose()

    async def _open_port(self) -> AsyncExitStack:
        if not self._token:
            raise Misconfigured("CHANNEL_NO_CREDENTIAL", "`listen` needs a `token`")
        app, server = web.Application(), AsyncExitStack()
        app.router.add_get(_PATH, self._accept)
        app.router.add_get(_PATH + "/", self._accept)
        try:
            await server.enter_async_context(serve(app, self._url.port or 0, self._host))
        except OSError as error:
            raise Unreachable("CHANNEL_PORT", describe(error)) from None
        return server

    async def _accept(self, request: web.Request) -> web.StreamResponse:
        try:
            in_query = request.query.get("access_token", "").encode(errors="replace")
            if not hmac.compare_digest(in_query, self._token.encode()):
                require_bearer(request, self._token)
        except web.HTTPUnauthorized:
            self._called.set()
            raise
        if request.headers.get("X-Client-Role", "Universal").lower() != "universal":
            raise web.HTTPBadRequest(text="Use one Universal connection for both actions and events.")
        account = request.headers.get("X-Self-ID", "")
        if self._link and not self._link.failure and account != self._account:
            raise web.HTTPConflict(text="Another account is connected. Give each its own channel and port.")
        socket = web.WebSocketResponse(max_msg_size=LARGEST_FRAME, compress=False)
        with suppress(ConnectionError):
            await socket.prepare(request)
            if self._link:  # it may be half open
                self._link.fail(Unreachable("CHANNEL_NETWORK", "the client dialled in again"))
            self._link, self._account = Link(socket), account
            self._called.set()
            await self._link.run()
        return socket
