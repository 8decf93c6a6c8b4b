"""A scripted model on loopback, speaking the Anthropic and the OpenAI streaming formats."""

from __future__ import annotations

import asyncio
import json
import re
import secrets
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypedDict

from aiohttp import web

from dsh_switchboard.net.serve import serve

_SCRIPT = re.compile(r"@@(\[.*\])@@", re.DOTALL)
_INJECTED = re.compile(
    r"<system-reminder>|Current runtime context|Time sampled|Your parent agent id|Image |⟦Agenda|⟦Context"
)
UNCACHED, CACHED, OUTPUT = 100, 300, 7


class Step(TypedDict, total=False):
    """One reply of the model."""

    text: str
    tool: str
    input: Mapping[str, Any]
    delay: float
    """Seconds before each word."""
    hold: str
    """After the text, wait until `release` is called with this name."""
    stop: str
    uncounted: bool
    """In the OpenAI format, report no usage."""
    status: int
    """Fail with this HTTP status and `text` as the message, `times` times or always."""
    times: int


def script(*steps: Step) -> str:
    """Put this in a message: step N answers the Nth model request after it."""
    return f"@@{json.dumps(steps, ensure_ascii=False)}@@"


@dataclass(frozen=True, slots=True)
class ModelRequest:
    path: str
    headers: Mapping[str, str]
    body: dict[str, Any]
    size: int

    @property
    def session_id(self) -> str:
        return self.headers.get("x-deepseek-harness-session-id", "")

    @property
    def tools(self) -> list[str]:
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def prompt(self) -> str:
        """What was last said to the model, without the context that the Harness adds."""
        return self._since_prompt()[0]

    @property
    def step(self) -> int:
        """How many replies have followed the prompt."""
        return self._since_prompt()[1]

    @property
    def pictures(self) -> list[str]:
        """Base64, from the whole conversation."""
        blocks = [block for message in self.body["messages"] for block in _blocks(message)]
        inline = [
            block["image_url"]["url"].partition(",")[2] for block in blocks if block["type"] == "image_url"
        ]
        return inline + [block["source"]["data"] for block in blocks if block["type"] == "image"]

    @property
    def tool_result(self) -> str:
        for message in reversed(self.body["messages"]):
            for block in reversed(_blocks(message)):
                if message["role"] == "tool" or block["type"] == "tool_result":
                    return str(block.get("text") or "".join(part.get("text", "") for part in _blocks(block)))
        return ""

    def _since_prompt(self) -> tuple[str, int]:
        said: list[str] = []
        replies = 0
        for message in reversed(self.body["messages"]):
            if message["role"] == "user":
                texts = (block["text"] for block in _blocks(message) if block["type"] == "text")
                said[:0] = [text for text in texts if not _INJECTED.match(text)]
            elif message["role"] == "assistant":
                if said:
                    break
                replies += 1
        return (said[-1] if said else ""), replies


def follow_script(request: ModelRequest) -> Step:
    """With no script it echoes the prompt's last line; past a script's end, the last tool result."""
    if "x-deepseek-harness-compact" in request.headers:
        return {"text": "A summary."}
    found = _SCRIPT.search(request.prompt)
    try:
        steps: list[Step] = json.loads(found[1]) if found else []
    except ValueError:  # the Harness is quoting the prompt
        steps = []
    if request.step < len(steps):
        return steps[request.step]
    return {
        "text": f"result: {request.tool_result}" if steps else "echo: " + request.prompt.rpartition("\n")[2]
    }


