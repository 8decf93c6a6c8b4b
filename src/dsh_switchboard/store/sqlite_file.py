"""The SQLite database as a file: looked into, and copied, while a gateway may be writing to it."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy
from sqlalchemy import Connection


@contextmanager
def look_into(path: Path) -> Iterator[Connection]:
    """Even a read-only connection would make or rewrite the -wal and -shm files. This one does neither."""
    is_open = all(path.with_name(f"{path.name}-{part}").exists() for part in ("wal", "shm"))
    address = f"{path.as_uri()}?mode=ro&{'readonly_shm' if is_open else 'immutable'}=1"
    engine = sqlalchemy.create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(address, uri=True), poolclass=sqlalchemy.NullPool
    )
    with engine.connect() as connection:
        yield connection


def damage_in(db: Connection) -> str:
    """Empty if there is none."""
    verdict: str = db.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    return "" if verdict == "ok" else verdict


def copy_database(source: Path, target: Path) -> None:
    """One moment of it, in a single private file that appears only when it is complete."""
    partial = target.with_name(f"{target.name}.partial")
    try:
        partial.touch(mode=0o600)
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(partial)) as copy:
            original.backup(copy)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
