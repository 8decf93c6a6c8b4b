"""Which Harness sessions are ours, and who started what in them."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.store.schema import causes, in_chat, sessions

_MOST_LISTED = 1_000
_UPDATE = sessions.update().where(sessions.c.id == bindparam("session"))


def make_current(db: Connection, session: SessionRecord) -> None:
    retire(db, session.address)
    row = {**asdict(session), "address": session.address.key, "is_current": True}
    db.execute(sessions.delete().where(sessions.c.id == session.id))
    db.execute(sessions.insert(), row)


def retire(db: Connection, address: Address) -> None:
    db.execute(sessions.update().where(sessions.c.address == address.key).values(is_current=False))


def set_settled(db: Connection, session_id: str, turn: int, at: float) -> None:
    db.execute(_UPDATE, {"session": session_id, "settled_turn": turn, "used_at": at})


def instruct(db: Connection, session: SessionRecord) -> None:
    db.execute(_UPDATE, {"session": session.id, "instructions": session.instructions})


def get(db: Connection, session_id: str) -> SessionRecord | None:
    row = db.execute(select(sessions).where(sessions.c.id == session_id)).first()
    return None if row is None else _record(row)


def current(db: Connection, address: Address) -> SessionRecord | None:
    row = db.execute(select(sessions).where(sessions.c.address == address.key, sessions.c.is_current)).first()
    return None if row is None else _record(row)


def all_of(db: Connection, address: Address | None) -> list[SessionRecord]:
    """A conversation's, or everyone's: the last used first."""
    newest = select(sessions).order_by(sessions.c.used_at.desc()).limit(_MOST_LISTED)
    return [
        _record(row)
        for row in db.execute(newest.where(sessions.c.address == address.key) if address else newest)
    ]


def among(db: Connection, ids: Collection[str]) -> list[SessionRecord]:
    return [_record(row) for row in db.execute(select(sessions).where(sessions.c.id.in_(ids)))]


def in_chats(db: Connection, chats: Collection[Address]) -> list[SessionRecord]:
    return [
        _record(row) for chat in chats for row in db.execute(select(sessions).where(in_chat(sessions, chat)))
    ]


def restricted_before(db: Connection, moment: float) -> list[SessionRecord]:
    query = select(sessions).where(sessions.c.restricted, sessions.c.begun_at < moment).limit(_MOST_LISTED)
    return [_record(row) for row in db.execute(query)]


def remove(db: Connection, ids: Collection[str]) -> None:
    db.execute(sessions.delete().where(sessions.c.id.in_(ids)))
    db.execute(causes.delete().where(causes.c.session_id.in_(ids)))


def unsettled_since(db: Connection, times: Mapping[str, float]) -> list[SessionRecord]:
    """Of the sessions named, those in which no turn was settled after the time given."""
    return [record for record in among(db, times) if record.used_at < times[record.id]]


def remember_causes(db: Connection, session_id: str, ids: Sequence[str], person: Person) -> None:
    db.execute(causes.delete().where(causes.c.session_id == session_id, causes.c.id.in_(ids)))
    row = {"session_id": session_id, "person": asdict(person), "used_at": time.time()}
    db.execute(causes.insert(), [{**row, "id": cause} for cause in set(ids)])


def hand_over_causes(db: Connection, session_id: str, person: Person) -> None:
    db.execute(causes.update().where(causes.c.session_id == session_id).values(person=asdict(person)))


def people_behind(db: Connection, session_id: str, ids: Sequence[str]) -> list[Person]:
    named = (causes.c.session_id == session_id, causes.c.id.in_(ids))
    db.execute(causes.update().where(*named).values(used_at=time.time()))
    return [Person(**person) for person in db.scalars(select(causes.c.person).where(*named))]


def _record(row: Row[*tuple[Any, ...]]) -> SessionRecord:
    address, creator = Address.parse(row.address), Person(**row.creator)
    return SessionRecord(
        row.id,
        address,
        row.restricted,
        row.folder,
        creator,
        row.preset,
        row.title,
        row.settled_turn,
        row.instructions,
        row.used_at,
        row.begun_at,
        row.host,
    )
