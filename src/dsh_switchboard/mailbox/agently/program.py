"""Start agently-cli: with no shell, a minimal environment, and nothing left behind."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from dsh_switchboard.mailbox.agently import keeper
from dsh_switchboard.mailbox.settings import MailboxSettings
from dsh_switchboard.model.channel import Misconfigured
from dsh_switchboard.net.children import DETACHED
from dsh_switchboard.net.proxy import Proxy

LONGEST_OUTPUT = 16 << 20
HOST = "agent.qq.com"
# What it needs to find Node.js, its own settings and the system's credential store.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LANG|LC_\w+|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|SSL_CERT_(FILE|DIR)|AGENTLY_\w+"
    r"|SYSTEMROOT|WINDIR|PATHEXT|TE?MP|USERNAME|USERPROFILE|(LOCAL)?APPDATA"
)
_QUIET = {"AGENTLY_CLI_NO_UPDATE_NOTIFIER": "1", "AGENTLY_DISABLE_TELEMETRY": "1"}


class Program:
    def __init__(self, settings: MailboxSettings, proxy: Proxy) -> None:
        self._settings = settings
        inherited = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name.upper())}
        proxied = {"HTTPS_PROXY": proxy.url} if proxy.covers(HOST) else {}
        self._environment = inherited | _QUIET | proxied | settings.extra_env

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        """It takes paths only below the folder that it runs in."""
        with tempfile.TemporaryDirectory(prefix="switchboard-mail-", dir=self._cwd()) as folder:
            yield Path(folder)

    @asynccontextmanager
    async def running(
        self, arguments: Sequence[str], folder: Path | None = None, *, one_stream: bool = False
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", keeper.__file__, self._locate()),
            *(*arguments, *self._settings.extra_args),
            cwd=folder or self._cwd(),
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if one_stream else subprocess.PIPE,
            limit=LONGEST_OUTPUT,
            start_new_session=sys.platform != "win32",
            creationflags=DETACHED,
        )
        try:
            yield process
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            await process.communicate(b"\n")  # which closes the keeper's input

    def _cwd(self) -> Path | None:
        if (cwd := self._settings.cwd) and not cwd.is_dir():
            raise Misconfigured("MAIL_CLI_MISSING", f"cwd: {cwd} is not a folder")
        return cwd

    def _locate(self) -> str:
        wanted = os.path.expanduser(self._settings.cli_path)  # noqa: PTH111 (a Path would drop a leading ./)
        found = shutil.which(wanted, path=self._environment.get("PATH"))
        if found and found.lower().endswith((".cmd", ".bat")):  # Windows would hand its arguments to a shell
            packages = Path(found).with_name("node_modules") / "@tencent-qqmail"
            found = next(map(str, packages.rglob("agently-cli.exe")), None)
        if not found:
            raise Misconfigured("MAIL_CLI_MISSING", self._settings.cli_path)
        return str(Path(found).absolute())
