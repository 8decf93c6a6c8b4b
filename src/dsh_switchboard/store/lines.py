"""Each chat's log. An erased line keeps its key, so that the platform cannot deliver it again."""

from __future__ import annotations

import secrets
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select

from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import LONGEST_MESSAGE, Message
from dsh_switchboard.model.talk import Heard, Line
from dsh_switchboard.store.schema import in_chat, lines
from dsh_switchboard.text.inert import well_formed

HEARD_AT_ONCE, SEARCHED_AT_ONCE = 500, 20_000
_MESSAGE = TypeAdapter(Message)
_KNOWN = select(lines.c.key).where(lines.c.key.in_(bindparam("keys", expanding=True)))
_INSERT = lines.insert()
_KEPT = lines.c.message.is_not(None)
_UNHEARD = (
    select(
        lines.c.id, lines.c.sender, func.substr(lines.c.text, 1, 2_000), lines.c.is_direct, lines.c.is_poke
    )
    .where(lines.c.address == bindparam("address"), lines.c.is_unread, lines.c.id > bindparam("after"))
    .order_by(lines.c.id)
    .limit(HEARD_AT_ONCE)
)
_LOOKED_AT_FOR_SPEAKERS = 5_000
_NAMED_AT_ONCE = 900  # an older SQLite takes 999 values


def add(db: Connection, messages: Sequence[Message], unread: Collection[Address] = ()) -> None:
    """Those that are not here yet. In the conversations named, they wait for the agent."""
    by_key = {message.key: message for message in messages}
    known = set(db.scalars(_KNOWN, {"keys": list(by_key)}))
    rows = [
        {"key": key, "address": message.address.key, "is_unread": message.address in unread, **_row(message)}
        for key, message in by_key.items()
        if key not in known
    ]
    if rows:
        db.execute(_INSERT, rows)


def add_own(db: Connection, address: Address, text: str, ref: str) -> None:
    message = Message(f"own:{secrets.token_hex(8)}", address, Person(""), text, time.time(), ref)
    db.execute(_INSERT, {"key": message.key, "address": address.key, "is_unread": False, **_row(message)})


def revise(db: Connection, line: Line) -> None:
    db.execute(lines.update().where(lines.c.id == line.number, _KEPT), _row(line.message))


def unheard(db: Connection, address: Address, after: int) -> list[Heard]:
    return [Heard(*row) for row in db.execute(_UNHEARD, {"address": address.key, "after": after})]


def awaiting(db: Connection) -> list[Address]:
    """The conversations that have unread lines."""
    return list(map(Address.parse, db.scalars(select(lines.c.address).where(lines.c.is_unread).distinct())))


def conversations(db: Connection) -> list[Address]:
    """Those that have a log. It hops along the index, where DISTINCT would read all of it."""
    first = select(func.min(lines.c.address).label("address"))
    hops = first.cte(recursive=True)
    following = first.where(lines.c.address > hops.c.address).scalar_subquery()
    hops = hops.union_all(select(following).where(hops.c.address.is_not(None)))
    return [Address.parse(key) for key in db.scalars(select(hops.c.address)) if key]


def count_unread(db: Connection, address: Address) -> int:
    return db.scalar(select(func.count()).where(lines.c.address == address.key, lines.c.is_unread)) or 0


def mark_read(db: Connection, address: Address, numbers: Collection[int] | None) -> None:
    """None for all."""
    among = () if numbers is None else (lines.c.id.in_(numbers),)
    db.execute(
        lines.update().where(lines.c.address == address.key, lines.c.is_unread, *among), {"is_unread": False}
    )


def numbered(db: Connection, address: Address, numbers: Collection[int]) -> list[Line]:
    return _read(db, lines.c.address == address.key, lines.c.id.in_(numbers), most=len(numbers))


def unread(
    db: Connection, address: Address, most: int, after: int, but: Collection[int], *, oldest: bool = False
) -> list[Line]:
    wanted = (lines.c.address == address.key, lines.c.is_unread, lines.c.id > after, lines.c.id.not_in(but))
    return _read(db, *wanted, most=most, oldest=oldest)


def latest(db: Connection, address: Address, most: int, before: int | None = None) -> list[Line]:
    return _read(db, *_before(address, before), most=most)


def search(
    db: Connection, address: Address, words: Sequence[str], most: int, before: int
) -> tuple[list[Line], int]:
    """In one stretch of the log, so that other work can come between. Then where the next ends, or 0."""
    here = _before(address, before)
    first = select(lines.c.id).where(*here).order_by(lines.c.id.desc()).offset(SEARCHED_AT_ONCE).limit(1)
    start = db.scalar(first) or 0
    holding = (lines.c.text.icontains(word, autoescape=True) for word in words)
    return _read(db, *here, lines.c.id >= start, *holding, most=most), start


