"""Each group's own words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, fields

from sqlalchemy import ColumnElement, Connection, func, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.talk import Term, TermStatus
from dsh_switchboard.store.schema import slang

MOST = 2_000  # for each chat
_COLUMNS = [slang.c[field.name] for field in fields(Term)]


def of(db: Connection, chat: Address, status: TermStatus | None = None) -> list[Term]:
    """The commonest first."""
    query = (
        select(*_COLUMNS)
        .where(slang.c.address == chat.chat.key)
        .order_by(slang.c["count"].desc(), slang.c.term)
    )
    return [Term(*row) for row in db.execute(query.where(slang.c.status == status) if status else query)]


def note(db: Connection, chat: Address, term: Term) -> bool:
    """A known term is only counted again: what a person decided stays. False if there is no room."""
    if db.execute(
        slang.update().where(*_named(chat, term.term)).values(count=slang.c["count"] + term.count)
    ).rowcount:
        return True
    here = slang.c.address == chat.chat.key
    if (db.scalar(select(func.count()).where(here)) or 0) >= MOST:
        rarest = (
            select(slang.c.term)
            .where(here, slang.c.status == "candidate")
            .order_by(slang.c["count"])
            .limit(1)
        )
        if not db.execute(slang.delete().where(here, slang.c.term.in_(rarest))).rowcount:
            return False
    db.execute(slang.insert(), asdict(term) | {"address": chat.chat.key})
    return True


def change(db: Connection, chat: Address, term: str, changes: Mapping[str, str]) -> bool:
    return bool(db.execute(slang.update().where(*_named(chat, term)), changes).rowcount)


def remove(db: Connection, chat: Address, term: str) -> None:
    db.execute(slang.delete().where(*_named(chat, term)))


def candidates_by_chat(db: Connection) -> dict[str, int]:
    query = select(slang.c.address, func.count().filter(slang.c.status == "candidate")).group_by(
        slang.c.address
    )
    return dict(db.execute(query).all())


def _named(chat: Address, term: str) -> tuple[ColumnElement[bool], ...]:
    """The column's `lower` knows ASCII only. On a parameter, PostgreSQL's would know more."""
    return slang.c.address == chat.chat.key, func.lower(slang.c.term) == term.encode().lower().decode()
