"""The operation that erases a person."""

from __future__ import annotations

import asyncio

from dsh_switchboard.core.forgetting import erase_sessions, remove_files
from dsh_switchboard.core.operations.actor import Actor
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.store import erasure, sessions

_CUT_SHORT = Outgoing("", code="FORGOTTEN")
"""Says nothing. A wake that ends so is taken again for its other callers."""


class Forgetting(Actor):
    async def forget(self, person_id: str) -> None:
        """On this channel. Anyone admitted may have themselves forgotten."""
        self.require(Role.MEMBER if person_id == self.person.id else Role.OWNER)
        services, person = self.services, self.address.of_person(person_id)
        traces = await services.database.run(erasure.traces_of, person)
        for conversation in self.conversations:
            is_shared_work = conversation.address.is_group and not self._is_restricted(conversation.address)
            if conversation.address.chat in traces.chats and not is_shared_work:
                held = [
                    e for e in conversation.backlog if e.message.is_wake or e.message.sender.id == person_id
                ]
                await conversation.stop(held, _CUT_SHORT)
        records = await services.database.run(sessions.in_chats, traces.chats)
        theirs = [record for record in records if record.restricted or record.address.chat == person]
        await erase_sessions(services, self.conversations, theirs)
        await remove_files(services, await services.database.run(erasure.forget, person, traces))
        await asyncio.to_thread(services.shelf.remove, person)
        services.directory.names.forget(person)
        for attention in set(services.attention.values()):
            attention.forget(person)
        await services.agendas.load()
        await self.audit("forget", person.key)
        await services.database.scrub()

    def _is_restricted(self, address: Address) -> bool:
        return self.services.directory.chat(address).mode.restricted
