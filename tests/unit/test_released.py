"""What a release stored opens whole, and can move to PostgreSQL and back."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dsh_switchboard.store import inbox, outbox, sessions
from dsh_switchboard.store.database import open_database
from dsh_switchboard.store.postgres import connect_to_server
from dsh_switchboard.store.sqlite import connect_to_file
from dsh_switchboard.store.transfer import copy_tables, dump_to_file


def cells(path):
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            (table, column): sorted(db.execute(f'SELECT "{column}" FROM {table}'), key=repr)
            for (table,) in tables
            for _, column, *_ in db.execute(f"PRAGMA table_info({table})")
            if table not in ("alembic_version", "sqlite_sequence")
        }


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).parent.glob("released/*.sql")), ids=lambda path: path.stem
)
async def test_a_released_database_opens_whole_and_a_copy_is_kept(dump, backend, tmp_path, request):
    file, url = tmp_path / "db", ""
    with closing(sqlite3.connect(file)) as db:
        db.executescript(dump.read_text(encoding="utf-8"))
    before = cells(file)
    if backend == "postgres":
        url = request.getfixturevalue("postgres").new_database()
        with closing(connect_to_file(file)) as source, connect_to_server(url) as target:
            copy_tables(source, target)
            target.commit()
        file.unlink()

    async with open_database(file, url) as database:
        (waiting,) = await database.run(inbox.pending, commands=False)
        text, attached = await database.run(outbox.unsent)
        assert (waiting.message.text, text.part.text) == ("还没回答 🐋", "not yet sent")
        assert await database.run(outbox.file_of, attached.part) == b"\0\xff"
        assert [record.host for record in await database.run(sessions.all_of, None)] == ["default"] * 3
        if url:
            await database.run(dump_to_file, file)
    assert {key: value for key, value in cells(file).items() if key in before} == before
    assert cells(tmp_path / f"db.{dump.stem}.bak") == before
