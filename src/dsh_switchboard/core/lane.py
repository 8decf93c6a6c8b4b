"""All that goes to one chat, in order and within the platform's rates."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from dsh_switchboard.core.compose import as_repeat
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.rates import Pacer
from dsh_switchboard.core.tasks import wait_for
from dsh_switchboard.model.channel import ChannelError, OutcomeUnknown, RateLimited, Refused, Relocated
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.records import Bubble, Parcel
from dsh_switchboard.net.backoff import Backoff
from dsh_switchboard.store import outbox
from dsh_switchboard.store.database import Database
from dsh_switchboard.store.retention import MESSAGES_KEPT

log = logging.getLogger(__name__)

_SPARE_SHARE = 0.5  # of a rate limit, the most that progress may use
_PREVIEW_TIMEOUT = 10.0
_IDLE = 60.0


@dataclass(frozen=True, slots=True)
class Route:
    """What the lanes of one channel share."""

    link: Link
    overall: Pacer
    database: Database
    bubbles: dict[str, Bubble]
    locate: Callable[[Address], Address]
    on_moved: Callable[[Address, Address], Awaitable[None]]
    on_failed: Callable[[Address, Problem], None]


class Lane:
    """Messages go first, then the last words of bubbles, then previews, of which only the newest counts."""

    def __init__(self, route: Route, chat: Address) -> None:
        self._route = route
        capabilities = route.link.channel.capabilities
        rates = capabilities.group_rates if chat.is_group else capabilities.private_rates
        self._pacer = Pacer(rates if route.link.paced else ())
        self._messages: deque[Parcel] = deque()
        self._closings: deque[Parcel] = deque()
        self._previews: dict[str, Part] = {}
        self._paused_until = self._retry_at = 0.0
        self._backoff = Backoff(0.25, 5)
        self._wake = asyncio.Event()

    @property
    def is_empty(self) -> bool:
        return not (self._messages or self._closings)

    def add(self, parcel: Parcel) -> None:
        is_courtesy = parcel.closes and parcel.part.is_quiet
        (self._closings if is_courtesy else self._messages).append(parcel)
        self._previews.pop(parcel.closes, None)
        self._wake.set()

    def preview(self, bubble: Bubble, part: Part) -> None:
        self._previews[bubble.key] = part
        self._wake.set()

    def retry_now(self) -> None:
        self._retry_at = 0
        self._wake.set()

    async def run(self) -> None:
        """Returns after a spell with nothing to send."""
        while True:
            self._wake.clear()
            if self.is_empty and not self._previews:
                if not await wait_for(self._wake, _IDLE) and not self._wake.is_set():
                    return
            elif (wait := self._wait()) > 0:
                await wait_for(self._wake, wait)
            else:
                await self._send_next()

    def _wait(self) -> float:
        now, share = time.monotonic(), 1.0 if self._messages else _SPARE_SHARE
        paced = (pacer.wait(now, share) for pacer in (self._pacer, self._route.overall))
        return max(self._paused_until - now, self._retry_at - now, *paced)

    async def _send_next(self) -> None:
        self._route.overall.record(time.monotonic())
        try:
            if queue := self._messages or self._closings:
                await self._deliver(queue[0])
                queue.popleft()
            else:
                key = next(iter(self._previews))
                await self._show(key, self._previews.pop(key))
            self._backoff.reset()
        except RateLimited as limit:
            self._paused_until = time.monotonic() + limit.seconds
        except Exception as error:
            level = logging.DEBUG if isinstance(error, ChannelError) else logging.ERROR
            log.log(
                level, "Sending on %s failed; it will be tried again.", self._route.link.name, exc_info=True
            )
            self._retry_at = time.monotonic() + self._backoff.next()
        # Counted from the reply, so that network jitter cannot squeeze two sends into one window.
        self._pacer.record(time.monotonic())

    async def _deliver(self, parcel: Parcel) -> None:
        route, failure, opened = self._route, "", None
        try:
            if not await self._replace_bubble(parcel):
                opened = await self._send(parcel)
        except Relocated as moved:
            await route.on_moved(parcel.address.chat, replace(parcel.address.chat, id=moved.chat_id))
            raise
        except ChannelError as error:
            if not isinstance(error, Refused) and time.time() - parcel.queued_at < MESSAGES_KEPT:
                raise
            failure = str(error)
            route.on_failed(parcel.address, error.problem)
        route.bubbles.pop(parcel.closes, None)
        await route.database.run(outbox.finish, parcel, opened, failure)

    async def _replace_bubble(self, parcel: Parcel) -> bool:
        """True if nothing more needs to be sent."""
        if not parcel.closes:
            return False
        bubble = self._route.bubbles.get(parcel.closes)
        try:
            if bubble and self._can_edit(bubble):
                await self._route.link.channel.edit(bubble.address, bubble.ref, parcel.part)
                return True
        except Refused as refusal:
            log.info("A message in %s could not be edited: %s", parcel.address.key, refusal)
        return parcel.part.is_quiet

    async def _send(self, parcel: Parcel) -> Bubble | None:
        route, part = self._route, as_repeat(parcel.part) if parcel.maybe_sent else parcel.part
        address = route.locate(parcel.address)
        if address != parcel.address:
            part = replace(part, reply_to="")  # message handles do not survive a move
        if not parcel.maybe_sent:
            await route.database.run(outbox.set_maybe_sent, parcel, True)
        if bubble := route.bubbles.get(parcel.opens):
            bubble.is_shown = True
        was_certain, parcel.maybe_sent = not parcel.maybe_sent, True
        try:
            ref = await route.link.channel.send(address, part)
        except ChannelError as error:
            if was_certain and not isinstance(error, OutcomeUnknown):
                parcel.maybe_sent = False
                await route.database.run(outbox.set_maybe_sent, parcel, False)
            raise
        if bubble:
            bubble.address, bubble.ref = address, ref
        return bubble

    async def _show(self, key: str, part: Part) -> None:
        route, bubble = self._route, self._route.bubbles.get(key)
        if bubble is None or (bubble.is_shown and not self._can_edit(bubble)):
            return  # closed; or its first send may have arrived, and a second would be a twin
        try:
            async with asyncio.timeout(_PREVIEW_TIMEOUT):
                if bubble.ref:
                    await route.link.channel.edit(bubble.address, bubble.ref, part)
                    return
                bubble.is_shown = True
                bubble.ref = await route.link.channel.send(bubble.address, part)
        except (Refused, OutcomeUnknown, Relocated, TimeoutError) as error:
            log.debug("A preview in %s was skipped: %r", bubble.address.key, error)
        except ChannelError:
            bubble.is_shown = bool(bubble.ref)
            raise
        else:
            await route.database.run(outbox.add_bubble, bubble)

    def _can_edit(self, bubble: Bubble) -> bool:
        is_still_there = self._route.locate(bubble.address) == bubble.address
        return bool(bubble.ref) and is_still_there and self._route.link.channel.capabilities.edits
