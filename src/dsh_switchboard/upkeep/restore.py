"""Put a backup into a home, which need not be where it was made."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from pydantic import ValidationError

from dsh_switchboard.config.home import Home
from dsh_switchboard.config.lock import is_running, sole_instance
from dsh_switchboard.harness.relocation import relocate_sessions
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.database import open_database
from dsh_switchboard.store.migrations import revision_of
from dsh_switchboard.store.relocation import relocate_paths
from dsh_switchboard.store.schema import REVISION
from dsh_switchboard.store.sqlite_file import look_into
from dsh_switchboard.upkeep.archive import Damaged, unpack
from dsh_switchboard.upkeep.backup import BACKUPS, MANIFEST, MANIFEST_NAME, OF_THIS_MACHINE, Manifest, stamp


@dataclass(frozen=True, slots=True)
class Restored:
    manifest: Manifest
    set_aside: Path | None
    """Where what was in the home is now."""
    new_folders: list[str]
    """Sessions work in these, which were not on this machine."""


async def restore(home: Home, archive: Path, *, replace: bool) -> Restored:
    """The backup is unpacked and made ready beside what is there. Only then do the two change places."""
    if is_running(home):
        raise SetupError("Switchboard is running. Stop it first: Ctrl-C, or `switchboard service stop`.")
    if _contents(home.path) and not replace:
        raise SetupError(
            f"{home.path} is in use, and was left alone. "
            f"With --replace, what it holds is moved to {home.path / BACKUPS} first."
        )
    with sole_instance(home):
        try:
            (home.path / BACKUPS).mkdir(mode=0o700, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=home.path / BACKUPS) as scratch:
                staged = Home(Path(scratch))
                manifest = _unpack(archive, staged)
                move = _Move(manifest, home)
                relocate_sessions(staged.harness, move)
                folders = await _restore_database(staged, manifest, move)
                set_aside = _change_places(home, staged)
        except OSError as error:
            raise SetupError(f"Nothing was restored: {error}") from None
    return Restored(manifest, set_aside, _make_missing(folders))


def _unpack(archive: Path, staged: Home) -> Manifest:
    try:
        unpack(archive, staged.path)
        manifest = MANIFEST.validate_json((staged.path / MANIFEST_NAME).read_bytes())
    except Damaged as error:
        raise SetupError(f"{archive} is damaged, or is no backup ({error}). Nothing was restored.") from None
    except (FileNotFoundError, ValidationError):
        raise SetupError(f"{archive} is not a backup of Switchboard. Nothing was restored.") from None
    (staged.path / MANIFEST_NAME).unlink()
    return manifest


async def _restore_database(staged: Home, manifest: Manifest, move: _Move) -> list[str]:
    """Returns the folders that current sessions work in."""
    if not staged.database.exists():
        return []
    with look_into(staged.database) as db:
        if (revision_of(db) or "") > REVISION:
            raise SetupError(f"This backup needs Switchboard {manifest.version}. Nothing was restored.")
    async with open_database(staged.database) as database:
        return await database.run(relocate_paths, move)


@dataclass(frozen=True, slots=True)
class _Move:
    """Where a path is now: in the home, or, if it is not here as it was, under this user's folder."""

    manifest: Manifest
    home: Home

    def __call__(self, path: str) -> str:
        old = (PurePosixPath if self.manifest.home.startswith("/") else PureWindowsPath)(path)
        if old.is_relative_to(self.manifest.home):
            return str(self.home.path.joinpath(*old.relative_to(self.manifest.home).parts))
        if old.is_relative_to(self.manifest.user_folder) and not _is_here(path):
            return str(Path.home().joinpath(*old.relative_to(self.manifest.user_folder).parts))
        return path


def _change_places(home: Home, staged: Home) -> Path | None:
    moves = [(path, home.path) for path in _contents(staged.path)]
    aside = None
    if there := _contents(home.path):
        aside = Path(tempfile.mkdtemp(prefix=f"replaced-{stamp()}-", dir=home.path / BACKUPS))
        moves[:0] = [(path, aside) for path in there]
    with ExitStack() as undo:
        for path, folder in moves:
            undo.callback(path.rename(folder / path.name).rename, path)
        undo.pop_all()
    return aside


def _contents(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.name not in (*OF_THIS_MACHINE, "lost+found")]


def _make_missing(folders: list[str]) -> list[str]:
    """The Harness refuses a turn in a folder that is gone."""
    missing = [folder for folder in folders if not _is_here(folder)]
    for folder in filter(Path.is_absolute, map(Path, missing)):
        with suppress(OSError):
            folder.mkdir(parents=True)
    return missing


def _is_here(path: str) -> bool:
    with suppress(OSError):  # another user's
        return Path(path).exists()
    return False
