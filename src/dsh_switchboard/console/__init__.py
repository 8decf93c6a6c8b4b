"""The gateway's own HTTP port."""

from __future__ import annotations

from aiohttp import web
from aiohttp.typedefs import Handler

from dsh_switchboard.console.send import send
from dsh_switchboard.core.services import Services
from dsh_switchboard.net.serve import require_bearer

_ROOM_FOR_TEXT = 2 << 20


def console_app(services: Services, token: str) -> web.Application:
    async def healthz(_request: web.Request) -> web.Response:
        is_ready = services.harness.ready.is_set()
        return web.Response(text="ok") if is_ready else web.Response(status=503, text="starting")

    async def post(request: web.Request) -> web.Response:
        return await send(services, request)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path != "/healthz":
            require_bearer(request, token)
        return await handler(request)

    largest = services.config.settings.files.largest_out + _ROOM_FOR_TEXT
    app = web.Application(middlewares=[guard], client_max_size=largest)
    app.router.add_get("/healthz", healthz)
    app.router.add_post("/send", post)
    return app
