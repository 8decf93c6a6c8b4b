"""A page: what it shows, and what its forms do. Both go through the core's operations."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from aiohttp import web

from dsh_switchboard.console.login import with_cookie
from dsh_switchboard.console.visit import FORESEEN, Visit


@dataclass(frozen=True, slots=True)
class Done:
    toast: str = ""
    output: str = ""
    """It stays beside the form, to be read or copied."""
    go: str = ""
    renews_login: bool = False


Action = Callable[[Visit], Awaitable[Done]]


@dataclass(frozen=True, slots=True)
class Page:
    name: str
    read: Callable[[Visit], Awaitable[Mapping[str, Any]]]
    """What it gives is rendered in a thread, so it gives a copy of anything that may change meanwhile."""
    actions: Sequence[Action] = ()
    """A form names one by its function's name, in the field `do`."""

    @property
    def path(self) -> str:
        return "/" if self.name == "overview" else f"/{self.name}"

    async def show(self, visit: Visit) -> web.Response:
        try:
            return await visit.render(self.name, await self.read(visit))
        except FORESEEN as error:
            return await visit.render(
                "refused", {"page": self.name, "reason": visit.explain(error)}, status=404
            )

    async def act(self, visit: Visit) -> web.Response:
        try:
            visit.form = await visit.request.post()
        except web.HTTPRequestEntityTooLarge:
            most = visit.services.config.settings.files.largest_in_mib
            return web.json_response({"error": visit.text("ui.too_large", most=f"{most:g}")}, status=413)
        action = next((each for each in self.actions if each.__name__ == visit.value("do")), None)
        if action is None:
            raise web.HTTPBadRequest(text="This page has no such action.")
        try:
            done = await asyncio.shield(action(visit))  # a closed tab must not leave it half done
        except FORESEEN as error:
            return web.json_response({"error": visit.explain(error)}, status=422)
        response = web.json_response(asdict(done))
        return with_cookie(visit, response) if done.renews_login else response
