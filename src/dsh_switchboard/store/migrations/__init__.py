"""Bring a database up to today's schema."""

from __future__ import annotations

from pathlib import Path

import sqlalchemy
from sqlalchemy import Connection

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.schema import REVISION


def migrate(connection: Connection, path: Path) -> None:
    revision = None
    if sqlalchemy.inspect(connection).has_table("alembic_version"):
        revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision == REVISION:
        return
    if revision and revision > REVISION:
        raise SetupError(
            f"{path} was written by a newer Switchboard and was left untouched. Upgrade to open it."
        )

    from alembic import command, config  # 10 MiB that an ordinary start does not need

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver opens no transaction for schema changes
    command.upgrade(settings, REVISION)
    connection.commit()
