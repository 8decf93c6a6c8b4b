"""A Harness as its user would run it: started apart, in a home of its own."""

import asyncio
import re
import subprocess
from contextlib import asynccontextmanager
from ipaddress import ip_address

import deepseek_harness_runtime
from cryptography import x509

from dsh_switchboard.harness.feed import Feed
from dsh_switchboard.harness.launch import browser_rows
from dsh_switchboard.harness.rpc import Login, Rpc
from dsh_switchboard.net.tls import self_signed
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.waiting import until

# Its owner's own rows. The second keeps a title request from counting as a turn.
SETTINGS = """\
# mine
- {id: agent-default-model, config: {provider: deepseek-official, model: deepseek-v4-pro}}
- {id: session-title-llm, disabled: true}
"""
# For one that stands in for a server. It starts in half the time.
NO_UI = "".join(f"- {{id: {row}, disabled: true}}\n" for row in browser_rows())


class OwnHarness:
    def __init__(self, gateway, name="dsh", *, https=False, ui=True):
        self.home, self.token, self._gateway, self.process = gateway.folder / name, "", gateway, None
        self.port = gateway.free_port()
        self.url = f"{'https' if https else 'http'}://127.0.0.1:{self.port}"
        self.pem = self.home.with_suffix(".pem") if https else None
        if https:
            self.pem.write_bytes(b"".join(self_signed(x509.IPAddress(ip_address("127.0.0.1")))))
        (self.home / "profiles" / "web").mkdir(parents=True)
        (self.home / "profiles" / "web" / "cordis.patch.yml").write_text(SETTINGS if ui else SETTINGS + NO_UI)

    @asynccontextmanager
    async def running(self):
        await self.start()
        try:
            yield self
        finally:
            await self.stop()

    async def start(self):
        model, output = self._gateway.model.url, self.home.with_suffix(".output")
        env = self._gateway.env | {
            "DSH_HOME": str(self.home),
            "DSH_TELEMETRY_DISABLED": "1",
            "NODE_COMPILE_CACHE": str(self._gateway.folder.parent / "compile-cache"),
            "DEEPSEEK_API_KEY": KEY,
            "DEEPSEEK_SEARCH_BASE_URL": model,
        }
        runtime = deepseek_harness_runtime.resolve_bundled_launch_args("exe")
        tls = ["--tls-cert", self.pem, "--tls-key", self.pem] if self.pem else []
        with output.open("wb") as log:
            self.process = await asyncio.create_subprocess_exec(
                *runtime, "--profile", "web", "--no-open", "--port", str(self.port), *tls,
                env=env, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            )  # fmt: skip
        self.token = (
            await until(lambda: re.search(r"token=([\w-]+)\s", output.read_text()), output.read_text)
        )[1]

    async def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            await self.process.wait()

    async def as_remote(self):
        """Its [harnesses.NAME] table, by the steps in the manual."""
        assert (await self._gateway.run("harness", "install", "--home", str(self.home))).returncode == 0
        key = await self._gateway.run("harness", "key", "--home", str(self.home))
        table = {"url": self.url, "home": str(self.home), "key": key.stdout.strip()}
        return table | {"ca_file": str(self.pem)} if self.pem else table

    def holds(self, session_id):
        return any(self.home.glob(f"sessions/*/{session_id}"))

    def settings(self):
        """Every file that says how it behaves."""
        files = [
            *self.home.glob("*.y*ml"),
            *self.home.glob("profiles/web/*"),
            *self.home.glob("switchboard/**/*"),
        ]
        return {file.name: file.read_bytes() for file in files if file.is_file()}

    @asynccontextmanager
    async def browser(self):
        async with Rpc.connect(Login(self.url, self.token, ca_file=self.pem)) as rpc:
            yield Browser(rpc, self._gateway.folder)


class Browser:
    """What its UI does, over the same API."""

    def __init__(self, rpc, folder):
        self.rpc, self._folder, self.events = rpc, folder, []

    async def listen(self):
        hello, stream = await self.rpc.open("$events")
        self._client_id = hello["clientId"]
        stream.listen(self.events.append, lambda: None)

    async def new_session(self):
        return (await self.rpc.call("session/create", request={"cwd": str(self._folder / "theirs")}))[
            "sessionId"
        ]

    async def type(self, session_id, text):
        """Returns what waits for the turn's end."""
        feed = await Feed.open(self.rpc, session_id, 10**9, lambda: None)
        request = {
            "sessionId": session_id,
            "requestId": f"ui-{len(self.events)}-{hash(text)}",
            "mode": "queue",
        }
        await self.rpc.call(
            "session/prompt", request={**request, "content": [{"type": "text", "text": text}]}
        )
        return until(lambda: feed.transcript.finished and feed.transcript.finished[-1])

    async def approve(self, session_id):
        ask = await until(lambda: next((e for e in self.events if e.get("agentId") == session_id), None))
        self.events.remove(ask)
        outcome = {"kind": "result", "value": "allowed-once"}
        await self.rpc.call(
            "$events/result", clientId=self._client_id, eventId=ask["eventId"], outcome=outcome
        )
