"""Messages, from their arrival until they are too old to be delivered twice."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.turn import Origin
from dsh_switchboard.store.database import insert
from dsh_switchboard.store.schema import inbox, inbox_files

_MESSAGE = TypeAdapter(Message)
_FIND = select(inbox.c.id).where(inbox.c.key == bindparam("key"))
_INSERT = inbox.insert()
_UPDATE = inbox.update().where(inbox.c.id == bindparam("entry"))
_PENDING = select(inbox).where(inbox.c.finished_at.is_(None)).order_by(inbox.c.id)


def add(db: Connection, entry: Entry, *, is_command: bool = False) -> bool:
    """Gives the entry its id. False if the message is here already."""
    message = entry.message
    if db.scalar(_FIND, {"key": message.key}) is not None:
        return False
    row = {
        "key": message.key,
        "address": message.address.key,
        "is_command": is_command,
        "origin": entry.origin.value,
        **_attempt(entry),
    }
    entry.id = insert(db, _INSERT, row)
    return True


def revise(db: Connection, entry: Entry, message: Message) -> None:
    db.execute(_UPDATE, {"entry": entry.id, "message": _dump(message)})


def keep_copy(db: Connection, key: str, content: bytes) -> None:
    db.execute(inbox_files.insert(), {"key": key, "content": content, "kept_at": time.time()})


def copy_of(db: Connection, key: str) -> bytes | None:
    content: bytes | None = db.scalar(select(inbox_files.c.content).where(inbox_files.c.key == key))
    return content


def reopen(db: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        db.execute(_UPDATE, {"entry": entry.id, "finished_at": None, "turn": None, **_attempt(entry)})


def finish(db: Connection, entries: Sequence[Entry], reply: str = "") -> None:
    """They can be retried together, under the first one's ticket."""
    for entry in entries:
        if copies := [attachment.copy for attachment in entry.message.attachments if attachment.copy]:
            db.execute(inbox_files.delete().where(inbox_files.c.key.in_(copies)))
        db.execute(
            _UPDATE,
            {
                "entry": entry.id,
                "finished_at": time.time(),
                "turn": entries[0].ticket,
                "session_id": entry.session_id,
                "reply": reply if entry is entries[-1] else "",
            },
        )


def dismiss(db: Connection, entry: Entry) -> None:
    """Finish what never was a turn, and so cannot be retried."""
    db.execute(_UPDATE, {"entry": entry.id, "finished_at": time.time(), "turn": None})


def erase(db: Connection, which: ColumnElement[bool]) -> list[Message]:
    """Of those that are finished, only the key stays. Returns what went."""
    wanted = (which, inbox.c.finished_at.is_not(None))
    gone = [_entry(row).message for row in db.execute(select(inbox).where(*wanted))]
    blank = {"id": "", "sender": {"id": ""}, "text": "", "sent_at": 0}
    db.execute(
        inbox.update().where(*wanted), {"message": blank, "reply": "", "turn": None, "is_command": True}
    )
    return gone


def pending(db: Connection, *, commands: bool) -> list[Entry]:
    return [_entry(row) for row in db.execute(_PENDING.where(inbox.c.is_command == commands))]


def finished_turn(db: Connection, address: Address, ticket: str = "") -> list[Entry]:
    """The entries of the turn with this ticket, or else of the conversation's last turn."""
    here = inbox.c.address == address.key
    last = select(inbox.c.turn).where(here, inbox.c.turn.is_not(None)).order_by(inbox.c.finished_at.desc())
    turn = ticket or db.scalar(last.limit(1)) or ""
    rows = db.execute(select(inbox).where(here, inbox.c.turn == turn).order_by(inbox.c.id))
    return [_entry(row) for row in rows]


def recent(db: Connection, address: Address | None, most: int) -> list[tuple[Entry, str | None]]:
    """What went to the agent, newest first, each with the start of its reply; None while there is none."""
    query = select(inbox).where(~inbox.c.is_command).order_by(inbox.c.id.desc()).limit(most)
    rows = db.execute(query.where(inbox.c.address == address.key) if address else query)
    return [(_entry(row), (row.reply or "") if row.finished_at else None) for row in rows]


def _dump(message: Message) -> Any:
    return _MESSAGE.dump_python(message, exclude={"address"}, exclude_defaults=True)


def _attempt(entry: Entry) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in ("ticket", "session_id", "manner", "reruns", "due_at")} | {
        "message": _dump(entry.message)
    }


def _entry(row: Row[*tuple[Any, ...]]) -> Entry:
    message = _MESSAGE.validate_python({**row.message, "address": Address.parse(row.address)})
    return Entry(
        message, row.due_at, row.ticket, Origin(row.origin), row.session_id, row.manner, row.reruns, row.id
    )
