"""PostgreSQL, whose advisory lock says which gateway is the active one.

The lock belongs to the one connection that does all the work, so a gateway without it can write nothing. The
server ends that connection after IDLE_LIMIT of silence. A gateway sends only within LEASE of its last word
with the server, and its successor waits that long before it starts.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import Column, Connection, Text, event
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.ext.compiler import compiles

from dsh_switchboard.config.lock import STANDING_BY
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.backend import Backend, Role, Unavailable
from dsh_switchboard.store.migrations import migrate, refuse_newer, revision_of
from dsh_switchboard.store.schema import REVISION
from dsh_switchboard.text.inert import one_line, well_formed

try:
    import psycopg
    from psycopg.types.numeric import IntLoader
    from psycopg.types.string import StrDumperUnknown
except ImportError:
    raise SetupError(
        "PostgreSQL needs the extra `postgres`: pip install '.[postgres]' in the clone."
    ) from None

LEASE, IDLE_LIMIT = 3.0, 5.0
_LOCK = int.from_bytes(b"switchbd")
_OLDEST_SERVER = (14,)  # the first with idle_session_timeout
# Left to the system, either side takes two hours to notice that the other's machine is gone.
_PROBES = {"keepalives_idle": 2, "keepalives_interval": 1, "keepalives_count": 3}
_SILENCE = int(IDLE_LIMIT * 1000)
_REFUSALS = {
    "visitor": "A gateway of an older release is using this database. Stop it first.",
    "script": "Another gateway is using this database. Run the command where that one is.",
    "gateway": "Another gateway is using this database. To stand by for it, set standby = true.",
}
_DISK_FULL = "53100"
_WILL_NOT_PASS = re.compile("authentication failed|does not exist|no password|pg_hba|certificate|invalid")
_ESCAPED_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")


@compiles(Text, "postgresql")
def _text_in_byte_order(_type: Text, _compiler: Any, **context: Any) -> str:
    """As in SQLite, so that a range of addresses is a prefix."""
    return 'TEXT COLLATE "C"' if isinstance(context.get("type_expression"), Column) else "TEXT"


class _TextDumper(StrDumperUnknown):
    """PostgreSQL has no way to hold a NUL, and a chat message can have one."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


def _json(value: Any) -> str:
    return _ESCAPED_NUL.sub("\\1\ufffd", well_formed(json.dumps(value, ensure_ascii=False)))


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver


def connect_to_server(url: str) -> Connection:
    """Raises Unavailable, or SetupError if waiting would not help."""
    waits = {
        **_PROBES,
        "connect_timeout": 5,
        "tcp_user_timeout": _SILENCE,
        "target_session_attrs": "read-write",  # a replica would grant a lock of its own
        "application_name": "switchboard",
    }
    try:
        address = sqlalchemy.make_url(url).set(drivername="postgresql+psycopg")
        connection = sqlalchemy.create_engine(
            address,
            poolclass=sqlalchemy.NullPool,
            hide_parameters=True,
            json_serializer=_json,
            connect_args=waits,
        ).connect()
    except (ArgumentError, ValueError):
        raise SetupError("Write database as postgresql://user:password@host/name.") from None
    except DBAPIError as error:
        reason = f"PostgreSQL cannot be reached: {one_line(str(error.orig), 300)}"
        raise (SetupError if _WILL_NOT_PASS.search(reason) else Unavailable)(reason) from None
    driver = _driver(connection)
    driver.adapters.register_dumper(str, _TextDumper)
    driver.adapters.register_loader("numeric", IntLoader)  # the only ones are sums of counts
    if (connection.dialect.server_version_info or ()) < _OLDEST_SERVER or driver.info.encoding != "utf-8":
        connection.close()
        raise SetupError("Switchboard needs PostgreSQL 14 or newer, and a database in UTF-8.")
    return connection


def take_lock(connection: Connection) -> bool:
    return bool(connection.exec_driver_sql(f"SELECT pg_try_advisory_lock({_LOCK})").scalar())


class Postgres(Backend):
    def __init__(self, url: str, sqlite_file: Path, role: Role) -> None:
        self._url, self._file, self._role = url, sqlite_file, role
        self._heard_at = (0.0, 0.0)
        self.heartbeat = None if role == "visitor" else LEASE / 6

    @property
    def is_held(self) -> bool:
        """By two clocks: one stops while the machine sleeps, and the other can be set back."""
        ages = (time.monotonic() - self._heard_at[0], time.time() - self._heard_at[1])
        return not self.is_lost and max(ages) < LEASE

    def connect(self) -> None:
        try:
            if not hasattr(self, "connection") or self.connection.invalidated:
                self.connection = connect_to_server(self._url)
                self._set(tcp_user_timeout=_SILENCE, **{f"tcp_{key}": each for key, each in _PROBES.items()})
            self._take_over()
        except Unavailable as reason:
            if self._role in ("visitor", "script"):
                raise SetupError(str(reason)) from None
            raise
        except DBAPIError as error:
            kind = Unavailable if error.connection_invalidated else SetupError
            raise kind(f"PostgreSQL failed: {one_line(str(error.orig), 300)}") from None
        event.listen(self.connection, "after_cursor_execute", self._count_change)
        self.transact([lambda db: db.exec_driver_sql("SELECT 1")])

    def transact(self, works: Sequence[Callable[[Connection], Any]]) -> list[Any]:
        if self.is_lost:  # SQLAlchemy would connect again, without the lock
            raise Unavailable
        began = (time.monotonic(), time.time())
        try:
            with self.connection.begin():
                results = [work(self.connection) for work in works]
                is_heard = _driver(self.connection).info.transaction_status  # else nothing was sent
        finally:
            self.is_lost = self.connection.invalidated
        self._heard_at = began if is_heard else self._heard_at
        return results

    def is_passing(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlstate", "") == _DISK_FULL

    def _take_over(self) -> None:
        db = self.connection
        refuse_newer(revision := revision_of(db))  # now, and not when a standby is needed
        is_alone = (self._role == "visitor" and revision == REVISION) or take_lock(db)
        db.commit()
        if not is_alone and self._role in _REFUSALS:
            raise SetupError(_REFUSALS[self._role])
        if not is_alone:
            raise Unavailable(STANDING_BY if self._role == "standby" else "The database's lock is taken.")
        if revision is None and self._file.exists():
            raise SetupError(
                f"PostgreSQL is empty, and {self._file} is not. "
                "Run `switchboard database move`, or delete that file."
            )
        if self._role == "standby":
            time.sleep(LEASE)
        migrate(db, self._file)
        if self._role == "visitor":
            db.exec_driver_sql("SELECT pg_advisory_unlock_all()")
        elif self._role == "standby":
            self._set(idle_session_timeout=_SILENCE, idle_in_transaction_session_timeout=_SILENCE)
        db.commit()

    def _set(self, **limits: int) -> None:
        for name, limit in limits.items():
            self.connection.exec_driver_sql(f"SET {name} = {limit}")

    def _count_change(self, _db: Any, cursor: Any, statement: str, *_more: Any) -> None:
        self.changes += cursor.rowcount > 0 and not statement.startswith("SELECT")
