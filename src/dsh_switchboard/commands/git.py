"""A folder's uncommitted changes.

The agent can write a repository's settings, and git runs here with no sandbox, so every setting
that would have it run a program or read elsewhere is overridden.
"""

from __future__ import annotations

import asyncio
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.model.problem import ProblemError

_TIMEOUT = 30
_SAFE = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "color.ui": "false",
}
_PASSED_ON = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "XDG_CONFIG_HOME")
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all", "--no-color")


async def uncommitted(folder: str, private: Sequence[Path], limit: int) -> tuple[str, str]:
    """The short status, and the patch."""
    git = _Git(folder, limit)
    try:
        top = Path(await git("rev-parse", "--show-toplevel"))
        if not await asyncio.to_thread(lambda: Path(folder).resolve().is_relative_to(top.resolve())):
            raise subprocess.CalledProcessError(1, "git")
    except subprocess.CalledProcessError:
        raise Refusal("project.no_repository") from None
    with suppress(subprocess.CalledProcessError):  # there are none
        filters = await git("config", "--null", "--name-only", "--get-regexp", r"^filter\.")
        git.settings |= {
            name: "false" if name.endswith(".required") else "" for name in filters.split("\0") if name
        }
    here = ("--", ".", *(f":(exclude,literal){path}" for path in private if path.is_relative_to(top)))
    try:
        summary = await git("status", "--short", "--ignore-submodules=all", *here)
        with suppress(subprocess.CalledProcessError):  # nothing has been committed yet
            return summary, await git(*_DIFF, "HEAD", *here)
        return summary, await git(*_DIFF, "--cached", *here)
    except subprocess.CalledProcessError:
        raise Refusal("project.no_repository") from None


class _Git:
    def __init__(self, folder: str, limit: int) -> None:
        self.settings = dict(_SAFE)
        self._folder, self._limit = folder, limit

    async def __call__(self, *arguments: str) -> str:
        env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        env |= {
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_ALLOW_PROTOCOL": "",
            "GIT_CONFIG_COUNT": str(len(self.settings)),
        }
        for index, (key, value) in enumerate(self.settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        nowhere = subprocess.DEVNULL
        try:
            process = await asyncio.create_subprocess_exec(
                "git",
                "-C",
                self._folder,
                *arguments,
                env=env,
                stdin=nowhere,
                stdout=subprocess.PIPE,
                stderr=nowhere,
            )
        except FileNotFoundError:
            raise Refusal("project.no_git") from None
        assert process.stdout
        try:
            async with asyncio.timeout(_TIMEOUT):
                await process.stdout.readexactly(self._limit + 1)
            raise ProblemError("FILE_TOO_LARGE")
        except asyncio.IncompleteReadError as whole:
            if status := await process.wait():
                raise subprocess.CalledProcessError(status, "git") from None
            return whole.partial.decode(errors="replace").rstrip()
        except TimeoutError:
            raise ProblemError("FILE_UNREADABLE", f"git took more than {_TIMEOUT} s") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
