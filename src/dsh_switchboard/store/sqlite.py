"""The default database: one file in the home, whose lock keeps a second gateway away."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.backend import Backend
from dsh_switchboard.store.migrations import migrate

_PASSING_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR)
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # a commit must outlast a power cut
    "secure_delete = ON",  # what is erased must leave the file
)


def connect_to_file(path: Path) -> Connection:
    path.touch(mode=0o600)
    url = sqlalchemy.URL.create("sqlite", database=str(path))
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, hide_parameters=True).connect()


class Sqlite(Backend):
    def __init__(self, path: Path) -> None:
        self._path = path

    def connect(self) -> None:
        try:
            self.connection = connect_to_file(self._path)
            migrate(self.connection, self._path)
            for pragma in _PRAGMAS:
                self.connection.exec_driver_sql(f"PRAGMA {pragma}")
            self.connection.commit()
        except DBAPIError as error:
            fix = "Is the disk full?" if self.is_passing(error) else "Restore it or move it away."
            raise SetupError(f"{self._path} cannot be opened: {error.orig}. {fix}") from None

    def transact(self, works: Sequence[Callable[[Connection], Any]]) -> list[Any]:
        with self.connection.begin():
            results = [work(self.connection) for work in works]
        self.changes = self.connection.connection.total_changes
        return results

    def is_passing(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _PASSING_FAULTS

    def scrub(self) -> None:
        self.transact([lambda db: db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()])
