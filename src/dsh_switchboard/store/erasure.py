"""Take a message, or a person, out of every table that holds their words."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, exists, false, or_, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Message, Recalled
from dsh_switchboard.store import inbox, lines, schema
from dsh_switchboard.store.schema import in_chat
from dsh_switchboard.text.inert import well_formed


@dataclass(frozen=True, slots=True)
class Traces:
    chats: set[Address]
    names: set[str]


def recall(db: Connection, recalled: Recalled) -> list[Message]:
    """Returns what went, for the sake of its files."""
    log, asked, key = schema.lines, schema.inbox, f"{recalled.address.channel}:{recalled.message_id}"
    known = db.scalar(select(log.c.address).where(log.c.key == key))
    here = in_chat(log, Address.parse(known) if known else recalled.address)
    which = (log.c.key == key) | (here & (log.c.ref == recalled.ref) & (log.c.sender == ""))
    gone = lines.erase(db, which, here & (log.c.replying_to == recalled.ref))
    return gone + inbox.erase(db, asked.c.key == key)


def traces_of(db: Connection, person: Address) -> Traces:
    """`person` is their private chat."""
    log, days, known_as = schema.lines, schema.spend_days, schema.names
    theirs = (_in_channel(log, person), (log.c.sender == person.id) | (log.c.quoted == person.id))
    spoke_in = db.scalars(select(log.c.address).where(*theirs).distinct()).all()
    asked_in = db.scalars(select(days.c.chat).where(days.c.person == person.key).distinct()).all()
    latest = select(log.c.message).where(theirs[0], log.c.sender == person.id).order_by(log.c.id.desc())
    names = {well_formed(message["sender"].get("name", "")) for message in db.scalars(latest.limit(1_000))}
    names.update(db.scalars(select(known_as.c.name).where(known_as.c.address == person.key)))
    return Traces(
        {person, *(Address.parse(key).chat for key in (*spoke_in, *asked_in))}, set(filter(None, names))
    )


def forget(db: Connection, person: Address, traces: Traces) -> list[Message]:
    """Their role and what they spent stay, or this would lift a ban and refill a budget."""
    log, asked, memories, slang, stickers = (
        schema.lines, schema.inbox, schema.memories, schema.slang, schema.stickers
    )  # fmt: skip
    words = [word for word in (person.id, *traces.names) if len(word) > 1]
    named = or_(false(), *(memories.c.text.icontains(word, autoescape=True) for word in words))
    about = (_in_channel(memories, person) & (memories.c.about == person.id)) | (
        _in(memories, traces.chats) & named
    )
    db.execute(memories.delete().where(about))
    db.execute(stickers.delete().where(_in_channel(stickers, person), stickers.c.sender == person.id))
    db.execute(
        slang.update().where(_in_channel(slang, person), slang.c.said_by == person.id),
        {"example": "", "said_by": ""},
    )
    db.execute(schema.journal.delete().where(_in(schema.journal, traces.chats)))
    for table in (
        memories,
        slang,
        stickers,
        schema.agendas,
        schema.names,
        schema.knocks,
        schema.console_messages,
    ):
        db.execute(table.delete().where(in_chat(table, person)))
    on_channel, theirs = _in_channel(log, person), log.alias()
    replied_to = (
        theirs.c.address == log.c.address,
        theirs.c.ref == log.c.replying_to,
        theirs.c.sender == person.id,
    )
    quoting = (log.c.quoted == person.id) | ((log.c.replying_to != "") & exists().where(*replied_to))
    gone = lines.erase(
        db,
        in_chat(log, person) | (on_channel & (log.c.sender == person.id)),
        _in(log, traces.chats) & quoting,
    )
    sent = asked.c.message
    is_theirs = or_(
        sent["sender"]["id"].as_string() == person.id,
        sent["quote"]["author"]["id"].as_string() == person.id,
        sent["is_wake"].as_boolean(),  # it holds everyone's lines
    )
    return gone + inbox.erase(db, in_chat(asked, person) | (_in(asked, traces.chats) & is_theirs))


def _in_channel(table: Table, address: Address) -> ColumnElement[bool]:
    return schema.under(table, f"{address.channel}:")


def _in(table: Table, chats: Collection[Address]) -> ColumnElement[bool]:
    return or_(*(in_chat(table, chat) for chat in chats))
