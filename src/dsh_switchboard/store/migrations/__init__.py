"""Bring a database up to today's schema."""

from __future__ import annotations

import logging
import sqlite3
from pathlib import Path

import sqlalchemy
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.schema import REVISION

log = logging.getLogger(__name__)


def revision_of(connection: Connection) -> str | None:
    """None for an empty database."""
    if not sqlalchemy.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def refuse_newer(revision: str | None, name: str = "The database") -> None:
    if revision and revision > REVISION:
        raise SetupError(
            f"{name} was written by a newer Switchboard and was left untouched. Upgrade to open it."
        )


def migrate(connection: Connection, path: Path) -> None:
    """`path` is the SQLite file, or where it would be."""
    revision, is_file = revision_of(connection), connection.dialect.name == "sqlite"
    if revision == REVISION:
        return
    name = str(path) if is_file else "The database"
    refuse_newer(revision, name)
    if is_file:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver opens no transaction for schema changes
    if revision:
        _keep_copy(connection, path, path.with_name(f"{path.name}.{revision}.bak"), name)
    upgrade(connection, REVISION)
    connection.commit()


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command, config  # 10 MiB that an ordinary start does not need

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(settings, revision)


def _keep_copy(connection: Connection, path: Path, copy: Path, name: str) -> None:
    """The way back to the earlier release."""
    from dsh_switchboard.store.sqlite_file import copy_database
    from dsh_switchboard.store.transfer import dump_to_file

    try:
        copy_database(path, copy) if connection.dialect.name == "sqlite" else dump_to_file(connection, copy)
    except (OSError, sqlite3.Error, DBAPIError) as error:
        raise SetupError(
            f"{name} was left as it is, because it could not be copied before its upgrade: {error}."
        ) from None
    log.info("Upgrading the database. A copy of it as it was is in %s.", copy)
