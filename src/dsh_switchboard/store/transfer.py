"""Copy a whole database from one kind to the other."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from sqlalchemy import JSON, Connection, MetaData, Table, inspect, select, text

from dsh_switchboard.store.migrations import revision_of, upgrade
from dsh_switchboard.store.sqlite import connect_to_file

_ROWS_AT_ONCE, _FILES_AT_ONCE = 2_000, 4


def copy_tables(source: Connection, target: Connection) -> int:
    """Into an empty database, which gets the source's revision. Returns the number of rows."""
    upgrade(target, revision_of(source) or "head")
    (shape := MetaData()).reflect(target)
    count = 0
    for table in (table for name, table in shape.tables.items() if name != "alembic_version"):
        for column in (column for column in table.columns if isinstance(column.type, JSON)):
            column.type = JSON(none_as_null=True)
        at_once = _FILES_AT_ONCE if "content" in table.c else _ROWS_AT_ONCE
        for rows in (
            source.execute(select(table).execution_options(yield_per=at_once)).mappings().partitions()
        ):
            target.execute(table.insert(), [dict(row) for row in rows])
            count += len(rows)
        if "id" in table.c and table.c.id.type.python_type is int:
            _continue_numbers(target, table, _last_number(source, table))
    return count


def dump_to_file(source: Connection, path: Path) -> None:
    """An SQLite file that appears only when it is complete."""
    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with closing(connect_to_file(partial)) as target:
            copy_tables(source, target)
            target.commit()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _last_number(db: Connection, table: Table) -> int:
    """Given out, that is: a cursor may stand past the rows that are left."""
    counter = (
        "SELECT seq FROM sqlite_sequence WHERE name = :name"
        if db.dialect.name == "sqlite"
        else "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    )
    highest = db.scalar(select(table.c.id).order_by(table.c.id.desc()).limit(1))
    counted = db.scalar(text(counter), {"name": table.name}) if _has_counters(db) else 0
    return max(counted or 0, highest or 0)


def _has_counters(db: Connection) -> bool:
    return db.dialect.name != "sqlite" or inspect(db).has_table("sqlite_sequence")


def _continue_numbers(db: Connection, table: Table, last: int) -> None:
    values = {"name": table.name, "last": last}
    if not _has_counters(db):
        return
    if db.dialect.name == "sqlite":
        db.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        db.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
    elif last:
        db.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), values)
