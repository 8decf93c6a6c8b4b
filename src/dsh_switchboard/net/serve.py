"""Our own HTTP listeners."""

from __future__ import annotations

import hmac
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ssl import SSLContext

from aiohttp import web
from yarl import URL

from dsh_switchboard.net.addresses import LOOPBACK


@asynccontextmanager
async def serve(
    app: web.Application, port: int = 0, host: str = LOOPBACK, tls: SSLContext | None = None
) -> AsyncIterator[str]:
    """Listen, and yield the address. A handler is cancelled when its client leaves."""
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.2)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
        yield str(URL.build(scheme="https" if tls else "http", host=host, port=runner.addresses[0][1]))
    finally:
        await runner.cleanup()


def has_bearer(request: web.Request, token: str) -> bool:
    offered = request.headers.get("Authorization", "")
    return hmac.compare_digest(offered.encode(errors="replace"), f"Bearer {token}".encode())


def require_bearer(request: web.Request, token: str) -> None:
    if not has_bearer(request, token):
        raise web.HTTPUnauthorized
