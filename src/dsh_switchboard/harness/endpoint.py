"""Where the plugin's questions arrive."""

from __future__ import annotations

import asyncio
import base64
import json
import logging
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from aiohttp import web

from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.load import Config
from dsh_switchboard.harness.catalog import Catalog
from dsh_switchboard.harness.endings import ending_of
from dsh_switchboard.harness.feed import defused
from dsh_switchboard.harness.presets import ENDPOINT_FILE
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.harness.transcript import REQUEST_PREFIX, Json, request_in
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.model.step import Call, Caller, Denied, StepPlan, ToolResult
from dsh_switchboard.model.turn import Request
from dsh_switchboard.net.addresses import NotPublic, require_public
from dsh_switchboard.net.serve import require_bearer, serve

log = logging.getLogger(__name__)

_LARGEST_CALL = 16 << 20


class Authority(Protocol):
    """Each method raises Denied to refuse."""

    async def plan_step(self, caller: Caller) -> StepPlan: ...

    async def fall_back(self, caller: Caller, problem: Problem) -> tuple[str, str] | None:
        """A model request failed: the model and effort to try in its place, if any."""

    async def vet_call(self, caller: Caller, call: Call) -> None: ...

    async def run_tool(self, caller: Caller, call: Call) -> ToolResult: ...

    async def note_request(self, caller: Caller, request: Request) -> None:
        """A subagent has asked its model."""


class _Questions:
    def __init__(self, config: Config, catalog: Catalog, authority: Authority) -> None:
        self._catalog, self._authority = catalog, authority
        can_search = config.deepseek.key or config.is_attached
        self._hidden = [] if can_search else ["web_search"]

    async def step(self, caller: Caller, _body: Json) -> Json:
        plan = await self._authority.plan_step(caller)
        return {
            "prompt": plan.prompt,
            "tools": [asdict(tool) for tool in plan.tools],
            "allowed": None if plan.allowed is None else sorted(plan.allowed),
            "hidden": self._hidden,
            "briefing": defused(plan.briefing),
            "pictures": {
                REQUEST_PREFIX + ticket: await asyncio.to_thread(_encoded, paths)
                for ticket, paths in plan.pictures.items()
            },
            "request": self._request(plan.model, plan.effort),
        }

    async def failed(self, caller: Caller, body: Json) -> Json:
        _, problem = ending_of({"kind": "error", "error": body["failure"]})
        other = await self._authority.fall_back(caller, problem) if problem else None
        return {"request": other and self._request(*other)}

    async def vet(self, caller: Caller, body: Json) -> Json:
        call = _call(body)
        await self._authority.vet_call(caller, call)
        if call.name in self._hidden:
            raise Denied("this tool is not available")
        if call.name == "web_fetch" and body["proxied"]:  # then the Harness takes any host name unchecked
            await require_public(body.get("host", ""))
        return {}

    async def call(self, caller: Caller, body: Json) -> Json:
        result = await self._authority.run_tool(caller, _call(body))
        pictures = await asyncio.to_thread(_encoded, result.pictures) if result.pictures else []
        return {"text": result.text, "pictures": pictures, "endsTurn": result.ends_turn}

    async def spent(self, caller: Caller, body: Json) -> Json:
        if request := request_in(body["event"]):
            await self._authority.note_request(caller, request)
        return {}

    def _request(self, name: str, effort: str) -> Json:
        model = self._catalog.resolve(name)
        request = {"provider": model.provider, "model": model.id}
        return request | {"reasoningEffort": effort} if effort in model.efforts else request


@asynccontextmanager
async def serve_plugin(config: Config, catalog: Catalog, authority: Authority) -> AsyncIterator[None]:
    token = secrets.token_urlsafe(32)
    config.secrets.add(token)
    questions = _Questions(config, catalog, authority)
    routes = {
        "step": questions.step,
        "vet": questions.vet,
        "call": questions.call,
        "failed": questions.failed,
        "spent": questions.spent,
    }

    async def handle(request: web.Request) -> web.Response:
        require_bearer(request, token)
        body: dict[str, Any] = json.loads(await request.read())
        caller = Caller(body["session"], body["child"], body["position"])
        try:
            return web.json_response(await routes[request.match_info["question"]](caller, body))
        except (Denied, NotPublic) as denial:
            return web.json_response({"denied": str(denial)})
        except (HarnessAway, ProblemError) as error:
            log.warning("A step could not be checked: %s", error)
            raise web.HTTPServiceUnavailable from None

    app = web.Application(client_max_size=_LARGEST_CALL)
    app.router.add_post(f"/{{question:{'|'.join(routes)}}}", handle)
    async with serve(app) as url:
        write_private(config.harness_home / ENDPOINT_FILE, json.dumps({"url": url, "token": token}))
        yield


def _encoded(paths: Sequence[str]) -> list[Json]:
    return [
        {"mediaType": f"image/{path.suffix[1:]}", "data": base64.b64encode(path.read_bytes()).decode()}
        for path in map(Path, paths)
        if path.exists()  # a retry may come after it has expired
    ]


def _call(body: Json) -> Call:
    return Call(body["call"], body["name"], body.get("arguments"))
