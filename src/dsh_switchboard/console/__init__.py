"""The gateway's own HTTP port: the console, /metrics, and what the command line calls."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from aiohttp import web

from dsh_switchboard.console import login
from dsh_switchboard.console.channel import BrowserChannel
from dsh_switchboard.console.guard import Guard
from dsh_switchboard.console.keys import Keys
from dsh_switchboard.console.live import stream_changes
from dsh_switchboard.console.metrics import Metrics
from dsh_switchboard.console.pages import PAGES, chat, stickers
from dsh_switchboard.console.search import search_index
from dsh_switchboard.console.send import send
from dsh_switchboard.console.visit import Handler, Site, Visit
from dsh_switchboard.console.vitals import vitals
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.services import Services
from dsh_switchboard.social.company import Company

_ROOM_FOR_TEXT = 2 << 20


class Console:
    def __init__(
        self, services: Services, conversations: Conversations, company: Company, browser: BrowserChannel
    ) -> None:
        self.keys = Keys(services.config)
        self._site = Site(services, conversations, company, browser, self.keys)
        self._metrics = Metrics(services, conversations)
        services.observers.append(self._metrics)

    def app(self) -> web.Application:
        settings = self._site.services.config.settings
        guard = Guard(settings.console, self.keys)
        largest = max(settings.files.largest_out, settings.files.largest_in) + _ROOM_FOR_TEXT
        app = web.Application(middlewares=[guard.middleware], client_max_size=largest)
        app.on_response_prepare.append(guard.add_headers)
        routes: list[tuple[str, str, Handler]] = [
            ("GET", "/healthz", _healthz),
            ("GET", "/metrics", self._metrics.show),
            ("GET", "/vitals", vitals),
            ("POST", "/send", send),
            ("GET", "/login", login.show),
            ("POST", "/login", login.log_in),
            ("POST", "/login-link", login.make_link),
            ("POST", "/logout", login.log_out),
            ("GET", "/changes", stream_changes),
            ("GET", "/search", search_index),
            ("GET", "/file", chat.download),
            ("GET", "/sticker", stickers.picture),
            *(("GET", page.path, page.show) for page in PAGES),
            *(("POST", page.path, page.act) for page in PAGES),
        ]
        app.add_routes(
            web.route(method, path, partial(self._handle, handler)) for method, path, handler in routes
        )
        app.router.add_static("/static", Path(__file__).with_name("static"))
        return app

    async def _handle(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        return await handler(Visit(self._site, request))


async def _healthz(visit: Visit) -> web.Response:
    is_ready = visit.services.hosts.is_ready
    return web.Response(text="ok") if is_ready else web.Response(status=503, text="starting")
