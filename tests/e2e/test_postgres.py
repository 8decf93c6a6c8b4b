"""One gateway's way to PostgreSQL, and what it refuses there."""

import shutil

import pytest

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.database import open_database
from dsh_switchboard.store.postgres import connect_to_server, take_lock
from tests.support.old_bridges import qq_bridge
from tests.support.postgres import PASSWORD, query


async def test_a_home_moves_to_postgresql_and_its_backup_to_another(own, postgres):
    own.configure(database=None)
    await own.start()
    owner = own.owner()
    await owner.ask("remember 鲸鱼")
    await owner.ask("/lang zh", "")
    await own.settled()
    await own.stop()
    spent = (await own.run("spend")).stdout

    own.configure(database=postgres.new_database())
    assert "switchboard database move" in (await own.run("run")).stderr
    assert "Moved" in (await own.run("database", "move")).stdout
    assert "nothing to move" in (await own.run("database", "move")).stderr
    assert (await own.run("spend")).stdout == spent
    await own.start()
    await owner.ask("on PostgreSQL")
    assert "remember 鲸鱼" in str(own.requests("on PostgreSQL")[0].body)

    await own.settled()
    assert (await own.run("backup", str(file := own.folder / "backup.tar.zst"))).returncode == 0
    await own.stop()
    shutil.rmtree(own.home)
    assert "switchboard database move" in (await own.run("backup", "restore", str(file))).stdout
    own.configure(database=postgres.new_database())
    assert "Moved" in (await own.run("database", "move")).stdout
    await own.start()
    await owner.ask("restored")
    assert "on PostgreSQL" in str(own.requests("restored")[0].body)
    await owner.ask("/stop", "没有")
    assert PASSWORD not in own.output


async def test_an_import_puts_its_slang_there(own, postgres):
    own.configure(database=postgres.new_database())
    done = await own.run("import", str(qq_bridge(own.folder / "qq-bridge")), "--yes")
    assert done.returncode == 0 and PASSWORD not in done.stdout, done
    assert ("摸鱼",) in own.query("SELECT term FROM slang") and not (own.home / "switchboard.db").exists()


async def test_a_database_that_cannot_be_used_is_refused_with_the_reason(postgres, tmp_path):
    url, replica = postgres.new_database(), postgres.new_database()
    query(url, "CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    query(url, f"ALTER DATABASE {replica.rpartition('/')[2]} SET default_transaction_read_only = on")
    with connect_to_server(url) as active:
        assert take_lock(active)
        for database, role, said in (
            (url, "standby", "newer Switchboard"),
            (url.replace(PASSWORD, "a-wrong-password"), "gateway", "authentication failed"),
            (url + "x", "gateway", "not exist"),
            (replica, "script", "read-only"),
        ):
            with pytest.raises(SetupError, match=said) as refusal:
                async with open_database(tmp_path / "db", database, role):
                    pass
            assert "password@" not in str(refusal.value)
    assert query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("alembic_version",)]


async def test_a_rival_is_refused_and_a_returning_gateway_waits_out_its_dead_connection(postgres, tmp_path):
    with connect_to_server(url := postgres.new_database()) as dead:
        assert take_lock(dead)
        for role, said in (("gateway", "standby = true"), ("script", "where that one is")):
            with pytest.raises(SetupError, match=said):
                async with open_database(tmp_path / "db", url, role):
                    pass
        async with open_database(tmp_path / "db", url, "returning", lambda _reason: dead.close()) as database:
            assert dead.closed and database.backend.is_held
            assert (
                await database.run(lambda db: db.exec_driver_sql("SHOW tcp_keepalives_idle").scalar()) == "2"
            )
