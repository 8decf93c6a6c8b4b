"""The state of each conversation in which the agent chooses its own moments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.store.schema import presences

_UPDATE = presences.update().where(presences.c.address == bindparam("key"))


def load_all(db: Connection) -> dict[Address, Any]:
    return {Address.parse(row.address): row.state for row in db.execute(select(presences))}


def save(db: Connection, address: Address, state: Mapping[str, Any]) -> None:
    if not db.execute(_UPDATE, {"key": address.key, "state": state}).rowcount:
        db.execute(presences.insert(), {"address": address.key, "state": state})


def remove(db: Connection, address: Address) -> None:
    db.execute(presences.delete().where(presences.c.address == address.key))
