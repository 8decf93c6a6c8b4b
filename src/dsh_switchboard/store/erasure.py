"""Take a message, or a person, out of every table that holds their words."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, func, or_, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Message, Recalled
from dsh_switchboard.store import inbox, lines, schema
from dsh_switchboard.store.schema import in_chat
from dsh_switchboard.text.inert import one_line, well_formed
from dsh_switchboard.text.relevance import folded, occurs

_OUT_OF_ORDER = 10_000  # lines; after an outage a reply may be stored before what it replies to
_LOOKED_AT_FOR_NAMES, _MOST_TRACED = 900, 100  # lines
_CLOCK_SLACK = 600.0  # seconds between the platform's clock and ours
_EXAMPLE_START = 100  # characters; its end may have been cut
_NO_EXAMPLE = {"example": "", "said_by": ""}


@dataclass(frozen=True, slots=True)
class Traces:
    chats: set[Address]
    names: set[str]


def recall(db: Connection, recalled: Recalled) -> list[Message]:
    """Returns what went, for the sake of its files."""
    log, asked, key = schema.lines, schema.inbox, f"{recalled.address.channel}:{recalled.message_id}"
    own = select(log).where(in_chat(log, recalled.address), log.c.ref == recalled.ref, log.c.sender == "")
    found = db.execute(select(log).where(log.c.key == key)).all() or db.execute(own).all()
    chat = Address.parse(found[0].address) if found else recalled.address
    since = min((row.id for row in found), default=db.scalar(select(func.max(log.c.id))) or 0)
    replies = select(log.c.id, log.c.address).where(
        log.c.id > since - _OUT_OF_ORDER, log.c.replying_to == recalled.ref
    )
    quoting = [row for row in db.execute(replies) if Address.parse(row.address).chat == chat.chat]
    for row in found:
        _erase_copies(db, row, [row.id, *(each.id for each in quoting)])
    gone = lines.erase(db, [row.id for row in found], [row.id for row in quoting])
    return gone + inbox.erase(db, asked.c.key == key)


def traces_of(db: Connection, person: Address) -> Traces:
    """`person` is their private chat."""
    log, days, known_as = schema.lines, schema.spend_days, schema.names
    theirs = _lines_of(db, person)
    asked_in = db.scalars(select(days.c.chat).where(days.c.person == person.key).distinct()).all()
    latest = sorted(row.id for row in theirs if row.sender == person.id)[-_LOOKED_AT_FOR_NAMES:]
    said = db.scalars(select(log.c.message).where(log.c.id.in_(latest)))
    names = {well_formed(message["sender"].get("name", "")) for message in said}
    names.update(db.scalars(select(known_as.c.name).where(known_as.c.address == person.key)))
    chats = {Address.parse(key).chat for key in {*(row.address for row in theirs), *asked_in}}
    return Traces({person, *chats}, set(filter(None, names)))


def forget(db: Connection, person: Address, traces: Traces) -> list[Message]:
    """Their role and what they spent stay, or this would lift a ban and refill a budget."""
    memories, slang, stickers, journal = schema.memories, schema.slang, schema.stickers, schema.journal
    _delete_naming(db, memories, person, traces)
    db.execute(memories.delete().where(_in_channel(memories, person), memories.c.about == person.id))
    db.execute(stickers.delete().where(_in_channel(stickers, person), stickers.c.sender == person.id))
    db.execute(slang.update().where(_in_channel(slang, person), slang.c.said_by == person.id), _NO_EXAMPLE)
    db.execute(journal.delete().where(_in(journal, traces.chats), journal.c.kind != "feedback"))
    _delete_naming(db, journal, person, traces)
    for table in (
        memories,
        slang,
        stickers,
        journal,
        schema.agendas,
        schema.names,
        schema.knocks,
        schema.console_messages,
    ):
        db.execute(table.delete().where(in_chat(table, person)))
    return _forget_lines(db, person) + _forget_prompts(db, person, traces)


def _erase_copies(db: Connection, line: Row[*tuple[Any, ...]], shown_in: Collection[int]) -> None:
    """In the wakes that showed those lines, and as an example of slang."""
    asked, slang = schema.inbox, schema.slang
    text = asked.c.message["text"].as_string()
    shows = or_(*(text.contains(f"⟦#{number} ") for number in list(shown_in)[:_MOST_TRACED]))
    since = asked.c.finished_at > line.at - _CLOCK_SLACK
    inbox.erase(db, (asked.c.address == line.address) & since & shows)
    said = (in_chat(slang, Address.parse(line.address)), slang.c.said_by == line.sender)
    start = func.substr(slang.c.example, 1, _EXAMPLE_START) == one_line(line.text)[:_EXAMPLE_START]
    db.execute(slang.update().where(*said, start), _NO_EXAMPLE)


def _lines_of(db: Connection, person: Address) -> Sequence[Row[*tuple[Any, ...]]]:
    """Their own, and those that quote them."""
    log = schema.lines
    theirs = (_in_channel(log, person), (log.c.sender == person.id) | (log.c.quoted == person.id))
    return db.execute(select(log.c.id, log.c.address, log.c.sender).where(*theirs)).all()


def _forget_lines(db: Connection, person: Address) -> list[Message]:
    log, reply = schema.lines, schema.lines.alias()
    theirs = _lines_of(db, person)
    own = {row.id for row in theirs if row.sender == person.id}
    quoting = {row.id for row in theirs}
    if own:  # some platforms name only the message replied to, not its author
        replied_to = (reply.c.address == log.c.address, reply.c.replying_to == log.c.ref)
        is_theirs = (_in_channel(log, person), log.c.sender == person.id)
        quoting.update(
            db.scalars(select(reply.c.id).where(*is_theirs, *replied_to, reply.c.replying_to != ""))
        )
    own.update(db.scalars(select(log.c.id).where(in_chat(log, person))))
    return lines.erase(db, own, quoting - own)


def _forget_prompts(db: Connection, person: Address, traces: Traces) -> list[Message]:
    asked = schema.inbox
    sent = asked.c.message
    is_theirs = or_(
        sent["sender"]["id"].as_string() == person.id,
        sent["quote"]["author"]["id"].as_string() == person.id,
        sent["is_wake"].as_boolean(),  # it holds everyone's lines
    )
    which = in_chat(asked, person) | (_in(asked, traces.chats) & is_theirs)
    # The command that asks for this bears their name too.
    in_hand = (asked.c.finished_at.is_(None), asked.c.is_command, _in_channel(asked, person))
    is_from_them = sent["sender"]["id"].as_string() == person.id
    commands = list(db.scalars(select(asked.c.id).where(*in_hand, is_from_them)))
    db.execute(asked.update().where(asked.c.id.in_(commands)), {"finished_at": time.time()})
    gone = inbox.erase(db, which | asked.c.id.in_(commands))
    return [message for message in gone if not message.is_wake]  # a wake's pictures belong to their lines


def _delete_naming(db: Connection, table: Table, person: Address, traces: Traces) -> None:
    """By whole words, or someone called Al would take every "also" along."""
    words = [folded(word) for word in (person.id, *traces.names) if len(word) > 1]
    for row in db.execute(select(table.c.id, table.c.text).where(_in(table, traces.chats))).all():
        text = folded(row.text)
        if any(occurs(word, text) for word in words):
            db.execute(table.delete().where(table.c.id == row.id))


def _in_channel(table: Table, address: Address) -> ColumnElement[bool]:
    return schema.under(table, f"{address.channel}:")


def _in(table: Table, chats: Collection[Address]) -> ColumnElement[bool]:
    return or_(*(in_chat(table, chat) for chat in chats))
