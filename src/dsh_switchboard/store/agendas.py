"""Each conversation's goal and checklist."""

from __future__ import annotations

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from dsh_switchboard.model.agenda import Agenda
from dsh_switchboard.model.chat import Address
from dsh_switchboard.store.schema import agendas

_AGENDA = TypeAdapter(Agenda)


def load_all(db: Connection) -> dict[Address, Agenda]:
    return {
        Address.parse(row.address): _AGENDA.validate_python(row.agenda) for row in db.execute(select(agendas))
    }


def save(db: Connection, address: Address, agenda: Agenda) -> None:
    db.execute(agendas.delete().where(agendas.c.address == address.key))
    if agenda != Agenda():
        db.execute(agendas.insert(), {"address": address.key, "agenda": _AGENDA.dump_python(agenda)})
