"""Move a home's SQLite database into the PostgreSQL one that config.toml names."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

import sqlalchemy
from sqlalchemy.exc import DBAPIError

from dsh_switchboard.config.load import Config
from dsh_switchboard.config.lock import sole_instance
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.backend import Unavailable
from dsh_switchboard.store.sqlite import Sqlite
from dsh_switchboard.store.transfer import copy_tables
from dsh_switchboard.upkeep.backup import stamp


def move_database(config: Config) -> tuple[int, Path]:
    """All or nothing. Returns the number of rows, and where the old file is now."""
    file = config.home.database
    if not config.database_url:
        raise SetupError(f'Set database = "postgresql://…" in {config.home.config} first.')
    if not file.exists():
        raise SetupError(f"There is nothing to move: {file} does not exist.")
    from dsh_switchboard.store.postgres import connect_to_server, take_lock

    with sole_instance(config.home):
        try:
            with closing(source := Sqlite(file)), closing(connect_to_server(config.database_url)) as target:
                if not take_lock(target) or sqlalchemy.inspect(target).get_table_names():
                    raise SetupError("That database is not empty, and was left alone. Create a new one.")
                source.connect()
                count = copy_tables(source.connection, target)
                target.commit()
        except (Unavailable, DBAPIError) as error:
            raise SetupError(f"Nothing was moved: {getattr(error, 'orig', error)}") from None
        return count, file.rename(file.with_name(f"{file.name}.moved-{stamp()}"))
