"""Charge a session's model requests, and its subagents', to the turn that caused them."""

from __future__ import annotations

from dataclasses import replace

from cachetools import FIFOCache

from dsh_switchboard.core.services import Services
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.records import Entry, SessionRecord
from dsh_switchboard.model.spend import Charge
from dsh_switchboard.model.turn import Request, Turn

_MOST_SUBAGENTS = 500


class Tab:
    def __init__(self, services: Services, record: SessionRecord) -> None:
        self._services, self._session_id = services, record.id
        self._charge = Charge(record.address, "", record.id)
        self._noted = 0
        self._subagents: FIFOCache[str, Charge] = FIFOCache(_MOST_SUBAGENTS)

    def note(self, turn: Turn, address: Address, entry: Entry | None) -> None:
        """A turn that was stopped has lost its entry, and stays with whoever it was charged to."""
        name = f"{self._session_id}#{turn.number}"
        if name != self._charge.turn:
            self._charge, self._noted = Charge(address, "", name), 0
        if entry and entry.is_prompted:
            self._charge = Charge(address, entry.message.sender.id, name)
        for request in turn.requests[self._noted :]:
            self._services.meter.note(
                self._charge, self._session_id, self._named(request), opens_turn=not self._noted
            )
            self._noted += 1

    def is_prompted(self, subagent_id: str = "") -> bool:
        return bool((self._charge_of(subagent_id) if subagent_id else self._charge).person_id)

    def _charge_of(self, subagent_id: str) -> Charge:
        """It may outlast the turn that started it, and another person's turn must not pay for it."""
        return self._subagents.setdefault(subagent_id, self._charge)

    async def note_subagent(self, subagent_id: str, request: Request) -> None:
        charge = self._charge_of(subagent_id)
        await self._services.meter.note(charge, subagent_id, self._named(request), opens_turn=False)

    def _named(self, request: Request) -> Request:
        if request.model:
            return request
        chat = self._services.directory.chat(self._charge.address)
        return replace(request, model=self._services.model_of(chat).id)