def said_since(db: Connection, chat: Address, after: int, most: int) -> list[Line]:
    """By people, in the chat and its topics."""
    return _read(db, in_chat(lines, chat), lines.c.id > after, lines.c.sender != "", most=most)


def numbers_of(db: Connection, address: Address, refs: Collection[str]) -> dict[str, int]:
    query = select(lines.c.ref, lines.c.id).where(
        lines.c.address == address.key, lines.c.ref.in_(refs), _KEPT
    )
    return dict(db.execute(query).all())


def speakers(db: Connection, address: Address) -> list[tuple[Person, int]]:
    """Who has spoken lately, the latest first, each with how often."""
    here = (lines.c.address == address.key, lines.c.sender != "")
    recent = select(lines.c.id, lines.c.sender).where(*here).order_by(lines.c.id.desc())
    sample = recent.limit(_LOOKED_AT_FOR_SPEAKERS).subquery()
    last = (
        select(func.max(sample.c.id).label("id"), func.count().label("n"))
        .group_by(sample.c.sender)
        .subquery()
    )
    query = select(lines.c.message, last.c.n).join(last, lines.c.id == last.c.id).order_by(lines.c.id.desc())
    return [(Person(**message["sender"]), count) for message, count in db.execute(query)]


def erase(db: Connection, numbers: Collection[int], quoting: Collection[int]) -> list[Message]:
    """Those lines, and the quotes in those others. Returns what went, for the sake of its files."""
    unquoted = {"quote": None, "quoted": "", "replying_to": ""}
    blank = unquoted | {"sender": "", "text": "", "message": None, "is_unread": False}
    return [*_change(db, numbers, blank), *map(_quoted_part, _change(db, quoting, unquoted))]


def _change(db: Connection, numbers: Collection[int], values: Mapping[str, object]) -> list[Message]:
    """Returns those with files, as they were."""
    listed, with_files = list(numbers), list[Line]()
    for at in range(0, len(listed), _NAMED_AT_ONCE):
        which = lines.c.id.in_(listed[at : at + _NAMED_AT_ONCE])
        with_files += _read(db, which, lines.c.has_files, most=None)
        db.execute(lines.update().where(which), values)
    return [line.message for line in with_files]


def _before(address: Address, number: int | None) -> list[ColumnElement[bool]]:
    return [lines.c.address == address.key, *([lines.c.id < number] if number else [])]


def _quoted_part(message: Message) -> Message:
    return replace(message, attachments=tuple(each for each in message.attachments if each.quoted))


def _read(db: Connection, *where: ColumnElement[bool], most: int | None, oldest: bool = False) -> list[Line]:
    """The newest, or the oldest; either way in the order in which they were said."""
    query = select(lines).where(_KEPT, *where).order_by(lines.c.id if oldest else lines.c.id.desc())
    return sorted(map(_line, db.execute(query.limit(most))), key=lambda line: line.number)


def _row(message: Message) -> dict[str, Any]:
    """The quote is apart, so that it can be erased with the words that it repeats."""
    rest = _MESSAGE.dump_python(
        message, exclude={"address", "text", "replying_to", "chat_title"}, exclude_defaults=True
    )
    files = rest.pop("attachments", ())
    quote = {"quote": rest.pop("quote", None), "attachments": [each for each in files if each.get("quoted")]}
    return {
        "at": message.sent_at,
        "ref": well_formed(message.ref),
        "sender": message.sender.id,
        "text": well_formed(message.text[:LONGEST_MESSAGE]),
        "is_direct": message.addressed or not message.address.is_group,
        "is_poke": message.is_poke,
        "has_files": bool(files),
        "message": rest | {"attachments": [each for each in files if not each.get("quoted")]},
        "replying_to": well_formed(message.replying_to),
        "quoted": message.quote.author.id if message.quote else "",
        "quote": quote if any(quote.values()) else None,
    }


def _line(row: Row[*tuple[Any, ...]]) -> Line:
    quote = row.quote or {"quote": None, "attachments": []}
    whole = {**row.message, **quote, "attachments": quote["attachments"] + row.message["attachments"]}
    return Line(
        row.id,
        _MESSAGE.validate_python(
            whole | {"address": Address.parse(row.address), "text": row.text, "replying_to": row.replying_to}
        ),
    )
