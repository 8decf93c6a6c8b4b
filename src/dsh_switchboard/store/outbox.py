"""Parts that wait to be sent, and the bubbles that wait to be closed."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.records import Bubble, Parcel
from dsh_switchboard.store.schema import bubbles, outbox

_PART = TypeAdapter(Part)
_INSERT = outbox.insert().returning(outbox.c.id)
_UPDATE = outbox.update().where(outbox.c.id == bindparam("parcel"))
_DELETE = outbox.delete().where(outbox.c.id == bindparam("parcel"))


def add(db: Connection, parcels: Sequence[Parcel]) -> None:
    for parcel in parcels:
        row = {
            "address": parcel.address.key,
            "part": _PART.dump_python(parcel.part, mode="json", exclude_defaults=True),
            "opens": parcel.opens,
            "closes": parcel.closes,
            "maybe_sent": False,
            "queued_at": parcel.queued_at,
        }
        parcel.id = db.execute(_INSERT, row).scalar_one()


def set_maybe_sent(db: Connection, parcel: Parcel, maybe_sent: bool) -> None:
    db.execute(_UPDATE, {"parcel": parcel.id, "maybe_sent": maybe_sent})


def finish(db: Connection, parcel: Parcel, opened: Bubble | None = None, failure: str = "") -> None:
    """A part that failed is kept, with the reason."""
    if failure:
        db.execute(_UPDATE, {"parcel": parcel.id, "failure": failure})
    else:
        db.execute(_DELETE, {"parcel": parcel.id})
    if parcel.closes:
        db.execute(bubbles.delete().where(bubbles.c.key == parcel.closes))
    if opened:
        add_bubble(db, opened)


def add_bubble(db: Connection, bubble: Bubble) -> None:
    row = {"key": bubble.key, "address": bubble.address.key, "ref": bubble.ref, "epitaph": bubble.epitaph}
    db.execute(bubbles.insert(), row)


def recover(db: Connection) -> tuple[list[Parcel], list[Bubble]]:
    """What the last run left. A prompt that it never sent is dropped, since its turn is gone."""
    unsent = outbox.c.failure.is_(None)
    db.execute(outbox.delete().where(unsent, outbox.c.opens != ""))
    parcels = [
        Parcel(
            Address.parse(row.address),
            _PART.validate_python(row.part),
            row.queued_at,
            closes=row.closes,
            maybe_sent=row.maybe_sent,
            id=row.id,
        )
        for row in db.execute(select(outbox).where(unsent).order_by(outbox.c.id))
    ]
    rows = db.execute(select(bubbles))
    return parcels, [Bubble(Address.parse(row.address), row.epitaph, row.key, row.ref) for row in rows]
