"""A whole home in one file, taken while its gateway runs."""

from __future__ import annotations

import fnmatch
import os
import re
import sqlite3
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy.exc import DBAPIError

from dsh_switchboard import __version__
from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.backend import Unavailable
from dsh_switchboard.store.sqlite_file import copy_database
from dsh_switchboard.upkeep.archive import Packer, packing

BACKUPS, MANIFEST_NAME = "backups", "switchboard-backup.json"
OF_THIS_MACHINE = (BACKUPS, "logs", "models", "service", "gateway.lock", "gateway.json", "gateway.waiting")
"""They are neither backed up nor replaced by a restore."""
_LEFT_OUT = (
    *OF_THIS_MACHINE,
    "switchboard.db*",  # the database has a step of its own
    "harness/compile-cache",
    "harness/running",
    "harness/switchboard.patch.json",
    "harness/switchboard/endpoint.json",
    "harness/storages/session_projcache",
    "harness/sessions/*/session.lock",
)
_IS_LEFT_OUT = re.compile("|".join(map(fnmatch.translate, _LEFT_OUT)))


@dataclass(frozen=True, slots=True)
class Manifest:
    version: str
    made_at: float
    home: str
    user_folder: str


MANIFEST = TypeAdapter(Manifest)


def stamp() -> str:
    return time.strftime("%Y%m%d-%H%M%S")


def back_up(home: Home, target: Path | None) -> Path:
    """`target` is a new file, or a folder to put one in. Returns the file."""
    if not (home.config.exists() or home.database.exists()):
        raise SetupError(f"There is nothing to back up in {home.path}. Is SWITCHBOARD_HOME right?")
    target = _file_for(home, target)
    manifest = Manifest(__version__, time.time(), str(home.path), str(Path.home()))
    try:
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=target.parent) as scratch:
            unfinished = Path(scratch, "backup")
            unfinished.touch(mode=0o600)
            with unfinished.open("wb") as file:
                with packing(file) as packer:
                    packer.add_bytes(MANIFEST_NAME, MANIFEST.dump_json(manifest))
                    # The database first: files and transcripts only grow, so they hold all that it refers to.
                    _add_database(packer, home, Path(scratch))
                    packer.add_folder(home.path, lambda name: not _IS_LEFT_OUT.match(name))
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(target)
    except (OSError, sqlite3.Error, DBAPIError, Unavailable) as error:
        raise SetupError(f"No backup was made: {error}") from None
    return target


def _add_database(packer: Packer, home: Home, scratch: Path) -> None:
    copy = scratch / home.database.name
    if url := _database_url(home):
        from dsh_switchboard.store.postgres import connect_to_server
        from dsh_switchboard.store.transfer import dump_to_file

        with connect_to_server(url).execution_options(isolation_level="REPEATABLE READ") as source:
            dump_to_file(source, copy)
    elif home.database.exists():
        copy_database(home.database, copy)
    if copy.exists():
        packer.add_file(copy.name, copy)


def _database_url(home: Home) -> str:
    """A home whose config is broken is worth a backup too, as long as its database is there."""
    try:
        return load_config(home, settings_model).database_url
    except SetupError:
        if home.database.exists():
            return ""
        raise


def _file_for(home: Home, asked: Path | None) -> Path:
    if asked is None:
        (asked := home.path / BACKUPS).mkdir(mode=0o700, exist_ok=True)
    target = (asked / f"switchboard-{stamp()}.tar.zst" if asked.is_dir() else asked).resolve()
    if target.exists():
        raise SetupError(f"{target} exists, and was left alone. Name a new file.")
    if not target.parent.is_dir():
        raise SetupError(f"There is no folder {target.parent}.")
    if target.is_relative_to(home.path) and not target.is_relative_to(home.path / BACKUPS):
        raise SetupError(
            f"A backup cannot hold itself. Put it outside the home, or in {home.path / BACKUPS}."
        )
    return target
