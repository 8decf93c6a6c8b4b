"""One gateway to a home. The system releases the lock however the process ends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from dsh_switchboard.config.home import Home
from dsh_switchboard.model.problem import SetupError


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
        home.contact.unlink(missing_ok=True)
        try:
            yield
        finally:
            home.contact.unlink(missing_ok=True)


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
