"""The real `switchboard` command in a scratch home, on the real Harness and a scripted model. POSIX only."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any, Self

import aiohttp
import psutil
import tomlkit

from dsh_switchboard.testing.model import ModelRequest, ScriptedModel
from dsh_switchboard.testing.waiting import PATIENCE, until

KEY = "sk-scripted-model-key"
COMMAND = (sys.executable, "-m", "dsh_switchboard")


class Rig:
    process: asyncio.subprocess.Process

    def __init__(self, folder: Path, model: ScriptedModel) -> None:
        self.folder, self.model = folder, model
        self.home, self.workspace = folder / "home", folder / "workspace"
        self.config: dict[str, Any] = {"workspace": str(self.workspace), "console": {"port": 0}}
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder.parent / "user"),  # shared, because the Harness unpacks its addons there
            "LANG": "C.UTF-8",
            "SWITCHBOARD_HOME": str(self.home),
            "DEEPSEEK_API_KEY": KEY,
            "DEEPSEEK_BASE_URL": model.url,
            "HF_HUB_OFFLINE": "1",
            "SSL_CERT_FILE": os.devnull,  # nothing public is reached, and loading the real list takes 50 ms
        }
        if "PYTHONPATH" in os.environ:  # the channel under test may be found there
            self.env["PYTHONPATH"] = os.environ["PYTHONPATH"]

    @asynccontextmanager
    async def staged(self) -> AsyncIterator[Self]:
        """Configured but not started. At the end it is stopped, and must have logged no crash."""
        self.configure()
        (self.folder / "output").touch()
        try:
            yield self
        finally:
            await self.stop()
        assert "Traceback" not in self.output, self.output

    def configure(self, **changes: Any) -> None:
        """Tables are merged, and None removes a key."""
        self.config = _merge(self.config, changes)
        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_text(tomlkit.dumps(self.config), encoding="utf-8")

    async def edit(self, **changes: Any) -> None:
        """The same, while it runs."""
        times = self.output.count("read again")
        self.configure(**changes)
        await until(lambda: self.output.count("read again") > times, "config.toml to be read again")

    @staticmethod
    def free_port() -> int:
        with socket.create_server(("127.0.0.1", 0)) as free:
            return int(free.getsockname()[1])

    def customise(self, source: str) -> None:
        """Run `source` in the gateway's interpreter before the gateway."""
        (self.folder / "sitecustomize.py").write_text(source, encoding="utf-8")
        self.env["PYTHONPATH"] = str(self.folder)

    async def launch(self) -> None:
        (self.home / "gateway.json").unlink(missing_ok=True)
        with (self.folder / "output").open("ab") as output:
            self.process = await asyncio.create_subprocess_exec(
                *COMMAND, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    async def start(self, *, ready: bool = True) -> None:
        await self.launch()
        await until((self.home / "gateway.json").exists, lambda: f"the gateway: {self.output}")
        if ready:
            await self.ready()

    async def ready(self, look_every: float = 0.05) -> None:
        async with asyncio.timeout(PATIENCE):
            while await self.health() != 200:  # noqa: ASYNC110
                await asyncio.sleep(look_every)

    async def health(self) -> int:
        async with aiohttp.ClientSession() as http, http.get(self.contact["url"] + "/healthz") as reply:
            return reply.status

    async def stop(self, how: int = signal.SIGTERM) -> None:
        if hasattr(self, "process") and self.process.returncode is None:
            self.process.send_signal(how)
            await asyncio.wait_for(self.process.wait(), PATIENCE)

    async def restart(self, how: int = signal.SIGTERM, **changes: Any) -> None:
        await self.stop(how)
        self.configure(**changes)
        await self.start()

    def harness(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            children = psutil.Process(self.process.pid).children()
            return next((child for child in children if is_alive(child) and "web" in child.cmdline()), None)
        return None

    async def kill_harness(self) -> None:
        harness = await until(self.harness, "the Harness")
        harness.kill()
        await until(lambda: not is_alive(harness), "the Harness to die")

    async def run(self, *arguments: str, stdin: bytes = b"", **env: str) -> subprocess.CompletedProcess[str]:
        pipe = subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *COMMAND, *arguments, env=self.env | env, stdin=pipe, stdout=pipe, stderr=pipe
        )
        try:
            out, err = await asyncio.wait_for(process.communicate(stdin), PATIENCE)
        except TimeoutError:
            process.kill()
            raise
        return subprocess.CompletedProcess(arguments, await process.wait(), out.decode(), err.decode())

    @property
    def contact(self) -> Any:
        return json.loads((self.home / "gateway.json").read_text(encoding="utf-8"))

    @property
    def output(self) -> str:
        return (self.folder / "output").read_text(encoding="utf-8")

    def query(self, sql: str) -> list[Any]:
        with closing(sqlite3.connect(self.home / "switchboard.db", isolation_level=None)) as db:
            return db.execute(sql).fetchall()

    def requests(self, fragment: str) -> list[ModelRequest]:
        """The model's requests whose prompt holds `fragment`."""
        return [request for request in self.model.requests if fragment in request.prompt]

    async def model_hears(self, fragment: str) -> ModelRequest:
        return (await until(lambda: self.requests(fragment), f"the model to be asked {fragment!r}"))[0]

    async def settled(self) -> None:
        """Every stored message is answered, and every reply is sent."""
        unfinished = (
            "SELECT id FROM inbox WHERE finished_at IS NULL UNION SELECT id FROM outbox WHERE failure IS NULL"
        )
        await until(lambda: not self.query(unfinished), "the inbox and the outbox to empty")


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        merged[key] = _merge(base.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in merged.items() if value is not None}
