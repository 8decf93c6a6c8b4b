"""All that goes to one chat, in order and within the platform's rates."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import deque

from dsh_switchboard.core.courier import Route, deliver, show
from dsh_switchboard.core.tasks import wait_for
from dsh_switchboard.model.channel import ChannelError, Misconfigured, RateLimited
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.rates import Pacer
from dsh_switchboard.model.records import Bubble, Parcel
from dsh_switchboard.net.backoff import Backoff

log = logging.getLogger(__name__)

_PREVIEW_SHARE = 0.5  # of a rate limit; the rest is kept for messages, and for closing the bubbles
_IDLE = 60.0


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
        self._paused_until = self._retry_at = self._sent_at = 0.0
        self._backoff = Backoff(0.25, 5)
        self._wake = asyncio.Event()

    @property
    def is_empty(self) -> bool:
        return not (self._messages or self._closings)

    @property
    def is_free(self) -> bool:
        """A message added now would go at once."""
        now = time.monotonic()
        waits = (
            self._paused_until - now,
            self._retry_at - now,
            self._pacer.wait(now),
            self._route.overall.wait(now),
        )
        return self.is_empty and max(waits) <= 0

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
            elif not self._route.database.backend.is_held:
                await self._route.database.held()
            elif (wait := self._wait()) > 0:
                await wait_for(self._wake, wait)
            else:
                await self._send_next()

    def _wait(self) -> float:
        now, share = time.monotonic(), _PREVIEW_SHARE if self.is_empty else 1.0
        pacers = () if self._next_is_free() else (self._pacer, self._route.overall)
        pause = self._messages[0].part.manner.pause if self._messages and self._route.link.paced else 0
        moments = (self._paused_until, self._retry_at, self._sent_at + pause)
        return max(max(moments) - now, 0, *(pacer.wait(now, share) for pacer in pacers))

    def _next_is_free(self) -> bool:
        queue = self._messages or self._closings
        bubble = self._route.bubbles.get(queue[0].closes if queue else next(iter(self._previews)))
        return self._route.link.channel.capabilities.edits_are_free and bool(bubble and bubble.ref)

    async def _send_next(self) -> None:
        pacers = () if self._next_is_free() else (self._pacer,)
        self._route.overall.record(time.monotonic())
        try:
            if queue := self._messages or self._closings:
                in_its_place = await deliver(self._route, queue[0])
                queue.popleft()
                queue.extendleft(reversed(in_its_place))
            else:
                key = next(iter(self._previews))
                await show(self._route, key, self._previews.pop(key))
            self._backoff.reset()
            self._sent_at = time.monotonic()
        except RateLimited as limit:
            self._paused_until = time.monotonic() + limit.seconds
        except Exception as error:
            if isinstance(error, Misconfigured):
                self._route.alert(error.problem, self._route.link.name)
            level = logging.DEBUG if isinstance(error, ChannelError) else logging.ERROR
            log.log(
                level, "Sending on %s failed; it will be tried again.", self._route.link.name, exc_info=True
            )
            self._retry_at = time.monotonic() + self._backoff.next()
        # Counted from the reply, so that jitter cannot squeeze two sends into one window.
        for pacer in pacers:
            pacer.record(time.monotonic())
