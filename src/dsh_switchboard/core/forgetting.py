"""Erase a person, a recalled message, or what has grown too old, with the files and transcripts concerned."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from dsh_switchboard.core.actor import Actor
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.services import Services
from dsh_switchboard.harness.client import is_borrowed
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.inbound import Message, Recalled
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.store import erasure, retention, sessions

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
        await _erase_sessions(services, self.conversations, theirs)
        await _remove_files(services, await services.database.run(erasure.forget, person, traces))
        await asyncio.to_thread(services.shelf.remove, person)
        services.directory.names.forget(person)
        await services.agendas.load()
        await self.audit("forget", person.key)
        await services.database.scrub()

    def _is_restricted(self, address: Address) -> bool:
        return self.services.directory.chat(address).mode.restricted


async def recall(services: Services, recalled: Recalled) -> None:
    await _remove_files(services, await services.database.run(erasure.recall, recalled))


async def sweep(services: Services, conversations: Conversations) -> bool:
    """True if there is more to remove."""
    settings, now = services.config.settings, time.time()
    is_unfinished = await services.database.run(retention.sweep, now, settings.social.history_days)
    await asyncio.to_thread(services.shelf.sweep, now - settings.files.keep_days * retention.DAY)
    old = await services.database.run(
        sessions.restricted_before, now - settings.social.history_days * retention.DAY
    )
    busy = {conversation.address for conversation in conversations if conversation.backlog}
    await _erase_sessions(services, conversations, [record for record in old if record.address not in busy])
    return is_unfinished


async def _erase_sessions(
    services: Services, conversations: Conversations, records: Sequence[SessionRecord]
) -> None:
    if not records:
        return
    ids = [record.id for record in records]
    with suppress(HarnessAway):  # then a schedule that fires finds its session unknown, and is refused
        if not all(record.restricted for record in records):
            for harness, schedule in await services.hosts.schedules():
                if schedule.session_id in ids and schedule.next_at:
                    await harness.holdings.delete_schedule(schedule)
    await conversations.discard(records)
    for host in {record.host for record in records if record.host in services.hosts}:
        ours = [record.id for record in records if record.host == host and not is_borrowed(record.id)]
        await services.controls.erase_transcripts(host, ours)
    await services.database.run(sessions.remove, ids)


async def _remove_files(services: Services, messages: Sequence[Message]) -> None:
    for message in messages:
        if paths := [attachment.path for attachment in message.attachments if attachment.path]:
            await asyncio.to_thread(services.shelf.remove, message.address, paths)
