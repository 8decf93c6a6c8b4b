"""The task API's routes, and the OpenAPI document that describes them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema

from dsh_switchboard import __version__
from dsh_switchboard.model.channel import ChannelHost
from dsh_switchboard.net.serve import require_bearer
from dsh_switchboard.tasks import wire
from dsh_switchboard.tasks.service import TaskService

_LARGEST_BODY = 4 << 20
_IDEMPOTENCY = "Idempotency-Key"


@dataclass(frozen=True, slots=True)
class _Route:
    method: str
    path: str
    summary: str
    takes: type[BaseModel] | None
    gives: type[BaseModel]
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
        return await service.run(body, request.headers.get(_IDEMPOTENCY), host)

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
        return web.json_response(_openapi(routes))

    app = web.Application(middlewares=[guard], client_max_size=_LARGEST_BODY)
    app.add_routes(web.route(route.method, route.path, route.handle) for route in routes)
    app.router.add_get("/openapi.json", document)
    return app


def _json(body: BaseModel, status: int = 200) -> web.Response:
    return web.json_response(text=body.model_dump_json(by_alias=True), status=status)


def _openapi(routes: Sequence[_Route]) -> dict[str, Any]:
    models: list[type[BaseModel]] = [m for route in routes for m in (route.takes, route.gives) if m]
    models.append(wire.Failure)
    _, schemas = models_json_schema(
        [(m, "validation") for m in models], ref_template="#/components/schemas/{model}"
    )

    def content(model: type[BaseModel]) -> dict[str, Any]:
        return {
            "content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}
        }

    def operation(route: _Route) -> dict[str, Any]:
        responses = {
            "200": {"description": "Done.", **content(route.gives)},
            "4XX": {"description": "Refused; `field` names the cause.", **content(wire.Failure)},
        }
        described: dict[str, Any] = {
            "operationId": route.path[1:],
            "summary": route.summary,
            "responses": responses,
        }
        if route.takes and route.method == "GET":
            schema = schemas["$defs"][route.takes.__name__]
            described["parameters"] = [
                {"name": name, "in": "query", "required": name in schema["required"], "schema": field}
                for name, field in schema["properties"].items()
            ]
        elif route.takes:
            described["requestBody"] = {"required": True, **content(route.takes)}
        if route.takes is wire.Run:
            described["parameters"] = [{"name": _IDEMPOTENCY, "in": "header", "schema": {"type": "string"}}]
        return described

    return {
        "openapi": "3.1.0",
        "info": {"title": "Switchboard task API", "version": __version__},
        "security": [{"token": []}],
        "paths": {route.path: {route.method.lower(): operation(route)} for route in routes},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
