"""The real `switchboard` command in a scratch home, with the real Harness and every address on loopback."""

import asyncio
import itertools
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

import aiohttp
import psutil
import tomlkit

from dsh_switchboard.testing import ScriptedModel
from tests.support.telegram import TOKEN, Telegram
from tests.support.waiting import PATIENCE, until

KEY = "sk-scripted-model-key"
COMMAND = (sys.executable, "-m", "dsh_switchboard")
OWNERS, OPERATORS, MEMBERS = range(1000, 1100), range(2000, 2050), range(3000, 3100)
GROUPS = range(-1001000000001, -1001000000060, -1)
FIRST_OWNER = OWNERS[0]


def merge(base, changes):
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return {key: value for key, value in merged.items() if value is not None}


class Gateway:
    def __init__(self, folder, model, telegram):
        self.folder, self.model, self.telegram = folder, model, telegram
        self.home, self.workspace = folder / "home", folder / "workspace"
        self.process = None
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ},
            "HOME": str(folder.parent / "user"),  # shared, because the Harness unpacks 80 MB there
            "LANG": "C.UTF-8",
            "SWITCHBOARD_HOME": str(self.home),
            "DEEPSEEK_API_KEY": KEY,
            "DEEPSEEK_BASE_URL": model.url,
            "TELEGRAM_TOKEN": TOKEN,
        }
        channel = {
            "type": "telegram",
            "token": "${TELEGRAM_TOKEN}",
            "api_url": telegram.url,
            "pacing": False,
            "owners": list(OWNERS),
            "operators": list(OPERATORS),
            "allow_users": list(MEMBERS),
            "allow_groups": list(GROUPS),
        }
        self.config = {"workspace": str(self.workspace), "console": {"port": 0}, "channels": {"tg": channel}}
        self._fresh = {ids: iter(ids[1:]) for ids in (OWNERS, OPERATORS, MEMBERS, GROUPS)}
        self._strangers = itertools.count(9000)

    def owner(self, *where, **profile):
        return self.telegram.chat(next(self._fresh[OWNERS]), *where, **profile)

    def operator(self, *where, **profile):
        return self.telegram.chat(next(self._fresh[OPERATORS]), *where, **profile)

    def member(self, *where, **profile):
        return self.telegram.chat(next(self._fresh[MEMBERS]), *where, **profile)

    def stranger(self, *where, **profile):
        return self.telegram.chat(next(self._strangers), *where, **profile)

    def group(self):
        return next(self._fresh[GROUPS])

    def configure(self, **changes):
        self.config = merge(self.config, changes)
        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_text(tomlkit.dumps(self.config), encoding="utf-8")

    def customise(self, source):
        """Run `source` in the gateway's interpreter before the gateway."""
        (self.folder / "sitecustomize.py").write_text(source)
        self.env["PYTHONPATH"] = str(self.folder)

    async def start(self, *, ready=True):
        (self.home / "gateway.json").unlink(missing_ok=True)
        with (self.folder / "output").open("ab") as output:
            self.process = await asyncio.create_subprocess_exec(
                *COMMAND, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        await until((self.home / "gateway.json").exists, lambda: f"the gateway: {self.output}")
        if ready:
            await self.ready()

    async def ready(self):
        async with asyncio.timeout(PATIENCE):
            while await self.health() != 200:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    async def health(self):
        async with aiohttp.ClientSession() as http, http.get(self.contact["url"] + "/healthz") as reply:
            return reply.status

    async def stop(self, how=signal.SIGTERM):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            async with asyncio.timeout(PATIENCE):
                await self.process.wait()

    async def restart(self, how=signal.SIGTERM, **changes):
        await self.stop(how)
        self.configure(**changes)
        await self.start()

    def harness(self):
        """The gateway's one child, if it is alive."""
        with suppress(psutil.Error):
            return next(
                (child for child in psutil.Process(self.process.pid).children() if is_alive(child)), None
            )

    async def kill_harness(self):
        harness = await until(self.harness, "the Harness")
        harness.kill()
        await until(lambda: not is_alive(harness), "the Harness to die")

    async def run(self, *arguments, stdin=b"", **env):
        process = await asyncio.create_subprocess_exec(
            *COMMAND,
            *arguments,
            env=self.env | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        try:
            out, err = await asyncio.wait_for(process.communicate(stdin), PATIENCE)
        except TimeoutError:
            process.kill()
            raise
        return subprocess.CompletedProcess(arguments, process.returncode, out.decode(), err.decode())

    @property
    def contact(self):
        return json.loads((self.home / "gateway.json").read_text(encoding="utf-8"))

    @property
    def output(self):
        return (self.folder / "output").read_text(encoding="utf-8")

    def query(self, sql):
        with closing(sqlite3.connect(self.home / "switchboard.db")) as db:
            return db.execute(sql).fetchall()

    def requests(self, fragment):
        """The model's requests whose prompt holds `fragment`."""
        return [request for request in self.model.requests if fragment in request.prompt]

    async def model_hears(self, fragment, count=1):
        await until(lambda: len(self.requests(fragment)) >= count, f"the model to be asked {fragment!r}")
        return self.requests(fragment)[count - 1]

    async def settled(self):
        """Every update so far is dealt with, and every reply is sent."""
        await self.telegram.all_confirmed()
        unfinished = (
            "SELECT id FROM inbox WHERE finished_at IS NULL UNION SELECT id FROM outbox WHERE failure IS NULL"
        )
        await until(lambda: not self.query(unfinished), "the inbox and the outbox to empty")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@asynccontextmanager
async def stage(folder, *, model=None, telegram=None):
    """A gateway, configured but not started. By the end it must have broken no rule and logged no crash."""
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context((model or ScriptedModel()).running())
        telegram = await stack.enter_async_context((telegram or Telegram()).running())
        gateway = Gateway(folder, model, telegram)
        gateway.configure()
        (folder / "output").touch()
        try:
            yield gateway
        finally:
            await gateway.stop()
        assert telegram.violations == []
        assert "Traceback" not in gateway.output, gateway.output
