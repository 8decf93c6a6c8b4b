"""Start the embedded Harness, the first time before anyone asks for it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import deepseek_harness_runtime

from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.load import Config
from dsh_switchboard.harness import erasure, launch
from dsh_switchboard.harness.process import HarnessProcess
from dsh_switchboard.harness.socks_relay import relay_to_socks


class Launcher:
    def __init__(self, config: Config) -> None:
        self.ready_made: HarnessProcess | None = None
        self._config, self._run = config, AsyncExitStack()

    @asynccontextmanager
    async def ahead(self) -> AsyncIterator[None]:
        async with self._run:
            with suppress(OSError):  # `run` meets it again, when there is someone to tell
                erasure.finish(self._config.home.harness)
                self.ready_made = await self._start()
            yield

    @asynccontextmanager
    async def run(self) -> AsyncIterator[HarnessProcess]:
        process, self.ready_made = self.ready_made, None
        async with self._run:
            yield process or await self._start()

    async def _start(self) -> HarnessProcess:
        config, folder = self._config, self._config.home.harness
        proxy_url = config.proxy.url
        if config.proxy.is_socks:
            proxy_url = await self._run.enter_async_context(relay_to_socks(proxy_url, config.secrets))
        write_private(patch_file := folder / "switchboard.patch.json", launch.patch(config))
        runtime = deepseek_harness_runtime.resolve_bundled_launch_args("exe")
        command = [*runtime, "--profile", "web", "--patch", str(patch_file), "--no-open", "--port", "0"]
        environment = launch.environment(config, proxy_url)
        return await self._run.enter_async_context(HarnessProcess.start(command, environment, folder))
