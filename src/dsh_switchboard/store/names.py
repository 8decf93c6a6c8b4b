"""The names of people and groups."""

from __future__ import annotations

import time

from sqlalchemy import Connection, select

from dsh_switchboard.store.schema import names


def load_all(db: Connection) -> dict[str, str]:
    return {row.address: row.name for row in db.execute(select(names).order_by(names.c.noted_at))}


def save(db: Connection, key: str, name: str) -> None:
    db.execute(names.delete().where(names.c.address == key))
    db.execute(names.insert(), {"address": key, "name": name, "noted_at": time.time()})
