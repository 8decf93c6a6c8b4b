"""Who approved or changed what."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from dsh_switchboard.store.schema import audit


@dataclass(frozen=True, slots=True)
class Deed:
    at: float
    actor: str
    """The key of their private chat."""
    action: str
    subject: str
    detail: str


def add(db: Connection, deed: Deed) -> None:
    db.execute(audit.insert(), asdict(deed))


def latest(db: Connection, most: int, skip: int = 0) -> list[Deed]:
    rows = db.execute(select(audit).order_by(audit.c.id.desc()).limit(most).offset(skip))
    return [Deed(*row[1:]) for row in rows]
