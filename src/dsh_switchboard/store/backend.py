"""What differs between SQLite and PostgreSQL. All of it runs on the database's thread."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

Role = Literal["visitor", "script", "gateway", "returning", "standby"]
"""A visitor takes no lock. A gateway waits for a server that is away, and a standby for the lock too.

So does one that is returning, since the server may not have noticed yet that its last connection is dead.
"""


class Unavailable(Exception):
    """Not yet. The message says what is being waited for."""


class Backend(ABC):
    connection: Connection
    changes = 0
    """It grows whenever a row is written."""
    heartbeat: float | None = None
    is_lost = False

    @property
    def is_held(self) -> bool:
        """No other gateway can be active at this moment, so this one may send."""
        return True

    @abstractmethod
    def connect(self) -> None:
        """And migrate. Raises Unavailable or SetupError."""

    @abstractmethod
    def transact(self, works: Sequence[Callable[[Connection], Any]]) -> list[Any]: ...

    @abstractmethod
    def is_passing(self, error: DBAPIError) -> bool:
        """The same work will succeed once there is room."""

    def scrub(self) -> None:  # noqa: B027
        """Leave no old copy of what was deleted, where that is ours to see to."""

    def close(self) -> None:
        if hasattr(self, "connection"):
            self.connection.close()
