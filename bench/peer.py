"""nanobot, on the same scripted model and a stand-in Telegram of its own."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiohttp import web

from dsh_switchboard.testing.rig import KEY, Rig
from dsh_switchboard.testing.waiting import until
from tests.support.proxies import Proxy
from tests.support.telegram import TOKEN, Telegram, chat_of

_PYTHON = Path(sys.prefix, "nanobot/bin/python")


class _LenientTelegram(Telegram):
    """Its library posts forms, and writes in ways that ours must not."""

    async def _handle(self, request):
        method, params = request.match_info["method"], dict(await request.post())
        self.calls.append((method, params, time.monotonic()))
        for name in params.keys() - {"text"}:
            with suppress(ValueError):
                params[name] = json.loads(params[name])
        params.pop("parse_mode", None)
        result = True
        if method in ("getMe", "getUpdates", "sendMessage"):
            result = await getattr(self, f"_{method}")(params)
        elif method == "editMessageText":
            (message := self._find(params)).versions.append(params["text"])
            result = {"message_id": message.id, "date": 1, "chat": chat_of(message.chat_id)}
        return web.json_response({"ok": True, "result": result})


class Nanobot:
    def __init__(self, folder, model, telegram, proxy):
        self.telegram, self._folder, self.process = telegram, folder, None
        self._people = iter(range(3000, 4000))
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder), "NO_PROXY": "127.0.0.1"}
        self._env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), proxy.url)
        defaults = {"provider": "custom", "model": "scripted", "dream": {"enabled": False}}
        config = {
            "providers": {"custom": {"apiKey": KEY, "apiBase": f"{model.url}/v1"}},
            "agents": {"defaults": defaults | {"langfuseEnabled": False}},
            "gateway": {"heartbeat": {"enabled": False}, "port": Rig.free_port()},
            "channels": {
                "websocket": {"enabled": False},
                "telegram": {"enabled": True, "token": TOKEN, "allowFrom": ["*"]},
            },
        }
        (folder / ".nanobot").mkdir(parents=True)
        (folder / ".nanobot/config.json").write_text(json.dumps(config))

    def member(self):
        return self.telegram.chat(next(self._people))

    async def start(self):
        """Until its first poll."""
        self.telegram.calls.clear()
        launcher, output = Path(__file__).with_name("nanobot_launcher.py"), self._folder / "output"
        with output.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                _PYTHON, "-P", launcher, "gateway", self.telegram.url,
                env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            )  # fmt: skip
        await until(lambda: any(call[0] == "getUpdates" for call in self.telegram.calls), output.read_text)

    async def stop(self, how=signal.SIGKILL):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            await self.process.wait()


@asynccontextmanager
async def nanobot(folder, model):
    async with (
        _LenientTelegram(validate=False).running() as telegram,
        Proxy("http", {}).running() as refusing,
    ):
        peer = Nanobot(folder, model, telegram, refusing)
        try:
            yield peer
        finally:
            await peer.stop()
