"""One run of the embedded Harness, from its start to the end of its last child."""

from __future__ import annotations

import asyncio
import logging
import re
import secrets
import subprocess
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from dsh_switchboard.config.home import write_private
from dsh_switchboard.net.children import DETACHED

log = logging.getLogger(__name__)

_READY = re.compile(r"dsh web: (http://[^/\s]+)/\?token=([\w-]+)")
_BOOT_TIMEOUT = 120.0  # a first start unpacks files, which a virus scanner can make slow
_GRACE = 4.0
_MARK = "SWITCHBOARD_RUN"


class BootFailed(Exception):
    pass


class HarnessProcess:
    def __init__(self, process: asyncio.subprocess.Process, on_line: Callable[[str], None]) -> None:
        self._process = process
        self._on_line = on_line
        self._last_lines: deque[str] = deque(maxlen=5)
        self._login: asyncio.Future[tuple[str, str]] = asyncio.get_running_loop().create_future()
        self._output = asyncio.create_task(self._read_output())

    @classmethod
    @asynccontextmanager
    async def start(
        cls, command: Sequence[str], env: Mapping[str, str], folder: Path, on_line: Callable[[str], None]
    ) -> AsyncIterator[HarnessProcess]:
        """Whatever a crashed run left behind is ended first; after a clean stop there is nothing to find."""
        witness = folder / "running"
        if witness.exists():
            await asyncio.to_thread(_end_marked_processes, witness.read_text(encoding="utf-8"))
        mark = secrets.token_hex(16)
        write_private(witness, mark)
        process = await asyncio.create_subprocess_exec(
            *command,
            env={**env, _MARK: mark},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=sys.platform != "win32",
            creationflags=DETACHED,
        )
        running = cls(process, on_line)
        try:
            yield running
        finally:
            if await running._stop() != 0:
                await asyncio.to_thread(_end_marked_processes, mark)
            witness.unlink(missing_ok=True)

    async def login(self) -> tuple[str, str]:
        """The address and the token, once it is ready."""
        either = (self._login, self._output)
        await asyncio.wait(either, timeout=_BOOT_TIMEOUT, return_when=asyncio.FIRST_COMPLETED)
        if not self._login.done():
            raise BootFailed(" ".join(self._last_lines) or "it ended or hung without a word")
        return self._login.result()

    def is_worth_renewing(self, above_mib: int) -> bool:
        """It has grown, and no command of the agent's, such as a background job, would die with it."""
        try:
            process = psutil.Process(self._process.pid)
            commands = [child for child in process.children() if child.name() != "conhost.exe"]
            return process.memory_info().rss > above_mib << 20 and not commands
        except psutil.Error:
            return False

    async def _read_output(self) -> None:
        assert self._process.stdout
        while not self._process.stdout.at_eof():
            with suppress(ValueError):  # a line too long to keep
                line = (await self._process.stdout.readline()).decode(errors="replace").strip()
                if (ready := _READY.search(line)) and not self._login.done():
                    self._login.set_result((ready[1], ready[2]))
                elif line:
                    self._last_lines.append(line)
                    self._on_line(line)

    async def _stop(self) -> int | None:
        assert self._process.stdin
        self._process.stdin.close()  # the preload script's cue, on every platform
        try:
            async with asyncio.timeout(_GRACE):
                await self._process.wait()
        except TimeoutError:
            with suppress(ProcessLookupError):
                self._process.kill()
        self._output.cancel()
        return self._process.returncode


def _end_marked_processes(mark: str) -> None:
    """The commands of a killed Harness are no longer its children, but they carry its mark."""
    ancestry = {process.pid for process in (psutil.Process(), *psutil.Process().parents())}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid not in ancestry and process.environ().get(_MARK) == mark:
                log.info("Ending %s (pid %d), left behind by the Harness.", process.name(), process.pid)
                process.kill()
