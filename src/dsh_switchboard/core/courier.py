"""One attempt at one part: what each outcome means, and what is recorded of it."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from dsh_switchboard.core.compose import as_repeat, unbundle
from dsh_switchboard.core.links import Link
from dsh_switchboard.model.channel import ChannelError, OutcomeUnknown, Refused, Relocated
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.rates import Pacer
from dsh_switchboard.model.records import Bubble, Parcel
from dsh_switchboard.store import chats, lines, outbox
from dsh_switchboard.store.database import Database
from dsh_switchboard.store.retention import MESSAGES_KEPT

log = logging.getLogger(__name__)

_PREVIEW_TIMEOUT = 20.0
_MOST_FAULTS = 4


@dataclass(frozen=True, slots=True)
class Route:
    """What the lanes of one channel share."""

    link: Link
    overall: Pacer
    database: Database
    bubbles: dict[str, Bubble]
    locate: Callable[[Address], Address]
    on_moved: Callable[[Address, Address], Awaitable[None]]
    on_failed: Callable[[Parcel, Problem], None]
    alert: Callable[[Problem, str], None]
    is_logged: Callable[[Address], bool]

    def can_edit(self, bubble: Bubble) -> bool:
        is_still_there = self.locate(bubble.address) == bubble.address
        return bool(bubble.ref) and is_still_there and self.link.channel.capabilities.edits != "none"


async def deliver(route: Route, parcel: Parcel) -> list[Parcel]:
    """Raises if it must be tried again. Returns what must be sent in its place, if anything."""
    failure, ref = "", ""
    try:
        if not await _replace_bubble(route, parcel):
            ref = await _send(route, parcel)
    except Relocated as moved:
        await route.on_moved(parcel.address.chat, replace(parcel.address.chat, id=moved.chat_id))
        raise
    except ChannelError as error:
        if not isinstance(error, Refused) and time.time() - parcel.queued_at < MESSAGES_KEPT:
            raise
        if parcel.part.pages:
            pages = [Parcel(parcel.address, page, parcel.queued_at) for page in unbundle(parcel.part)]
            await route.database.run(outbox.swap, parcel, pages)
            return pages
        failure = str(error)
        route.on_failed(parcel, error.problem)
    except Exception as error:  # a fault of ours must not hold up its chat for ever
        parcel.faults += 1
        if parcel.faults < _MOST_FAULTS:
            raise
        failure = repr(error)
        route.on_failed(parcel, Problem("INTERNAL", failure))
    await _record(route, parcel, ref, failure)
    if parcel.part.pinned and ref:
        try:
            await route.link.channel.pin(route.locate(parcel.address).shown_in, ref)
        except ChannelError as error:
            route.on_failed(parcel, Problem("PIN_FAILED", error.problem.detail))
    return []


async def _record(route: Route, parcel: Parcel, ref: str, failure: str) -> None:
    address, part, replaced = (
        route.locate(parcel.address),
        parcel.part,
        route.bubbles.pop(parcel.closes, None),
    )
    if opened := route.bubbles.get(parcel.opens) if ref else None:
        opened.address, opened.ref = address, ref
    is_talk = part.purpose == "answer" and not failure and route.is_logged(address)

    def record(db: Connection) -> None:
        outbox.finish(db, parcel, opened, failure)
        _note_task(db, parcel.address, ref)
        if is_talk:
            said = "\n".join(part.pages) or part.text or f"[{part.file_name}]"
            lines.add_own(db, address, said, ref or (replaced.ref if replaced else ""))

    await route.database.run(record)


async def show(route: Route, key: str, part: Part) -> None:
    """A preview is worth one try."""
    bubble, channel = route.bubbles.get(key), route.link.channel
    if bubble is None or (bubble.shown_at and not route.can_edit(bubble)):
        return  # closed; or its first send may have arrived, and a second would be a twin
    bubble.shown_at, address = bubble.shown_at or time.time(), bubble.address.shown_in
    try:
        async with asyncio.timeout(_PREVIEW_TIMEOUT):
            ref = await (
                channel.edit(address, bubble.ref, part) if bubble.ref else channel.send(address, part)
            )
    except (Refused, OutcomeUnknown, Relocated, TimeoutError) as error:
        log.debug("A preview in %s was skipped: %r", address.key, error)
        return
    except ChannelError:
        bubble.shown_at = bubble.shown_at if bubble.ref else 0
        raise
    if ref and ref != bubble.ref:
        bubble.ref = ref
        saved = route.database.run(outbox.save_bubble, bubble)
        await asyncio.gather(saved, route.database.run(_note_task, bubble.address, ref))


async def _replace_bubble(route: Route, parcel: Parcel) -> bool:
    """True if nothing more needs to be sent."""
    if not parcel.closes:
        return False
    bubble = route.bubbles.get(parcel.closes)
    # A live message spins until its last edit, and then refuses a repeat of it.
    is_live = route.link.channel.capabilities.edits == "live"
    try:
        if bubble and route.can_edit(bubble) and (is_live or not parcel.tried_at):
            async with _noted_as_tried(route, parcel) if is_live else nullcontext():
                await route.link.channel.edit(bubble.address.shown_in, bubble.ref, parcel.part)
            return True
    except Refused as refusal:
        log.debug("A message in %s could not be edited: %s", parcel.address.key, refusal)
    return parcel.part.is_quiet


async def _send(route: Route, parcel: Parcel) -> str:
    channel, part, address = route.link.channel, parcel.part, route.locate(parcel.address)
    if address != parcel.address:
        part = replace(part, reply_to="")  # message handles do not survive a move
    address = address.shown_in
    if parcel.tried_at:
        try:
            if ref := await channel.find_sent(address, part, parcel.tried_at):
                return ref
        except (OutcomeUnknown, Refused):
            part = as_repeat(part, channel.capabilities)
    bubble = route.bubbles.get(parcel.opens)
    try:
        async with _noted_as_tried(route, parcel):
            if bubble:
                bubble.shown_at = time.time()
            if part.file_name:
                return await channel.send_file(address, part, await route.database.run(outbox.file_of, part))
            return await channel.send(address, part)
    except ChannelError:
        if bubble:
            bubble.shown_at = 0  # a word typed now may be about anything
        raise


@asynccontextmanager
async def _noted_as_tried(route: Route, parcel: Parcel) -> AsyncIterator[None]:
    """On disk before the attempt, so that a repeat after a crash is known for one."""
    if is_first := not parcel.tried_at:
        parcel.tried_at, is_stored, parcel.is_next = time.time(), parcel.is_next, False
        if not is_stored:
            await route.database.run(outbox.set_tried_at, parcel, parcel.tried_at)
    try:
        yield
    except ChannelError as error:
        if is_first and not isinstance(error, OutcomeUnknown):
            parcel.tried_at = 0
            await route.database.run(outbox.set_tried_at, parcel, 0)
        raise


def _note_task(db: Connection, address: Address, ref: str) -> None:
    if address.is_task and ref:
        chats.note_task_message(db, address, ref)
