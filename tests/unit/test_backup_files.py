"""What a backup holds, and what a restore refuses."""

import io
import sqlite3
import tarfile
from contextlib import closing

import pytest
import zstandard

from dsh_switchboard.config.home import Home
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store import migrations
from dsh_switchboard.store.database import open_database
from dsh_switchboard.store.schema import REVISION
from dsh_switchboard.upkeep.backup import back_up
from dsh_switchboard.upkeep.restore import restore


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    for name in ("config.toml", "stickers/鲸.png", "knowledge/logs/a.md", "logs/switchboard.log", "models/x"):
        (home.path / name).parent.mkdir(parents=True, exist_ok=True)
        (home.path / name).write_text("# first")
    return home


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


async def test_unknown_folders_are_kept_and_a_link_that_leads_out_is_followed(home, tmp_path):
    (outside := tmp_path / "dotfiles").mkdir()
    (outside / "whale.md").write_text("a persona")
    (outside / "loop").symlink_to(outside)
    home.personas.symlink_to(outside)
    (home.path / "favourite.png").symlink_to("stickers/鲸.png")
    await restore(other := Home(tmp_path / "other"), back_up(home, None), replace=False)
    kept = {"config.toml", "stickers/鲸.png", "favourite.png", "knowledge/logs/a.md", "personas/whale.md"}
    assert files_in(other.path) - {"gateway.lock"} == kept
    assert (other.path / "favourite.png").is_symlink() and not other.personas.is_symlink()


async def test_nothing_is_overwritten_unasked_or_destroyed_when_asked(home):
    archive = back_up(home, None)
    home.config.write_text("# second")
    with pytest.raises(SetupError, match="left alone"):
        back_up(home, archive)
    with pytest.raises(SetupError, match="--replace"):
        await restore(home, archive, replace=False)
    done = await restore(home, archive, replace=True)
    assert home.config.read_text() == "# first" and (done.set_aside / "config.toml").read_text() == "# second"


def escaping():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("../../../escaped"))
    return zstandard.compress(packed.getvalue())


@pytest.mark.parametrize(
    "spoil",
    [lambda b: b[:-2], lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b"text", lambda b: escaping()],
)
async def test_a_damaged_backup_changes_nothing(home, tmp_path, spoil):
    archive = back_up(home, tmp_path)
    archive.write_bytes(spoil(archive.read_bytes()))
    before = files_in(tmp_path)
    with pytest.raises(SetupError, match="Nothing was restored"):
        await restore(home, archive, replace=True)
    assert files_in(tmp_path) - {"home/gateway.lock"} == before


def database_at(path, revision):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            f"CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('{revision}')"
        )


async def test_a_backup_from_a_newer_release_is_refused(home, tmp_path):
    database_at(home.database, "9999")
    with pytest.raises(SetupError, match="needs Switchboard"):
        await restore(other := Home(tmp_path / "other"), back_up(home, None), replace=False)
    assert not other.config.exists()


async def test_a_migration_is_preceded_by_a_copy(home, monkeypatch):
    async with open_database(home.database):
        assert not list(home.path.glob("*.bak"))

    def upgrade(settings, _revision):
        settings.attributes["connection"].exec_driver_sql("DROP TABLE grants")

    monkeypatch.setattr(migrations, "REVISION", "9999")
    monkeypatch.setattr("alembic.command.upgrade", upgrade)
    async with open_database(home.database):
        pass
    for name, has_table in ((f"switchboard.db.{REVISION}.bak", True), ("switchboard.db", False)):
        with closing(sqlite3.connect(home.path / name)) as db:
            assert bool(db.execute("PRAGMA table_info(grants)").fetchall()) == has_table
