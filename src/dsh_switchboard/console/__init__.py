"""The gateway's own HTTP port."""

from __future__ import annotations

from aiohttp import web

from dsh_switchboard.harness.client import Harness


def console_app(harness: Harness) -> web.Application:
    async def healthz(_request: web.Request) -> web.Response:
        return (
            web.Response(text="ok") if harness.ready.is_set() else web.Response(status=503, text="starting")
        )

    app = web.Application()
    app.router.add_get("/healthz", healthz)
    return app
