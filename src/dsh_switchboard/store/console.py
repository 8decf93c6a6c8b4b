"""What the console's own chats show."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.store.schema import console_messages as messages

KEPT = 200  # for each chat


@dataclass(frozen=True, slots=True)
class Shown:
    key: str
    part: Part
    is_mine: bool = False
    """The person wrote it."""
    files: tuple[tuple[str, str, bool], ...] = ()
    """The id of each on the shelf, its name, and whether it is a picture."""


_SHOWN = TypeAdapter(Shown)


def save(db: Connection, address: Address, shown: Shown) -> None:
    """One with the same key is replaced where it stands."""
    message = _SHOWN.dump_python(shown, mode="json", exclude_defaults=True)
    if not db.execute(messages.update().where(messages.c.key == shown.key).values(message=message)).rowcount:
        db.execute(messages.insert(), {"key": shown.key, "address": address.key, "message": message})
        here = messages.c.address == address.key
        newest = select(messages.c.id).where(here).order_by(messages.c.id.desc()).limit(KEPT)
        db.execute(messages.delete().where(here, messages.c.id.not_in(newest)))


def get(db: Connection, key: str) -> Shown | None:
    message = db.scalar(select(messages.c.message).where(messages.c.key == key))
    return None if message is None else _SHOWN.validate_python(message)


def all_in(db: Connection, address: Address) -> list[Shown]:
    query = select(messages.c.message).where(messages.c.address == address.key).order_by(messages.c.id)
    return [_SHOWN.validate_python(message) for message in db.scalars(query)]
