"""Run a job in a short-lived Python process, so that its memory, its time and its crashes are not ours."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.net.children import DETACHED

log = logging.getLogger(__name__)

MOST_JOBS = 32  # running or waiting; more than the files of one message
_LONGEST_REPORT = 4 << 20
_INHERITED = re.compile(
    r"PATH|HOME|USERPROFILE|(LOCAL)?APPDATA|SYSTEMROOT|WINDIR|TMPDIR|TE?MP|LANG|LC_\w+|XDG_CACHE_HOME"
    r"|(DY)?LD_LIBRARY_PATH|PYTHON(HOME|USERBASE|UTF8)|SSL_CERT_(FILE|DIR)|OMP_NUM_THREADS"
)


@dataclass(slots=True)
class Workers:
    module: str
    """Run as the main program; it hands its job to `job.serve`."""
    failure: str
    """The code of a failure that the job does not name itself."""
    at_once: int
    seconds: float
    memory_mib: int
    variables: Mapping[str, str] = field(default_factory=dict)
    _slots: asyncio.Semaphore = field(init=False)
    _jobs: int = field(init=False, default=0)

    def __post_init__(self) -> None:
        self._slots = asyncio.Semaphore(self.at_once)

    async def run(
        self, arguments: Mapping[str, object], on_progress: Callable[[float], None] = lambda _share: None
    ) -> str:
        if self._jobs >= MOST_JOBS:
            raise ProblemError(self.failure, "too many others are waiting")
        self._jobs += 1
        try:
            async with self._slots, asyncio.timeout(self.seconds):
                return await self._in_child(arguments, on_progress)
        except TimeoutError:
            raise ProblemError(self.failure, f"it took more than {self.seconds:g} s") from None
        except OSError as error:
            raise ProblemError(self.failure, f"no process could be started: {error.strerror}") from None
        finally:
            self._jobs -= 1

    async def _in_child(self, arguments: Mapping[str, object], on_progress: Callable[[float], None]) -> str:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", self.module),
            env=_environment() | dict(self.variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            limit=_LONGEST_REPORT,
            start_new_session=sys.platform != "win32",
            creationflags=DETACHED,
        )
        assert child.stdin and child.stdout
        try:
            order = {"arguments": arguments, "gateway": os.getpid(), "memory_mib": self.memory_mib}
            child.stdin.write(json.dumps(order).encode())
            child.stdin.close()
            while (line := await child.stdout.readline()).endswith(b"\n"):
                match json.loads(line):
                    case {"progress": share}:
                        on_progress(share)
                    case {"result": str(result)}:
                        return result
                    case {"code": code, "detail": detail, "cause": cause}:
                        log.info("%s failed: %s", self.module, cause or detail)
                        raise ProblemError(code or self.failure, detail)
            raise ProblemError(self.failure, f"its process ended with status {await child.wait()}")
        finally:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()


def _environment() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name.upper())}
    # A relative or empty entry would bring back the current directory, which -P keeps out.
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return variables | {"PYTHONPATH": os.pathsep.join(f for f in folders if Path(f).is_absolute())}
