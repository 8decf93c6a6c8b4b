"""The OpenAPI document that describes the task API's routes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from dsh_switchboard import __version__
from dsh_switchboard.tasks import wire


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    summary: str
    takes: type[BaseModel] | None
    gives: type[BaseModel]


def describe_api(routes: Sequence[Route]) -> dict[str, Any]:
    models: list[type[BaseModel]] = [m for route in routes for m in (route.takes, route.gives) if m]
    models.append(wire.Failure)
    _, schemas = models_json_schema(
        [(m, "validation") for m in models], ref_template="#/components/schemas/{model}"
    )

    def content(model: type[BaseModel]) -> dict[str, Any]:
        return {
            "content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}
        }

    def operation(route: Route) -> dict[str, Any]:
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
            described["parameters"] = [
                {"name": wire.IDEMPOTENCY, "in": "header", "schema": {"type": "string"}}
            ]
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
