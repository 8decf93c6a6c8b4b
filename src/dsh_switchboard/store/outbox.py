"""Parts that wait to be sent, and the bubbles that wait to be closed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, bindparam, func, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.records import Bubble, Parcel
from dsh_switchboard.store.database import insert
from dsh_switchboard.store.schema import bubbles, outbox, outbox_files

_PART = TypeAdapter(Part)
_INSERT = outbox.insert()
_UPDATE = outbox.update().where(outbox.c.id == bindparam("parcel"))
_DELETE = outbox.delete().where(outbox.c.id == bindparam("parcel"))


def add(db: Connection, parcels: Sequence[Parcel]) -> None:
    for parcel in parcels:
        row = {
            "address": parcel.address.key,
            "part": _PART.dump_python(parcel.part, mode="json", exclude_defaults=True),
            "opens": parcel.opens,
            "closes": parcel.closes,
            "tried_at": parcel.queued_at if parcel.is_next else 0,
            "queued_at": parcel.queued_at,
        }
        parcel.id = insert(db, _INSERT, row)


def add_file(db: Connection, part: Part, content: bytes) -> None:
    db.execute(outbox_files.insert(), {"key": part.key, "content": content})


def file_of(db: Connection, part: Part) -> bytes:
    content: bytes = db.execute(
        select(outbox_files.c.content).where(outbox_files.c.key == part.key)
    ).scalar_one()
    return content


def set_tried_at(db: Connection, parcel: Parcel, tried_at: float) -> None:
    db.execute(_UPDATE, {"parcel": parcel.id, "tried_at": tried_at})


def swap(db: Connection, old: Parcel, new: Sequence[Parcel]) -> None:
    add(db, new)
    db.execute(_DELETE, {"parcel": old.id})


def finish(db: Connection, parcel: Parcel, opened: Bubble | None = None, failure: str = "") -> None:
    """A part that failed is kept, with the reason, and can be tried again."""
    if failure:
        db.execute(_UPDATE, {"parcel": parcel.id, "failure": failure})
    else:
        db.execute(_DELETE, {"parcel": parcel.id})
    if parcel.part.file_name and not failure:
        db.execute(outbox_files.delete().where(outbox_files.c.key == parcel.part.key))
    if parcel.closes:
        db.execute(bubbles.delete().where(bubbles.c.key == parcel.closes))
    if opened:
        save_bubble(db, opened)


def save_bubble(db: Connection, bubble: Bubble) -> None:
    row = {"key": bubble.key, "address": bubble.address.key, "ref": bubble.ref, "epitaph": bubble.epitaph}
    db.execute(bubbles.delete().where(bubbles.c.key == bubble.key))
    db.execute(bubbles.insert(), row)


def count(db: Connection) -> tuple[int, int]:
    """How many parts wait, and how many were given up."""
    total, failed = db.execute(select(func.count(), func.count(outbox.c.failure)).select_from(outbox)).one()
    return total - failed, failed


def recover(db: Connection) -> tuple[list[Parcel], list[Bubble]]:
    """What the last run left. A prompt that it never sent is dropped, since its turn is gone."""
    db.execute(outbox.delete().where(outbox.c.failure.is_(None), outbox.c.opens != ""))
    rows = db.execute(select(bubbles))
    return unsent(db), [Bubble(Address.parse(row.address), row.epitaph, row.key, row.ref) for row in rows]


def unsent(db: Connection) -> list[Parcel]:
    waiting = select(outbox).where(outbox.c.failure.is_(None))
    return [_parcel(row) for row in db.execute(waiting.order_by(outbox.c.queued_at, outbox.c.id))]


def troubled(db: Connection, stuck_since: float, most: int) -> list[tuple[Parcel, str | None]]:
    """Those given up, with the reason, and those that have waited too long: the newest first."""
    query = select(outbox).where(outbox.c.failure.is_not(None) | (outbox.c.queued_at < stuck_since))
    return [(_parcel(row), row.failure) for row in db.execute(query.order_by(outbox.c.id.desc()).limit(most))]


def revive(db: Connection, parcel_id: int) -> Parcel | None:
    again = _UPDATE.where(outbox.c.failure.is_not(None))
    if not db.execute(again, {"parcel": parcel_id, "failure": None, "queued_at": time.time()}).rowcount:
        return None
    return _parcel(db.execute(select(outbox).where(outbox.c.id == parcel_id)).one())


def has(db: Connection, parcel_id: int) -> bool:
    return db.scalar(select(outbox.c.id).where(outbox.c.id == parcel_id)) is not None


def _parcel(row: Row[*tuple[Any, ...]]) -> Parcel:
    address, part = Address.parse(row.address), _PART.validate_python(row.part)
    return Parcel(
        address, part, row.queued_at, opens=row.opens, closes=row.closes, tried_at=row.tried_at, id=row.id
    )
