"""Logging in and out."""

from __future__ import annotations

import json
import logging

from aiohttp import web

from dsh_switchboard.console.keys import LOGIN_LASTS
from dsh_switchboard.console.visit import Visit

log = logging.getLogger(__name__)

_LONGEST_TOKEN = 4096


async def show(visit: Visit) -> web.Response:
    return await visit.render("login", {})


async def log_in(visit: Visit) -> web.Response:
    request = visit.request.clone(client_max_size=_LONGEST_TOKEN)
    try:
        is_right = visit.site.keys.accepts(
            str((await request.post()).get("token", "")).strip(), request.remote
        )
    except web.HTTPTooManyRequests as refusal:
        refusal.text, refusal.content_type = (
            json.dumps({"error": visit.text("login.too_many")}),
            "application/json",
        )
        raise
    if not is_right:
        log.warning("A login to the console from %s was refused.", request.remote)
        return web.json_response({"error": visit.text("login.wrong")}, status=401)
    await visit.do().audit("login", request.remote or "")
    return with_cookie(visit, web.json_response({}))


async def log_out(visit: Visit) -> web.Response:
    response = web.json_response({"go": "login"})
    response.del_cookie(visit.site.keys.cookie_name)
    return response


async def make_link(visit: Visit) -> web.Response:
    """The code is in the fragment, which no proxy or server logs."""
    base = visit.services.config.settings.console.public_url or f"http://{visit.request.host}"
    return web.Response(text=f"{base}/login#{visit.site.keys.new_link_code()}")


def with_cookie(visit: Visit, response: web.Response) -> web.Response:
    keys, is_secure = visit.site.keys, visit.request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(
        keys.cookie_name,
        keys.new_cookie(),
        max_age=LOGIN_LASTS,
        httponly=True,
        samesite="Strict",
        secure=is_secure,
    )
    return response
