import asyncio
import sqlite3
import time
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dsh_switchboard.core import pairing
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Message, Quote
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.model.records import Entry
from dsh_switchboard.store import inbox, retention
from dsh_switchboard.store.database import open_database
from dsh_switchboard.store.schema import metadata
from dsh_switchboard.testing.waiting import until


@pytest.fixture(params=["sqlite", "postgres"])
async def database(tmp_path, request):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else ""
    async with open_database(tmp_path / "db", url) as opened:
        yield opened


def entry(message_id, text="🐋"):
    quote = Quote(Person("8", "Бо", is_bot=True), "said")
    return Entry(
        Message(message_id, Address("c", "group", "-1", "5"), Person("7"), text, 1.5, quote=quote), 1.5
    )


async def test_the_migrations_make_todays_schema(database):
    assert await database.run(lambda db: compare_metadata(MigrationContext.configure(db), metadata)) == []


async def test_an_entry_comes_back_whole_and_is_stored_once(database):
    assert [await database.run(inbox.add, entry("1")) for _ in range(2)] == [True, False]
    (stored,) = await database.run(inbox.pending, commands=False)
    assert stored.message == entry("1").message


async def test_work_that_fails_takes_none_of_its_neighbours_with_it(database):
    def failing(db):
        inbox.add(db, entry("bad"))
        raise ZeroDivisionError

    works = [database.run(inbox.add, entry("1")), database.run(failing), database.run(inbox.add, entry("2"))]
    assert [type(done) for done in await asyncio.gather(*works, return_exceptions=True)] == [
        bool,
        ZeroDivisionError,
        bool,
    ]
    assert [stored.message.id for stored in await database.run(inbox.pending, commands=False)] == ["1", "2"]


async def test_any_text_is_stored(database):
    await database.run(inbox.add, entry("1", "a\0b \\u0000 %s ' 🐋"))
    (stored,) = await database.run(inbox.pending, commands=False)
    assert stored.message.text.replace("\0", "\ufffd") == "a\ufffdb \\u0000 %s ' 🐋"


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
async def test_a_full_disk_holds_a_write_until_there_is_room(database, caplog):
    room = [1]

    def store(db):
        db.exec_driver_sql(f"PRAGMA max_page_count = {room[0]}")
        return inbox.add(db, entry("big", "x" * 100_000))

    stored = database.run(store)
    await until(lambda: "disk is full" in caplog.text)
    assert not stored.done()
    room[0] = 10_000
    assert await stored


async def test_old_finished_messages_are_forgotten_and_pending_ones_never(database):
    finished, waiting = entry("finished"), entry("waiting")
    await database.run(
        lambda db: (inbox.add(db, finished), inbox.add(db, waiting), inbox.finish(db, [finished]))
    )
    await database.run(retention.sweep, time.time() + retention.MESSAGES_KEPT - 60, 30)
    assert not await database.run(inbox.add, entry("finished"))
    await database.run(retention.sweep, time.time() + retention.MESSAGES_KEPT + 60, 30)
    assert [await database.run(inbox.add, entry(name)) for name in ("finished", "waiting")] == [True, False]


async def test_a_code_works_on_its_own_channel_for_fifteen_minutes(database, monkeypatch):
    codes, now = [await pairing.issue_code(database, "a", Role.OPERATOR) for _ in range(2)], time.time()
    assert await pairing.spend_code(database, "b", codes[0]) is None
    monkeypatch.setattr(time, "time", lambda: now + 14 * 60)
    assert (
        await pairing.spend_code(database, "a", codes[0].replace("0", "o").replace("-", " ")) is Role.OPERATOR
    )
    monkeypatch.setattr(time, "time", lambda: now + 15 * 60 + 1)
    assert await pairing.spend_code(database, "a", codes[1]) is None


async def test_a_newer_or_damaged_database_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as db:
        db.executescript(
            "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('9999')"
        )
    (tmp_path / "damaged").write_bytes(b"not a database" * 100)
    for name, said in (("newer", "newer Switchboard"), ("damaged", "cannot be opened")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(SetupError, match=said):
            async with open_database(tmp_path / name):
                pass
        assert (tmp_path / name).read_bytes() == before
