"""Put imported slang in the database. A term that a chat already has stays as it is."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from dsh_switchboard.config.load import Config
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.talk import Term
from dsh_switchboard.store import slang
from dsh_switchboard.store.database import open_database

Terms = dict[Address, list[Term]]
Result = TypeVar("Result")


def lacking(config: Config, terms: Terms) -> Terms:
    return _on_database(config, _lacking, terms) if terms else {}


def add(config: Config, terms: Terms) -> None:
    if terms:
        _on_database(config, _add, terms)


def _on_database(config: Config, work: Callable[[Connection, Terms], Result], terms: Terms) -> Result:
    async def run() -> Result:
        async with open_database(config.home.database, config.database_url) as database:
            return await database.run(work, terms)

    return asyncio.run(run())


def _lacking(db: Connection, terms: Terms) -> Terms:
    """As many as there is room for, and first those that a person has judged."""
    found: Terms = {}
    for chat, offered in terms.items():
        known = {term.term.lower() for term in slang.of(db, chat)}
        for term in sorted(offered, key=lambda term: (term.status == "candidate", -term.count)):
            if term.term.lower() not in known and len(known) < slang.MOST:
                known.add(term.term.lower())
                found.setdefault(chat, []).append(term)
    return found


def _add(db: Connection, terms: Terms) -> None:
    for chat, new in _lacking(db, terms).items():
        for term in new:
            slang.note(db, chat, term)
