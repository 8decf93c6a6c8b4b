"""Pictures that the agent may send: the owner's, and those that it kept in a chat, for that chat alone."""

from __future__ import annotations

import hashlib

from sqlalchemy import ColumnElement, Connection, func, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.talk import Sticker
from dsh_switchboard.store.database import insert
from dsh_switchboard.store.schema import has_id, stickers

MOST = 200  # for each chat, and of the owner's
_LISTED = select(stickers.c.id, stickers.c.address, stickers.c.note, stickers.c.uses)


def add(db: Connection, chat: Address | None, content: bytes, note: str, sender: str = "") -> int | None:
    """Its id, which is the old one if it is here already. None if there is no room."""
    key, digest = chat.chat.key if chat else "", hashlib.sha256(content).hexdigest()
    if known := db.scalar(
        select(stickers.c.id).where(stickers.c.address == key, stickers.c.digest == digest)
    ):
        return int(known)
    if (db.scalar(select(func.count()).where(stickers.c.address == key)) or 0) >= MOST:
        return None
    row = {"address": key, "digest": digest, "sender": sender, "note": note, "uses": 0, "content": content}
    return insert(db, stickers.insert(), row)


def usable_in(db: Connection, chat: Address) -> list[Sticker]:
    """The most used first."""
    query = _LISTED.where(_usable_in(chat)).order_by(stickers.c.uses.desc(), stickers.c.id.desc())
    return [Sticker(*row) for row in db.execute(query)]


def chats(db: Connection) -> list[Address]:
    return [Address.parse(key) for key in db.scalars(select(stickers.c.address).distinct()) if key]


def owned_by(db: Connection, chat: Address | None) -> list[Sticker]:
    query = _LISTED.where(stickers.c.address == (chat.chat.key if chat else "")).order_by(
        stickers.c.id.desc()
    )
    return [Sticker(*row) for row in db.execute(query)]


def content_of(db: Connection, sticker_id: int, chat: Address | None = None) -> bytes | None:
    """Given a chat, only of one that it may use."""
    query = select(stickers.c.content).where(has_id(stickers, sticker_id))
    content: bytes | None = db.scalar(query.where(_usable_in(chat)) if chat else query)
    return content


def count_use(db: Connection, sticker_id: int) -> None:
    db.execute(stickers.update().where(has_id(stickers, sticker_id)).values(uses=stickers.c.uses + 1))


def annotate(db: Connection, sticker_id: int, note: str, chat: Address | None = None) -> bool:
    """Given a chat, only its own: a note on the owner's would be read in every other."""
    own = (stickers.c.address == chat.chat.key,) if chat else ()
    return bool(
        db.execute(stickers.update().where(has_id(stickers, sticker_id), *own), {"note": note}).rowcount
    )


def remove(db: Connection, sticker_id: int) -> None:
    db.execute(stickers.delete().where(has_id(stickers, sticker_id)))


def _usable_in(chat: Address) -> ColumnElement[bool]:
    return stickers.c.address.in_(["", chat.chat.key])
