"""One gateway to a home. The system releases the lock however the process ends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from dsh_switchboard.config.home import Home, write_private
from dsh_switchboard.model.problem import SetupError

STANDING_BY = "Standing by: another gateway is active."


class AlreadyRunning(SetupError):
    pass


@contextmanager
def sole_instance(home: Home) -> Iterator[None]:
    home.create()
    try:
        lock = filelock.FileLock(home.lock).acquire(timeout=0.1)  # `is_running` holds it for an instant
    except filelock.Timeout:
        raise AlreadyRunning(
            f"Switchboard is already running on {home.path}, perhaps as `switchboard chat`. "
            "Stop it first, or set SWITCHBOARD_HOME to another folder."
        ) from None
    with lock:
        _clear_signs(home)
        try:
            yield
        finally:
            _clear_signs(home)


def _clear_signs(home: Home) -> None:
    home.contact.unlink(missing_ok=True)
    home.waiting.unlink(missing_ok=True)


def note_waiting(home: Home, reason: str) -> None:
    """For the other commands, since a gateway without its database has no port. Empty once it has it."""
    with suppress(OSError):
        write_private(home.waiting, reason) if reason else home.waiting.unlink()


def why_waiting(home: Home) -> str:
    """Empty unless a gateway on this home stands by, or waits for its database."""
    with suppress(OSError):
        if (reason := home.waiting.read_text(encoding="utf-8")) and is_running(home):
            return reason
    return ""


def is_running(home: Home) -> bool:
    return is_held(home.lock)


def is_held(lock: Path) -> bool:
    """It creates nothing."""
    if not lock.exists():
        return False
    try:
        with filelock.FileLock(lock, blocking=False):
            return False
    except filelock.Timeout:
        return True
