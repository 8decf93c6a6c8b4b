"""Erase a recalled message, or what has grown too old, with the files and transcripts concerned."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.services import Services
from dsh_switchboard.harness.client import is_borrowed
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.inbound import Message, Recalled
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.store import erasure, retention, sessions


async def recall(services: Services, recalled: Recalled) -> None:
    await remove_files(services, await services.database.run(erasure.recall, recalled))


async def sweep(services: Services, conversations: Conversations) -> bool:
    """True if there is more to remove."""
    settings, now = services.config.settings, time.time()
    is_unfinished = await services.database.run(retention.sweep, now, settings.social.history_days)
    await asyncio.to_thread(services.shelf.sweep, now - settings.files.keep_days * retention.DAY)
    old = await services.database.run(
        sessions.restricted_before, now - settings.social.history_days * retention.DAY
    )
    busy = {conversation.address for conversation in conversations if conversation.backlog}
    await erase_sessions(services, conversations, [record for record in old if record.address not in busy])
    return is_unfinished


async def erase_sessions(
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


async def remove_files(services: Services, messages: Sequence[Message]) -> None:
    for message in messages:
        if paths := [attachment.path for attachment in message.attachments if attachment.path]:
            await asyncio.to_thread(services.shelf.remove, message.address, paths)
