"""One connection on its own thread, so that the disk never holds up the event loop."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy
from sqlalchemy import Connection, Insert
from sqlalchemy.exc import DatabaseError, OperationalError

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.migrations import migrate

log = logging.getLogger(__name__)

Args = ParamSpec("Args")
Result = TypeVar("Result")
Work = Callable[[Connection], Any]

_PASSING_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR)


class Database:
    def __init__(self, connection: Connection, thread: ThreadPoolExecutor) -> None:
        self._connection = connection
        self._thread = thread
        self.changes = 0
        """It grows whenever a row is written."""
        self._waiting: list[tuple[Work, asyncio.Future[Any]]] = []
        self._writer: asyncio.Task[None] | None = None

    def run(
        self, work: Callable[Concatenate[Connection, Args], Result], *args: Args.args, **kwargs: Args.kwargs
    ) -> asyncio.Future[Result]:
        """Run `work` atomically, in the order of the calls. It is on disk when the future is done.

        Work that piles up shares one commit. It may run twice, so it must touch nothing but the database.
        """
        done: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((lambda connection: work(connection, *args, **kwargs), done))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._drain())
        return done

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._commit(batch)

    async def _commit(self, batch: Sequence[tuple[Work, asyncio.Future[Any]]]) -> None:
        try:
            results = await self._transact_patiently([work for work, _ in batch])
        except Exception as error:
            if len(batch) > 1:
                for job in batch:
                    await self._commit([job])
            elif not batch[0][1].done():
                batch[0][1].set_exception(error)
            return
        for (_, done), result in zip(batch, results, strict=True):
            if not done.done():
                done.set_result(result)

    async def _transact_patiently(self, works: Sequence[Work]) -> list[Any]:
        """A full disk holds everything up, acknowledgements included, rather than losing any of it."""
        while True:
            try:
                return await asyncio.wrap_future(self._thread.submit(self._transact, works))
            except OperationalError as error:
                if not _is_passing(error):
                    raise
                log.error("The database cannot be written (%s); trying again in 2 s.", error.orig)
                await asyncio.sleep(2)

    def _transact(self, works: Sequence[Work]) -> list[Any]:
        with self._connection.begin():
            results = [work(self._connection) for work in works]
        self.changes = self._connection.connection.total_changes
        return results

    async def scrub(self) -> None:
        """The write-ahead log holds old copies of what was erased."""
        await self.run(lambda _: None)
        checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)"
        await asyncio.wrap_future(
            self._thread.submit(self._transact, [lambda db: db.exec_driver_sql(checkpoint).all()])
        )

    async def finish(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer], timeout=5)
            self._writer.cancel()


def _is_passing(error: DatabaseError) -> bool:
    return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _PASSING_FAULTS


def insert(db: Connection, statement: Insert, row: Mapping[str, Any]) -> int:
    """The new row's id. RETURNING would need a newer SQLite than some systems have."""
    key = db.execute(statement, row).inserted_primary_key
    assert key
    return int(key[0])


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    with ThreadPoolExecutor(1, "database") as thread:
        try:
            connection = await asyncio.wrap_future(thread.submit(_connect, path))
        except DatabaseError as error:
            fix = "Is the disk full?" if _is_passing(error) else "Restore it or move it away."
            raise SetupError(f"{path} cannot be opened: {error.orig}. {fix}") from None
        database = Database(connection, thread)
        try:
            yield database
        finally:
            await database.finish()
            thread.submit(connection.close)


def _connect(path: Path) -> Connection:
    path.touch(mode=0o600)
    url = sqlalchemy.URL.create("sqlite", database=str(path))
    connection = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, hide_parameters=True).connect()
    migrate(connection, path)
    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    connection.exec_driver_sql("PRAGMA synchronous = FULL")  # a commit must outlast a power cut
    connection.exec_driver_sql("PRAGMA secure_delete = ON")  # what is erased must leave the file
    connection.commit()
    return connection
