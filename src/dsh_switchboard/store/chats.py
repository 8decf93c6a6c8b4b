"""What was decided about people and chats, on top of config.toml."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, func, select

from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.store import schema
from dsh_switchboard.store.schema import channel_state, grants, knocks, moves, preferences, task_messages

_KNOCKS_KEPT = 200


def all_grants(db: Connection) -> dict[Address, Role]:
    rows = db.execute(select(grants).order_by(grants.c.granted_at))
    return {Address.parse(row.address): Role[row.role.upper()] for row in rows}


def grant(db: Connection, subject: Address, role: Role) -> None:
    db.execute(grants.delete().where(grants.c.address == subject.key))
    db.execute(grants.insert(), {"address": subject.key, "role": role.word, "granted_at": time.time()})
    db.execute(knocks.delete().where(knocks.c.address == subject.key))


def all_preferences(db: Connection) -> dict[Address, dict[str, Any]]:
    return {Address.parse(row.address): row.settings for row in db.execute(select(preferences))}


def prefer(db: Connection, address: Address, settings: Mapping[str, Any]) -> None:
    db.execute(preferences.delete().where(preferences.c.address == address.key))
    db.execute(preferences.insert(), {"address": address.key, "settings": dict(settings)})


def knock(db: Connection, subject: Address, name: str) -> None:
    db.execute(knocks.delete().where(knocks.c.address == subject.key))
    db.execute(knocks.insert(), {"address": subject.key, "name": name, "knocked_at": time.time()})
    newest = select(knocks.c.address).order_by(knocks.c.knocked_at.desc()).limit(_KNOCKS_KEPT)
    db.execute(knocks.delete().where(knocks.c.address.not_in(newest)))


def name_at_knock(db: Connection, subject: Address) -> str:
    return db.scalar(select(knocks.c.name).where(knocks.c.address == subject.key)) or ""


def recent_knocks(db: Connection, channel: str, most: int) -> list[tuple[Address, str]]:
    here = knocks.c.address.startswith(f"{channel}:", autoescape=True)
    rows = db.execute(select(knocks).where(here).order_by(knocks.c.knocked_at.desc()).limit(most))
    return [(Address.parse(row.address), row.name) for row in rows]


def state_of(db: Connection, channel: str) -> dict[str, Any]:
    return db.scalar(select(channel_state.c.state).where(channel_state.c.channel == channel)) or {}


def save_state(db: Connection, channel: str, state: Mapping[str, Any]) -> None:
    db.execute(channel_state.delete().where(channel_state.c.channel == channel))
    db.execute(channel_state.insert(), {"channel": channel, "state": dict(state)})


def note_task_message(db: Connection, task: Address, ref: str) -> None:
    if task_of_message(db, task, ref) is None:
        row = {"chat": task.chat.key, "ref": ref, "topic": task.topic, "noted_at": time.time()}
        db.execute(task_messages.insert(), row)


def task_of_message(db: Connection, chat: Address, ref: str) -> Address | None:
    named = (task_messages.c.chat == chat.chat.key, task_messages.c.ref == ref)
    topic = db.scalar(select(task_messages.c.topic).where(*named))
    return None if topic is None else Address(chat.channel, chat.kind, chat.id, topic)


def forget_channel(db: Connection, channel: str) -> None:
    """All that gives anyone a right there, and all that waits to be sent."""
    for table in (
        grants,
        preferences,
        knocks,
        schema.budgets,
        schema.outbox,
        schema.bubbles,
        schema.presences,
    ):
        db.execute(table.delete().where(schema.under(table, f"{channel}:")))
    for table in (channel_state, schema.invitations):
        db.execute(table.delete().where(table.c.channel == channel))


def all_moves(db: Connection) -> dict[Address, Address]:
    return {Address.parse(row.new): Address.parse(row.old) for row in db.execute(select(moves))}


def move(db: Connection, old: Address, new: Address) -> None:
    """Give a chat's rows, and its topics', to its new id. The outbox is redirected as it is sent."""
    db.execute(moves.insert(), {"new": new.key, "old": old.key})
    settled = (
        grants,
        preferences,
        knocks,
        schema.agendas,
        schema.budgets,
        schema.names,
        schema.presences,
        schema.slang,
    )
    for table in settled:
        db.execute(table.delete().where(table.c.address == new.key))
    talk = (schema.lines, schema.memories, schema.stickers, schema.journal)
    for table in (*settled, *talk, schema.inbox, schema.sessions):
        renamed = func.replace(table.c.address, old.key, new.key)
        db.execute(table.update().where(schema.in_chat(table, old)).values(address=renamed))
