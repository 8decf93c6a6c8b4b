"""What every long-running command needs: the config, a log, and a way to be stopped."""

from __future__ import annotations

import asyncio
import logging
import logging.handlers
import os
import signal
import sys
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from dsh_switchboard.channels import settings_model
from dsh_switchboard.cli.heap import keep_heap_small
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import Config, load_config
from dsh_switchboard.store.logbook import LARGEST_FILE, OLDER_FILES
from dsh_switchboard.text.secrets import Secrets
from dsh_switchboard.upkeep import STOP_WITHIN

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


class _Log(logging.handlers.RotatingFileHandler):
    def shouldRollover(self, record: logging.LogRecord) -> bool:
        """The library's counts characters, so Chinese would take a file past its size."""
        self.stream = self.stream or self._open()
        line = f"{self.format(record)}\n".encode(errors="replace")
        return self.stream.seek(0, os.SEEK_END) + len(line) > self.maxBytes

    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk, a traceback for each line would bury the one line that says so."""
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)

    def close(self) -> None:
        with suppress(OSError):
            super().close()


def start_logging(config: Config, on_screen: int) -> None:
    """SWITCHBOARD_DEBUG adds detail. Known secrets are masked at every level."""
    config.home.create()
    file = _Log(config.home.log, "a", LARGEST_FILE, OLDER_FILES, "utf-8", delay=True, errors="replace")
    file.setFormatter(_Masking("%(asctime)s %(levelname)s %(message)s", None, config.secrets))
    screen = logging.StreamHandler()
    screen.setFormatter(_Masking("%(asctime)s %(message)s", "%H:%M:%S", config.secrets))
    screen.setLevel(on_screen)
    logging.basicConfig(level=logging.WARNING, handlers=[file, screen], force=True)
    logging.getLogger("dsh_switchboard").setLevel("DEBUG" if os.environ.get("SWITCHBOARD_DEBUG") else "INFO")


def run_until_signal(work: Coroutine[Any, Any, Result]) -> Result | None:
    """The first signal cancels the work, so that it can tidy up; a second ends the process at once."""
    keep_heap_small()
    deadline = threading.Timer(STOP_WITHIN, _give_up)
    deadline.daemon = True

    async def supervised() -> Result | None:
        task, loop = asyncio.create_task(work), asyncio.get_running_loop()

        def on_signal(number: int, _frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            if deadline.ident is None:
                deadline.start()
                loop.call_soon_threadsafe(task.cancel)

        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, on_signal)  # the loop's own handlers do not exist on Windows
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return asyncio.run(supervised())


def _give_up() -> None:
    """It is as safe as a crash: the Harness ends itself, and the next start picks up the work."""
    logging.getLogger(__name__).error("Stopping took over %d s, so it was cut short.", STOP_WITHIN)
    os._exit(1)
