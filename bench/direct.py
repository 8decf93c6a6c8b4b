"""The floor: the same trimmed Harness with no gateway and no plugin, prompted over its own API."""

import asyncio
import json
import secrets
from contextlib import asynccontextmanager
from dataclasses import replace
from subprocess import DEVNULL, PIPE

import deepseek_harness_runtime

from dsh_switchboard.cli.process import read_config
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import DeepSeek
from dsh_switchboard.core.instructions import built_in_behaviour, rules_of
from dsh_switchboard.core.modes import CHAT
from dsh_switchboard.harness import launch
from dsh_switchboard.harness.process import HarnessProcess
from dsh_switchboard.harness.rpc import Login, Rpc
from dsh_switchboard.testing.rig import KEY

_PROMPT = f"{built_in_behaviour(CHAT, 'en')}\n\n{rules_of(CHAT, 'en')}"
PERSONA = {"prefix": _PROMPT, "complete": True, "includeRuntimeContext": False}
PERSONA_ONLY = {
    "id": "preset-persona",
    "name": "@deepseek-ai/dsh-agent-preset",
    "config": {
        "id": "persona",
        "plugins": [{"id": "p", "name": "@deepseek-ai/dsh-persona", "config": PERSONA}],
    },
}
_RUNTIME = deepseek_harness_runtime.resolve_bundled_launch_args("exe")
PRESETS = {"agent": "standard", "chat": "persona"}


class DirectSession:
    def __init__(self, rpc, session_id):
        self._rpc, self._id, self._ended = rpc, session_id, asyncio.Event()

    def on_item(self, item):
        if item["type"] == "event" and item["event"]["type"] == "turn/end":
            assert item["event"]["data"]["reason"]["kind"] == "completed", item
            self._ended.set()

    async def turn(self, text):
        self._ended.clear()
        request = {"requestId": secrets.token_hex(8), "sessionId": self._id, "mode": "queue"}
        await self._rpc.call(
            "session/prompt", request={**request, "content": [{"type": "text", "text": text}]}
        )
        await self._ended.wait()


def _config(folder, gateway):
    url = gateway.model.url
    return replace(read_config(Home(folder)), deepseek=DeepSeek(KEY, url, url))


async def headless_turn(folder, gateway):
    """As a bridge does that starts a Harness for each message."""
    config = _config(folder, gateway)
    config.home.harness.mkdir(parents=True, exist_ok=True)
    environment = launch.environment(config, "", gateway.env) | {"NODE_OPTIONS": ""}
    process = await asyncio.create_subprocess_exec(
        *_RUNTIME, "--profile", "headless", "--json", "ping0",
        env=environment, cwd=folder, stdin=DEVNULL, stdout=PIPE,
    )  # fmt: skip
    assert b"echo: ping0" in (await process.communicate())[0]


@asynccontextmanager
async def direct_harness(folder, gateway):
    """Yields a function that opens a session like one in the given mode."""
    config = _config(folder, gateway)
    rows = [row for row in json.loads(launch.patch(config)) if "insert" not in row]
    config.home.harness.mkdir(parents=True)
    patch = folder / "patch.json"
    patch.write_text(json.dumps([*rows, {"insert": [PERSONA_ONLY]}]))
    command = [*_RUNTIME, "--profile", "web", "--patch", str(patch), "--no-open", "--port", "0"]
    environment = launch.environment(config, "", gateway.env)
    async with (
        HarnessProcess.start(command, environment, config.home.harness) as process,
        Rpc.connect(Login(*await process.login(print))) as rpc,
    ):

        async def open_session(mode):
            made = await rpc.call(
                "session/create", request={"cwd": str(folder / "w"), "agentPreset": PRESETS[mode]}
            )
            address = {"kind": "session", "sessionId": made["sessionId"]}
            _, stream = await rpc.open("session/follow", request={"address": address})
            session = DirectSession(rpc, made["sessionId"])
            stream.listen(session.on_item, lambda: None)
            return session

        yield open_session
