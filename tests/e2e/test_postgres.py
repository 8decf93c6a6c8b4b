"""One gateway's way to PostgreSQL, and what it refuses there."""

import shutil

from tests.support.gateway import Gateway
from tests.support.postgres import PASSWORD, query


async def test_a_home_moves_to_postgresql_and_its_backup_to_another(own, postgres, tmp_path_factory):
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
    assert "✓ Database" in (await own.run("doctor")).stdout

    rival = Gateway(tmp_path_factory.mktemp("rival"), own.model, own.telegram)
    rival.configure(database=own.config["database"])
    assert "standby = true" in (await rival.run("run")).stderr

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


async def test_a_database_that_cannot_be_used_is_refused_with_the_reason(own, postgres):
    url = postgres.new_database()
    query(url, "CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    wrong = url.replace(PASSWORD, "a-wrong-password")
    for database, said in (
        (url, "newer Switchboard"),
        (wrong, "authentication failed"),
        (url + "x", "not exist"),
    ):
        own.configure(database=database)
        refused = await own.run("run")
        assert refused.returncode == 1 and said in refused.stderr and "password@" not in refused.stderr
    assert query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("alembic_version",)]
