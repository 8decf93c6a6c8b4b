"""Keep the embedded Harness running: restart it when it dies or hangs, renew it when it has grown."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack

from dsh_switchboard.config.load import Config
from dsh_switchboard.harness import erasure, launch
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.launcher import Launcher
from dsh_switchboard.harness.process import BootFailed, HarnessProcess
from dsh_switchboard.harness.rpc import HarnessAway, Login
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.net.backoff import Backoff

log = logging.getLogger(__name__)

_IDLE_BEFORE_RENEWAL = 5.0
_HEALTHY_RUN = 5.0


class EmbeddedHarness:
    def __init__(
        self,
        config: Config,
        harness: Harness,
        launcher: Launcher,
        on_problem: Callable[[Problem], None],
        on_browser_link: Callable[[str], None],
    ) -> None:
        self._config, self._harness, self._launcher = config, harness, launcher
        self._restart, self._erasing = asyncio.Event(), asyncio.Lock()
        self._holds_erased = False
        """It never unloads a session, so only a restart makes it forget one."""
        self._on_problem, self._on_browser_link = on_problem, on_browser_link

    async def supervise(self) -> None:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._finish_erasing)
            backoff = Backoff(0.1, 30)
            while True:
                began = time.monotonic()
                try:
                    await self._run_once()
                except HarnessAway as error:
                    log.warning("The Harness stopped answering (%s); starting it again.", error)
                except (BootFailed, OSError) as error:
                    self._report(Problem("NO_HARNESS", str(error)))
                except ProblemError as error:
                    self._report(error.problem)
                if time.monotonic() - began > _HEALTHY_RUN:
                    backoff.reset()
                await asyncio.sleep(backoff.next())

    async def restart(self) -> None:
        self._restart.set()

    async def erase(self, session_ids: Collection[str]) -> None:
        async with self._erasing:
            await asyncio.to_thread(erasure.erase, self._config.home.harness, session_ids)
        self._holds_erased = self._holds_erased or not self._harness.followed.isdisjoint(session_ids)

    async def _run_once(self) -> None:
        if not self._launcher.ready_made:
            await self._finish_erasing()
        async with self._launcher.run() as process:
            url, token = await process.login(self._on_line)
            self._config.secrets.add(token)
            if self._config.settings.harness.web_ui:
                self._on_browser_link(f"{url}/?token={token}")
            self._restart.clear()
            link, asked = (
                asyncio.create_task(self._stay_connected(url, token)),
                asyncio.create_task(self._restart.wait()),
            )
            try:
                while not (link.done() or asked.done() or self._should_renew(process)):
                    await asyncio.wait(
                        [link, asked], timeout=_IDLE_BEFORE_RENEWAL, return_when="FIRST_COMPLETED"
                    )
                if link.done():
                    link.result()
                has_grown = not (asked.done() or self._holds_erased)
                log.info("Starting the Harness afresh%s.", ", since it has grown" * has_grown)
            finally:
                link.cancel()
                asked.cancel()
                await asyncio.wait([link])

    async def _finish_erasing(self) -> None:
        async with self._erasing:
            await asyncio.to_thread(erasure.finish, self._config.home.harness)
        self._holds_erased = False
        self._harness.followed.clear()

    async def _stay_connected(self, url: str, token: str) -> None:
        """A link lost to sleep or a stall is made again; only when that fails is the Harness restarted."""
        while True:
            await self._harness.attend(Login(url, token))
            await asyncio.sleep(0.05)

    def _should_renew(self, process: HarnessProcess) -> bool:
        limit = 0 if self._holds_erased else self._config.settings.harness.renew_above_mib
        is_idle = self._harness.ready.is_set() and self._harness.idle_for > _IDLE_BEFORE_RENEWAL
        return is_idle and process.is_worth_renewing(limit)

    def _report(self, problem: Problem) -> None:
        self._harness.failed(problem)
        self._on_problem(problem)

    def _on_line(self, line: str) -> None:
        if line == launch.NO_SANDBOX_LINE:
            self._harness.warning = Problem("NO_SANDBOX")
            self._on_problem(self._harness.warning)
        else:
            log.info("Harness: %s", line)
