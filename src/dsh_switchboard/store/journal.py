"""Why the agent woke in a chat, which tools it called, and what it had to tell the owner."""

from __future__ import annotations

from dataclasses import asdict

from sqlalchemy import Connection, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.talk import Jotting
from dsh_switchboard.store.schema import journal

_KEPT = 200  # of each kind, for each conversation


def add(db: Connection, address: Address, *jottings: Jotting) -> None:
    """Of one kind."""
    db.execute(journal.insert(), [asdict(jotting) | {"address": address.key} for jotting in jottings])
    here = (journal.c.address == address.key, journal.c.kind == jottings[0].kind)
    first_too_old = select(journal.c.id).where(*here).order_by(journal.c.id.desc()).offset(_KEPT).limit(1)
    db.execute(journal.delete().where(*here, journal.c.id <= first_too_old.scalar_subquery()))


def latest(db: Connection, address: Address | None, most: int, *kinds: str) -> list[tuple[Address, Jotting]]:
    query = select(journal).where(journal.c.kind.in_(kinds)).order_by(journal.c.id.desc()).limit(most)
    rows = db.execute(query.where(journal.c.address == address.key) if address else query)
    return [(Address.parse(row.address), Jotting(row.at, row.kind, row.title, row.text)) for row in rows]
