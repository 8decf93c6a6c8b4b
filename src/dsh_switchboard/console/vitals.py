"""GET /vitals: what `switchboard doctor` asks a running gateway. It stores nothing."""

from __future__ import annotations

from aiohttp import web

from dsh_switchboard.console.visit import Visit


async def vitals(visit: Visit) -> web.Response:
    from dsh_switchboard.doctor.exam import VITALS

    written = VITALS.dump_json(await visit.do().vitals()).decode()
    return web.json_response(text=visit.services.config.secrets.mask(written))
