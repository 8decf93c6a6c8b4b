"""Where the plugin's questions arrive."""

from __future__ import annotations

import asyncio
import base64
import json
import logging
import secrets
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from aiohttp import web
from yarl import URL

from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.load import Config
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.endings import ending_of
from dsh_switchboard.harness.feed import defused
from dsh_switchboard.harness.presets import ENDPOINT_FILE
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.harness.transcript import REQUEST_PREFIX, Json, request_in
from dsh_switchboard.model.problem import Problem, ProblemError, SetupError
from dsh_switchboard.model.step import Call, Caller, Denied, StepPlan, ToolResult
from dsh_switchboard.model.turn import Request
from dsh_switchboard.net.addresses import NotPublic, require_public
from dsh_switchboard.net.serve import has_bearer, serve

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
    def __init__(self, config: Config, harness: Harness, authority: Authority) -> None:
        self.harness, self.token = harness, secrets.token_urlsafe(32)
        self._catalog, self._authority = harness.catalog, authority
        self._hidden = [] if config.deepseek.key or harness.settings.url else ["web_search"]
        config.secrets.add(self.token)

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
async def serve_plugin(
    config: Config, harnesses: Iterable[Harness], authority: Authority
) -> AsyncIterator[None]:
    """Each Harness has a token of its own, and can ask about its own sessions only."""
    everyone = [_Questions(config, harness, authority) for harness in harnesses]
    async with AsyncExitStack() as stack:
        near = far = {"url": await stack.enter_async_context(serve(_app(everyone)))}
        if config.settings.plugin_address:
            far = await _serve_with_tls(stack, _app(everyone), URL(f"//{config.settings.plugin_address}"))
        for each in everyone:
            if each.harness.settings.is_remote:
                each.harness.endpoint = json.dumps(far | {"token": each.token})
            else:
                write_private(
                    file := each.harness.home / ENDPOINT_FILE, json.dumps(near | {"token": each.token})
                )
                stack.callback(file.unlink, missing_ok=True)
        yield


async def _serve_with_tls(stack: AsyncExitStack, app: web.Application, address: URL) -> dict[str, str]:
    from dsh_switchboard.net.tls import throwaway_identity

    tls, certificate = throwaway_identity()
    try:
        url = await stack.enter_async_context(serve(app, address.explicit_port or 0, address.host or "", tls))
    except OSError as error:
        raise SetupError(f"plugin_address cannot be listened on: {error.strerror}.") from None
    return {"url": url, "certificate": certificate}


def _app(everyone: Sequence[_Questions]) -> web.Application:
    async def handle(request: web.Request) -> web.Response:
        questions = next((each for each in everyone if has_bearer(request, each.token)), None)
        if questions is None:
            raise web.HTTPUnauthorized
        body: dict[str, Any] = json.loads(await request.read())
        caller = Caller(body["session"], body["child"], body["position"], questions.harness.name)
        try:
            return web.json_response(await getattr(questions, request.match_info["question"])(caller, body))
        except (Denied, NotPublic) as denial:
            return web.json_response({"denied": str(denial)})
        except (HarnessAway, ProblemError) as error:
            log.warning("A step could not be checked: %s", error)
            raise web.HTTPServiceUnavailable from None

    app = web.Application(client_max_size=_LARGEST_CALL)
    app.router.add_post("/{question:step|vet|call|failed|spent}", handle)
    return app


def _encoded(paths: Sequence[str]) -> list[Json]:
    return [
        {"mediaType": f"image/{path.suffix[1:]}", "data": base64.b64encode(path.read_bytes()).decode()}
        for path in map(Path, paths)
        if path.exists()  # a retry may come after it has expired
    ]


def _call(body: Json) -> Call:
    return Call(body["call"], body["name"], body.get("arguments"))
