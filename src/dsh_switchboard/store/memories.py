"""What the agent chose to remember, each chat's apart."""

from __future__ import annotations

from dataclasses import asdict

from sqlalchemy import Connection, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.talk import Memory, MemoryKind
from dsh_switchboard.store.schema import has_id, memories

MOST: dict[MemoryKind, int] = {"topic": 20, "thought": 20, "impression": 200, "note": 400}
LIFETIMES: dict[MemoryKind, float] = {"topic": 86_400, "thought": 7_200}


def add(db: Connection, chat: Address, memory: Memory) -> None:
    """It replaces the same words, or an impression of the same person. Past the limit the oldest goes."""
    here = (memories.c.address == chat.chat.key, memories.c.kind == memory.kind)
    same = memories.c.about == memory.about if memory.kind == "impression" else memories.c.text == memory.text
    db.execute(memories.delete().where(*here, same))
    row = {name: value for name, value in asdict(memory).items() if name != "id"}
    db.execute(memories.insert(), row | {"address": chat.chat.key})
    newest = select(memories.c.id).where(*here).order_by(memories.c.id.desc()).limit(MOST[memory.kind])
    db.execute(memories.delete().where(*here, memories.c.id.not_in(newest)))


def of(db: Connection, chat: Address, now: float) -> list[Memory]:
    """The newest first."""
    rows = db.execute(
        select(memories).where(memories.c.address == chat.chat.key).order_by(memories.c.id.desc())
    )
    found = (Memory(row.kind, row.text, row.at, row.about, row.id) for row in rows)
    return [each for each in found if each.kind not in LIFETIMES or now - each.at < LIFETIMES[each.kind]]


def chats(db: Connection) -> list[Address]:
    return list(map(Address.parse, db.scalars(select(memories.c.address).distinct())))


def remove(db: Connection, chat: Address, memory_id: int | None) -> bool:
    """None for all."""
    which = () if memory_id is None else (has_id(memories, memory_id),)
    return bool(db.execute(memories.delete().where(memories.c.address == chat.chat.key, *which)).rowcount)
