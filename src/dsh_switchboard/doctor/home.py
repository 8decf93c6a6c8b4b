"""Checks on the home: its config, who can read it, its disk and its database."""

from __future__ import annotations

import asyncio
import os
import shutil
import stat
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.home import LEAST_ROOM, Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.doctor.exam import Exam
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.model.problem import Problem, SetupError
from dsh_switchboard.store import outbox
from dsh_switchboard.store.backend import Unavailable
from dsh_switchboard.store.migrations import revision_of
from dsh_switchboard.store.schema import REVISION
from dsh_switchboard.store.sqlite_file import damage_in, look_into

_LOW = 1 << 30
_SECRET_FILES = (".env", "*.token", "console.key", "switchboard.db")


async def config(exam: Exam) -> AsyncIterator[Finding]:
    """Read afresh, since a running gateway's file may have been edited."""
    try:
        await asyncio.to_thread(load_config, exam.config.home, settings_model)
    except SetupError as error:
        yield broken_config(exam.config.home, error, exam.say)
    else:
        yield Finding(exam.say("doctor.config", path=exam.config.home.config))


def broken_config(home: Home, error: SetupError, say: Texts) -> Finding:
    return Finding(say("doctor.config", path=home.config), Problem("CONFIG_INVALID", str(error)))


async def permissions(exam: Exam) -> AsyncIterator[Finding]:
    home, summary = exam.config.home.path, exam.say("doctor.permissions")
    if not os.access(place := _nearest(home), os.W_OK | os.X_OK) or not place.is_dir():
        yield Finding(summary, Problem("HOME_UNUSABLE", str(place)))
    elif sys.platform == "win32":
        yield Finding(exam.say("doctor.windows_permissions"))
    else:
        secret = [path for pattern in _SECRET_FILES for path in home.glob(pattern)]
        if exam.config.secrets.mask(written := read_text(exam.config.home.config)) != written:
            secret.append(exam.config.home.config)
        exposed = [path for path in (home, *secret) if path.exists() and path.stat().st_mode & 0o077]
        detail = ", ".join(f"{path} ({stat.S_IMODE(path.stat().st_mode):o})" for path in exposed)
        # A private home shields all that is in it, and each start makes it private.
        can_be_read = home in exposed and len(exposed) > 1
        yield Finding(summary, Problem("HOME_EXPOSED", detail) if exposed else None, not can_be_read)


async def disk(exam: Exam) -> AsyncIterator[Finding]:
    folders = map(_nearest, (exam.config.files_folder, exam.config.home.path))
    for folder in {folder.stat().st_dev: folder for folder in folders}.values():
        free = (await asyncio.to_thread(shutil.disk_usage, folder)).free
        is_full = free < LEAST_ROOM
        problem = Problem("DISK_FULL" if is_full else "DISK_LOW", str(folder)) if free < _LOW else None
        yield Finding(exam.say("doctor.disk", free=f"{free / 2**30:.1f}"), problem, not is_full)


async def database(exam: Exam) -> AsyncIterator[Finding]:
    if url := exam.config.database_url:
        yield await asyncio.to_thread(_postgres_database, url, exam.say)
    else:
        yield await asyncio.to_thread(_sqlite_database, exam.config.home.database, exam.say)


def _postgres_database(url: str, say: Texts) -> Finding:
    try:
        from dsh_switchboard.store.postgres import connect_to_server

        with connect_to_server(url) as db:
            return _contents(db, say)
    except (Unavailable, SetupError, DatabaseError) as error:
        return Finding(say("doctor.database"), Problem("DATABASE_AWAY", str(error)))


def _contents(db: Connection, say: Texts) -> Finding:
    revision = revision_of(db) or ""
    if revision > REVISION:
        return Finding(say("doctor.database"), Problem("DATABASE_NEWER", f"{revision} > {REVISION}"))
    if revision < REVISION:
        return Finding(say("doctor.database_to_come"))
    unsent, given_up = outbox.count(db)
    return Finding(say("doctor.outbox", unsent=unsent, failed=given_up))


def _sqlite_database(path: Path, say: Texts) -> Finding:
    if not path.exists():
        return Finding(say("doctor.database_to_come"))
    try:
        with look_into(path) as db:
            if not (damage := damage_in(db)):
                return _contents(db, say)
    except DatabaseError as error:
        damage = str(error.orig)
    return Finding(say("doctor.database"), Problem("DATABASE_DAMAGED", f"{path}: {damage}"))


def _nearest(path: Path) -> Path:
    """Itself, or the folder in which it would be made."""
    return next(place for place in (path, *path.parents) if os.path.exists(place))  # noqa: PTH110 (it never raises)