class ScriptedModel:
    def __init__(
        self, respond: Callable[[ModelRequest], Step] = follow_script, *, record: bool = True
    ) -> None:
        self.respond = respond
        self.requests: list[ModelRequest] = []
        self.url = ""
        self.listed: list[dict[str, Any]] = []
        """What /v1/models says."""
        self.hung_up: asyncio.Queue[str] = asyncio.Queue()
        """The holds during which the Harness dropped its request."""
        self._record = record
        self._failures: Counter[tuple[str, int]] = Counter()
        self._gates: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[ScriptedModel]:
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/{prefix:.*}v1/{api:messages|chat/completions}", self._handle)
        app.router.add_get("/{prefix:.*}v1/models", self._list)
        async with serve(app) as self.url:
            yield self

    def release(self, hold: str) -> None:
        self._gates[hold].set()

    async def _hold(self, name: str) -> None:
        try:
            await self._gates[name].wait()
        except asyncio.CancelledError:
            self.hung_up.put_nowait(name)
            raise

    async def _list(self, _http: web.Request) -> web.Response:
        return web.json_response({"data": self.listed})

    async def _handle(self, http: web.Request) -> web.StreamResponse:
        raw = await http.read()
        headers = {name.lower(): value for name, value in http.headers.items()}
        request = ModelRequest(http.path, headers, json.loads(raw), len(raw))
        if self._record:
            self.requests.append(request)
        step = self.respond(request)
        if "status" in step:
            attempt = (request.prompt, request.step)
            self._failures[attempt] += 1
            if self._failures[attempt] <= step.get("times", self._failures[attempt]):
                error = {"type": "scripted", "message": step.get("text", "scripted failure")}
                return web.json_response({"error": error}, status=step["status"])
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        most = request.body.get("max_completion_tokens", OUTPUT)
        events = _anthropic(step) if http.match_info["api"] == "messages" else _openai(step, most)
        with suppress(ConnectionError):
            await response.prepare(http)
            for event in events:
                if event == "word" and "delay" in step:
                    await asyncio.sleep(step["delay"])
                elif event == "said" and "hold" in step:
                    await self._hold(step["hold"])
                elif isinstance(event, bytes):
                    await response.write(event)
        return response


def _blocks(message: Mapping[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _words(step: Step) -> list[str]:
    text = step.get("text", "")
    return re.findall(r"\s*\S+\s*", text) if "delay" in step else [text] * bool(text)


def _anthropic(step: Step) -> Iterator[bytes | str]:
    def event(kind: str, **fields: Any) -> bytes:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()

    usage = {"input_tokens": UNCACHED, "cache_read_input_tokens": CACHED, "output_tokens": 0}
    yield event("message_start", message={"id": "scripted", "role": "assistant", "usage": usage})
    words = _words(step)
    if words:
        yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        for word in words:
            yield "word"
            yield event("content_block_delta", index=0, delta={"type": "text_delta", "text": word})
        yield event("content_block_stop", index=0)
    yield "said"
    if "tool" in step:
        index = int(bool(words))
        call = {"type": "tool_use", "id": f"call_{secrets.token_hex(4)}", "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.get("input", {}))}
        yield event("content_block_start", index=index, content_block=call)
        yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    stop = step.get("stop", "tool_use" if "tool" in step else "end_turn")
    yield event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": OUTPUT})
    yield event("message_stop")


def _openai(step: Step, most_tokens: int) -> Iterator[bytes | str]:
    def chunk(delta: Mapping[str, Any], finish: str | None = None, **fields: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({'id': 'scripted', 'choices': [choice], **fields})}\n\n".encode()

    for word in _words(step):
        yield "word"
        yield chunk({"role": "assistant", "content": word})
    yield "said"
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step.get("input", {}))}
        call = {"index": 0, "id": f"call_{secrets.token_hex(4)}", "type": "function", "function": function}
        yield chunk({"tool_calls": [call]})
    details = {"cached_tokens": CACHED}
    usage = {
        "prompt_tokens": UNCACHED + CACHED,
        "completion_tokens": min(OUTPUT, most_tokens),
        "prompt_tokens_details": details,
    }
    finish = "length" if most_tokens < OUTPUT else "tool_calls" if "tool" in step else "stop"
    yield chunk({}, finish, usage=None if step.get("uncounted") else usage)
    yield b"data: [DONE]\n\n"
