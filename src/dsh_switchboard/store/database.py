"""One connection on its own thread, so that the disk never holds up the event loop."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Insert
from sqlalchemy.exc import DBAPIError

from dsh_switchboard.store.backend import Backend, Role, Unavailable

log = logging.getLogger(__name__)

Args = ParamSpec("Args")
Result = TypeVar("Result")
Work = Callable[[Connection], Any]

_TRY_AGAIN_AFTER, _LOCK_IN_DOUBT, _WAIT_FOR_ROOM = 0.3, 0.1, 2.0


class Database:
    def __init__(self, backend: Backend, thread: ThreadPoolExecutor) -> None:
        self.backend = backend
        self.lost = asyncio.Event()
        """The connection is gone, and the lock with it. All work is cancelled from then on."""
        self.on_full: Callable[[bool], None] = lambda _is_full: None
        self._thread = thread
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

    async def held(self) -> None:
        """Returns when no other gateway can be active. One that has lost the lock is stopped meanwhile."""
        while not self.backend.is_held:  # noqa: ASYNC110
            await asyncio.sleep(_LOCK_IN_DOUBT)

    async def scrub(self) -> None:
        await self.run(lambda _: None)
        await asyncio.wrap_future(self._thread.submit(self.backend.scrub))

    async def finish(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer], timeout=5)
            self._writer.cancel()

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._commit(batch)

    async def _commit(self, batch: Sequence[tuple[Work, asyncio.Future[Any]]]) -> None:
        try:
            results = await self._transact_patiently([work for work, _ in batch])
        except Exception as error:
            if self.backend.is_lost:
                self.lost.set()
                for _, done in batch:
                    done.cancel()
            elif len(batch) > 1:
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
        was_full = False
        while True:
            try:
                results = await asyncio.wrap_future(self._thread.submit(self.backend.transact, works))
            except DBAPIError as error:
                if not self.backend.is_passing(error):
                    raise
                log.error(
                    "The database cannot be written (%s); trying again in %g s.", error.orig, _WAIT_FOR_ROOM
                )
                if "locked" not in str(error.orig):
                    self.on_full(was_full := True)
                await asyncio.sleep(_WAIT_FOR_ROOM)
            else:
                if was_full:
                    self.on_full(False)
                return results


def insert(db: Connection, statement: Insert, row: Mapping[str, Any]) -> int:
    """The new row's id. RETURNING would need a newer SQLite than some systems have."""
    key = db.execute(statement, row).inserted_primary_key
    assert key
    return int(key[0])


@asynccontextmanager
async def open_database(
    file: Path, url: str = "", role: Role = "visitor", on_wait: Callable[[str], None] = lambda _reason: None
) -> AsyncIterator[Database]:
    """The PostgreSQL database at `url`, or else the SQLite one in `file`."""
    if url:
        from dsh_switchboard.store.postgres import Postgres

        backend: Backend = Postgres(url, file, role)
    else:
        from dsh_switchboard.store.sqlite import Sqlite

        backend = Sqlite(file)
    with ThreadPoolExecutor(1, "database") as thread:
        database, heartbeat = Database(backend, thread), None
        try:
            await _connect(backend, thread, on_wait)
            if backend.heartbeat:
                heartbeat = asyncio.create_task(_keep_alive(database, backend.heartbeat))
            yield database
        finally:
            if heartbeat:
                heartbeat.cancel()
            await database.finish()
            thread.submit(backend.close)


async def _connect(backend: Backend, thread: ThreadPoolExecutor, on_wait: Callable[[str], None]) -> None:
    told = ""
    while True:
        try:
            return await asyncio.wrap_future(thread.submit(backend.connect))
        except Unavailable as reason:
            if told != (told := str(reason)):
                on_wait(told)
                log.warning("%s", reason)
        await asyncio.sleep(_TRY_AGAIN_AFTER)


async def _keep_alive(database: Database, every: float) -> None:
    """From the event loop, so that a gateway that hangs loses its lock too."""
    while True:
        await asyncio.sleep(every)
        await database.run(lambda db: db.exec_driver_sql("SELECT 1"))
