"""Stay connected to a Harness that its user runs."""

from __future__ import annotations

import asyncio
import logging
import subprocess
from collections.abc import Callable, Collection
from contextlib import suppress

from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.login import signed_cookie, signing_key
from dsh_switchboard.harness.rpc import HarnessAway, Login
from dsh_switchboard.model.problem import Problem, ProblemError, SetupError
from dsh_switchboard.net.backoff import Backoff

log = logging.getLogger(__name__)


class AttachedHarness:
    def __init__(self, harness: Harness, on_problem: Callable[[Problem], None]) -> None:
        self._harness, self._on_problem = harness, on_problem

    async def supervise(self) -> None:
        settings, backoff = self._harness.settings, Backoff(0.1, 3)
        assert settings.url
        # One object throughout: the cookie that a token gave outlives that token's Harness.
        login, last = Login(settings.url, settings.token.get_secret_value(), ca_file=settings.ca_file), None
        while True:
            try:
                with suppress(SetupError):  # the token may do
                    key = settings.key.get_secret_value() or await asyncio.to_thread(
                        signing_key, self._harness.home
                    )
                    login.cookie = signed_cookie(key, login.url) if key else login.cookie
                await self._harness.attend(login)
                backoff.reset()
                problem = Problem("NO_HARNESS", "the link was lost")
            except HarnessAway as error:
                problem = Problem("NO_HARNESS", f"{login.url}: {error}")
            except ProblemError as error:
                problem = error.problem
            self._harness.failed(problem)
            if problem.code != "NO_HARNESS":
                self._on_problem(problem)
            elif problem != last:  # its user stops and starts it, which is no news to them
                log.warning("The Harness is away (%s). Messages wait for it.", problem.detail)
            last = problem
            await asyncio.sleep(backoff.next())

    async def erase(self, session_ids: Collection[str]) -> None:
        """Its disk is its user's."""
        log.info(
            "These sessions are no longer ours, and may be deleted in the Harness: %s", ", ".join(session_ids)
        )

    async def restart(self) -> None:
        """The command may be the new Harness itself, so it is waited for only long enough to see it fail."""
        command = self._harness.settings.restart_command
        if not command:
            raise ProblemError("RESTART_FAILED", "harness.restart_command is not set")
        try:
            started = await asyncio.to_thread(_start_apart, command)
            with suppress(subprocess.TimeoutExpired):
                if status := await asyncio.to_thread(started.wait, 3):
                    raise ProblemError("RESTART_FAILED", f"its status was {status}")
        except OSError as error:
            raise ProblemError("RESTART_FAILED", str(error)) from None


def _start_apart(command: tuple[str, ...]) -> subprocess.Popen[bytes]:
    nowhere = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
