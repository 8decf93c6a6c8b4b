"""Hand each event to the core, and only then acknowledge it, within the platform's three seconds."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import dataclass, replace

from dsh_switchboard.channels.feishu.api import Json
from dsh_switchboard.channels.feishu.connection import Ack
from dsh_switchboard.channels.feishu.events import Reader
from dsh_switchboard.channels.feishu.history import History
from dsh_switchboard.model.channel import ChannelError, ChannelHost
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import BotAdded, Message, Recalled
from dsh_switchboard.net.failures import MALFORMED

log = logging.getLogger(__name__)

# Seconds from an event's arrival. A look-up ends before the next event stops waiting for it,
# so the core gets a chat's events in order even when one of them is slow.
_LOOKED_UP_BY, _HANDED_OVER_BY, _TOAST_BY, _ACKED_BY = 1.5, 2.0, 2.5, 3.0
_MOST_IN_HAND = 1_000
_STORED, _SEND_AGAIN = 200, 500


@dataclass(frozen=True, slots=True)
class _InHand:
    event: Message | BotAdded | Recalled
    arrived_at: float
    toast: asyncio.Future[str]


class Receiver:
    """It outlives a connection: a message that the core is storing is never cut off."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._in_hand: dict[asyncio.Task[None], _InHand | None] = {}
        self._last_of_chat: dict[Address, asyncio.Task[None]] = {}

    def take(self, host: ChannelHost, reader: Reader, envelope: Json, ack: Ack) -> None:
        if len(self._in_hand) >= _MOST_IN_HAND:
            return  # with no ack, it comes again
        try:
            event = reader.read(envelope)
        except MALFORMED as error:
            log.warning("An event on %s was skipped: %r", reader.channel, error)
            event = None
        if event is None:
            task, held = asyncio.ensure_future(ack(_STORED, None)), None
        else:
            loop, chat = asyncio.get_running_loop(), event.address.chat
            held = _InHand(event, loop.time(), loop.create_future())
            task = asyncio.create_task(self._handle(host, held, self._last_of_chat.get(chat), ack))
            self._last_of_chat[chat] = task
        self._in_hand[task] = held
        task.add_done_callback(self._forget)

    def answer(self, press: Message, toast: str) -> None:
        for held in self._presses_on(press.ref).values():
            if isinstance(held.event, Message) and held.event.press == press.press and not held.toast.done():
                held.toast.set_result(toast)

    async def presses_acked(self, ref: str) -> None:
        """A change to a card fails, or is undone, while a press on it awaits its answer."""
        if presses := self._presses_on(ref):
            await asyncio.wait(presses, timeout=_ACKED_BY)

    async def close(self) -> None:
        for task in self._in_hand:
            task.cancel()
        await asyncio.gather(*self._in_hand, return_exceptions=True)

    def _presses_on(self, ref: str) -> dict[asyncio.Task[None], _InHand]:
        return {
            task: held
            for task, held in self._in_hand.items()
            if held and isinstance(held.event, Message) and held.event.press and held.event.ref == ref
        }

    def _forget(self, task: asyncio.Task[None]) -> None:
        if (held := self._in_hand.pop(task)) and self._last_of_chat.get(held.event.address.chat) is task:
            del self._last_of_chat[held.event.address.chat]

    async def _handle(
        self, host: ChannelHost, held: _InHand, ahead: asyncio.Task[None] | None, ack: Ack
    ) -> None:
        try:
            answer = await self._hand_over(host, held, ahead)
        except (ChannelError, TimeoutError) as error:
            log.info("An event in %s is left for Feishu to send again: %r", held.event.address.key, error)
            await ack(_SEND_AGAIN, None)
        except Exception:
            log.exception("An event in %s could not be stored.", held.event.address.key)
            await ack(_SEND_AGAIN, None)
        else:
            await ack(_STORED, answer)

    async def _hand_over(
        self, host: ChannelHost, held: _InHand, ahead: asyncio.Task[None] | None
    ) -> Json | None:
        try:
            async with asyncio.timeout_at(held.arrived_at + _LOOKED_UP_BY):
                event = (
                    await self._looked_up(host, held.event) if isinstance(held.event, Message) else held.event
                )
        finally:  # also if this one is dropped, because the next waits for it alone
            await _wait(ahead, held.arrived_at + _HANDED_OVER_BY)
        if event is None:
            return {}
        await host.receive([event])
        if not (isinstance(event, Message) and event.press):
            return None
        await _wait(held.toast, held.arrived_at + _TOAST_BY)
        toast = held.toast.result() if held.toast.done() else ""
        return {"toast": {"type": "info", "content": toast}} if toast else {}

    async def _looked_up(self, host: ChannelHost, message: Message) -> Message | None:
        """What must be known before it is stored. None for a press that does not count."""
        is_admitted = host.admits(message.address, message.sender)
        if message.press:  # a forwarded card is the forwarder's message
            return message if is_admitted and await self._history.is_ours(message.ref) else None
        if not (is_admitted and message.replying_to):
            return message
        is_in_doubt = message.address.is_group and not message.addressed
        addressed = await self._history.is_ours(message.replying_to) if is_in_doubt else True
        return replace(message, addressed=addressed, unresolved=message.replying_to)


async def _wait(awaited: asyncio.Future[None] | asyncio.Future[str] | None, until: float) -> None:
    if awaited and not awaited.done():
        await asyncio.wait([awaited], timeout=until - asyncio.get_running_loop().time())
