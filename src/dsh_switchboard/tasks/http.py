"""The task API's routes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from dsh_switchboard.model.channel import ChannelHost
from dsh_switchboard.net.serve import require_bearer
from dsh_switchboard.tasks import wire
from dsh_switchboard.tasks.openapi import Route, describe_api
from dsh_switchboard.tasks.service import TaskService

_LARGEST_BODY = 4 << 20


@dataclass(frozen=True, slots=True)
class _Route(Route):
    run: Callable[[Any, web.Request], Awaitable[BaseModel]]

    async def handle(self, request: web.Request) -> web.Response:
        body = None
        if self.takes and self.method == "GET":
            body = self.takes.model_validate(dict(request.query))
        elif self.takes:
            body = self.takes.model_validate_json((await request.read()).removeprefix(b"\xef\xbb\xbf"))
        return _json(await self.run(body, request))


def task_app(
    service: TaskService, host: ChannelHost, token: str, is_ready: Callable[[], bool]
) -> web.Application:
    async def run(body: wire.Run, request: web.Request) -> BaseModel:
        return await service.run(body, request.headers.get(wire.IDEMPOTENCY), host)

    async def health(_body: None, _request: web.Request) -> BaseModel:
        return wire.Health(ok=is_ready())

    routes = (
        _Route("POST", "/run", "Start a task", wire.Run, wire.TaskRef, run),
        _Route(
            "GET",
            "/status",
            "See how a task stands",
            wire.StatusQuery,
            wire.Status,
            lambda q, _: service.status(q),
        ),
        _Route("POST", "/cancel", "Stop a task", wire.TaskRef, wire.Status, lambda b, _: service.cancel(b)),
        _Route(
            "POST",
            "/answer",
            "Answer what a task asks",
            wire.Reply,
            wire.Status,
            lambda b, _: service.reply(b),
        ),
        _Route("GET", "/health", "See whether the Harness is ready", None, wire.Health, health),
    )

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            require_bearer(request, token)
            return await handler(request)
        except ValidationError as error:
            first = error.errors()[0]
            field = str(first["loc"][0]) if first["loc"] else "body"
            rejection = wire.Rejection(422 if first["loc"] else 400, first["msg"], field)
        except web.HTTPUnauthorized:
            rejection = wire.Rejection(401, "send the token as `Authorization: Bearer TOKEN`")
        except web.HTTPClientError as error:
            rejection = wire.Rejection(error.status, error.reason)
        except wire.Rejection as error:
            rejection = error
        return _json(rejection.body, rejection.status)

    async def document(_request: web.Request) -> web.Response:
        return web.json_response(describe_api(routes))

    app = web.Application(middlewares=[guard], client_max_size=_LARGEST_BODY)
    app.add_routes(web.route(route.method, route.path, route.handle) for route in routes)
    app.router.add_get("/openapi.json", document)
    return app


def _json(body: BaseModel, status: int = 200) -> web.Response:
    return web.json_response(text=body.model_dump_json(by_alias=True), status=status)
