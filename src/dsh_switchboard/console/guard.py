"""Every request passes here: its host, its origin and its credentials."""

from __future__ import annotations

import ipaddress
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from dsh_switchboard.config.settings import ConsoleSettings
from dsh_switchboard.console.keys import Keys
from dsh_switchboard.net.proxy import is_loopback

_LOGIN_PAGE = ("/login", "/static/console.css", "/static/icon.svg", "/static/login.js")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, settings: ConsoleSettings, keys: Keys) -> None:
        self._keys, self._public = keys, URL(settings.public_url or "")
        self._names = {settings.host.lower(), self._public.host}

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path != "/healthz":
            self._check_place(request)
            if request.path not in _LOGIN_PAGE:
                self._check_credentials(request)
        return await handler(request)

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)
        response.headers["Cache-Control"] = "no-cache" if request.path.startswith("/static/") else "no-store"

    def _check_place(self, request: web.Request) -> None:
        if not self._is_our_host(request.host):
            raise web.HTTPMisdirectedRequest(text="To use this name, set console.public_url in config.toml.")
        ours = (None, f"http://{request.host}", self._public.absolute and str(self._public.origin()))
        if request.headers.get("Origin") not in ours:
            raise web.HTTPForbidden(text="The request comes from another site. See console.public_url.")

    def _is_our_host(self, authority: str) -> bool:
        """Any bare address will do: only a name can be pointed here by a stranger."""
        with suppress(ValueError):
            host = URL(f"//{authority}").host or ""
            return host in self._names or is_loopback(host) or bool(ipaddress.ip_address(host))
        return False

    def _check_credentials(self, request: web.Request) -> None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if not self._keys.accepts(token.strip(), request.remote):
                raise web.HTTPUnauthorized
        elif not self._keys.accepts_cookie(request.cookies.get(self._keys.cookie_name, "")):
            is_a_person = request.method == "GET" and "text/html" in request.headers.get("Accept", "")
            raise (
                web.HTTPSeeOther("login")
                if is_a_person and request.path.count("/") == 1
                else web.HTTPUnauthorized
            )
        elif request.method != "GET" and "Origin" not in request.headers:
            raise web.HTTPForbidden(text="A browser's request must name its origin.")
