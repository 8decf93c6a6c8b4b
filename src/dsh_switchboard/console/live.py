"""GET /changes: server-sent events that tell an open page to read itself again."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from aiohttp import web

from dsh_switchboard.console.visit import Site, Visit

_LOOK_EVERY = 0.05
_LASTS = 45.0  # then the page connects again, which checks its login and suits idle proxies


async def stream_changes(visit: Visit) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    await response.prepare(visit.request)
    seen, ends = None, time.monotonic() + _LASTS
    with suppress(ConnectionError):
        await response.write(b"retry: 500\n\n")
        while time.monotonic() < ends:
            if (state := _state(visit.site)) != seen:
                seen = state
                await response.write(b"data: changed\n\n")
            await asyncio.sleep(_LOOK_EVERY)
    return response


def _state(site: Site) -> object:
    services, log = site.services, site.services.config.home.log
    return (
        services.database.backend.changes,
        site.browser.edits,
        [harness.problem for harness in services.hosts],
        [(link.state, link.problem) for link in services.links.values()],
        [opened.code for opened in services.asks.undecided],
        log.exists() and log.stat().st_size,
    )
