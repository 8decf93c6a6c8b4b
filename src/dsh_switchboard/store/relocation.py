"""Every absolute path that the database holds, for a home that has moved."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, select

from dsh_switchboard.store.schema import inbox, lines, preferences, sessions, tasks

_PATH_KEYS = ("path", "picture_path", "folder", "workspace")


def relocate_paths(db: Connection, move: Callable[[str], str]) -> list[str]:
    """Returns the folders that current sessions work in."""
    for column in (sessions.c.folder, tasks.c.workspace):
        for path in db.scalars(select(column).distinct()).all():
            if move(path) != path:
                db.execute(column.table.update().where(column == path).values({column: move(path)}))
    for key, column in ((inbox.c.id, inbox.c.message), (preferences.c.address, preferences.c.settings)):
        for row, stored in db.execute(select(key, column)).all():
            if (moved := _moved(stored, move)) != stored:
                db.execute(column.table.update().where(key == row).values({column: moved}))
    for row, message, quote in db.execute(
        select(lines.c.id, lines.c.message, lines.c.quote).where(lines.c.has_files)
    ).all():
        db.execute(
            lines.update().where(lines.c.id == row),
            {"message": _moved(message, move), "quote": _moved(quote, move)},
        )
    return list(db.scalars(select(sessions.c.folder).where(sessions.c.is_current).distinct()))


def _moved(value: Any, move: Callable[[str], str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _moved(item, move, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, move) for item in value]
    return move(value) if key in _PATH_KEYS and isinstance(value, str) else value
