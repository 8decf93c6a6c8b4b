"""The service's own process: a lock that shows it is up, its output, and a way to stop it with no signal."""

from __future__ import annotations

import io
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import filelock

from dsh_switchboard.config.home import Home
from dsh_switchboard.config.lock import is_held
from dsh_switchboard.model.problem import SetupError

LARGEST_OUTPUT = 1 << 20


class Runner:
    def __init__(self, home: Home) -> None:
        self._home, self.folder = home, home.path / "service"
        self.output, self.stop_request = self.folder / "output.log", self.folder / "stop"
        self._lock = self.folder / "lock"

    def is_running(self) -> bool:
        return is_held(self._lock)

    @contextmanager
    def running(self, *, watch: bool) -> Iterator[None]:
        """Output goes to the home on every system: it may hold a pairing code, which no journal should."""
        self._home.create()
        self.folder.mkdir(mode=0o700, exist_ok=True)
        sys.stdout = sys.stderr = io.TextIOWrapper(
            _Bounded(self.output, "a"), "utf-8", "replace", write_through=True
        )
        try:
            lock = filelock.FileLock(self._lock).acquire(timeout=1)
        except filelock.Timeout:
            raise SetupError("The service is running already.") from None
        with lock:
            self.stop_request.unlink(missing_ok=True)
            if watch:
                threading.Thread(target=self._stop_when_asked, daemon=True).start()
            yield

    def _stop_when_asked(self) -> None:
        wait_until(self.stop_request.exists, math.inf)
        signal.raise_signal(signal.SIGINT)


class _Bounded(io.FileIO):
    """It starts afresh when it is large, since the log has the history, and says nothing on a full disk."""

    def write(self, content: Any) -> int:
        with suppress(OSError):
            if self.seek(0, io.SEEK_END) > LARGEST_OUTPUT:
                self.truncate(0)
            super().write(content)
        return len(content)


def wait_until(is_so: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
