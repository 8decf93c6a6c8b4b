"""What every long-running command needs: the config, a log, and a way to be stopped."""

from __future__ import annotations

import asyncio
import logging
import logging.handlers
import os
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import Config, load_config
from dsh_switchboard.text.secrets import Secrets

Result = TypeVar("Result")

_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


def read_config(home: Home | None = None) -> Config:
    return load_config(home or Home.locate(), settings_model)


def has_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


class _Masking(logging.Formatter):
    def __init__(self, layout: str, dates: str | None, secrets: Secrets) -> None:
        super().__init__(layout, dates)
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return self._secrets.mask(super().format(record))


def start_logging(config: Config, on_screen: int) -> None:
    """SWITCHBOARD_DEBUG adds detail. Known secrets are masked at every level."""
    config.home.create()
    file = logging.handlers.RotatingFileHandler(
        config.home.log, maxBytes=5 << 20, backupCount=3, encoding="utf-8", errors="replace", delay=True
    )
    file.setFormatter(_Masking("%(asctime)s %(levelname)s %(message)s", None, config.secrets))
    screen = logging.StreamHandler()
    screen.setFormatter(_Masking("%(asctime)s %(message)s", "%H:%M:%S", config.secrets))
    screen.setLevel(on_screen)
    logging.basicConfig(level=logging.WARNING, handlers=[file, screen], force=True)
    logging.getLogger("dsh_switchboard").setLevel("DEBUG" if os.environ.get("SWITCHBOARD_DEBUG") else "INFO")


def run_until_signal(work: Coroutine[Any, Any, Result]) -> Result | None:
    """The first signal cancels the work, so that it can tidy up; a second ends the process at once."""

    async def supervised() -> Result | None:
        task, loop = asyncio.create_task(work), asyncio.get_running_loop()

        def on_signal(number: int, _frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(lambda: task.cancelling() or task.cancel())

        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, on_signal)  # the loop's own handlers do not exist on Windows
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return asyncio.run(supervised())
