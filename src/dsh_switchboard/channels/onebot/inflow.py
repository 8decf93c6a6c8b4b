"""From a link's events to the core: each chat in order, and no chat waiting for another."""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dsh_switchboard.channels.onebot.client import Client
from dsh_switchboard.channels.onebot.content import author_of
from dsh_switchboard.channels.onebot.events import Reader, opened_from
from dsh_switchboard.channels.onebot.lookups import Lookups
from dsh_switchboard.channels.onebot.memory import SAVE_EVERY, Memory
from dsh_switchboard.channels.onebot.recovery import recover
from dsh_switchboard.channels.onebot.segments import Json
from dsh_switchboard.model.channel import ChannelError, ChannelHost
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import BotAdded, Event, Message, Recalled
from dsh_switchboard.net.failures import MALFORMED

log = logging.getLogger(__name__)

HEAD_START = 3.0  # seconds for which new messages wait for missed ones
_MOST_HELD = 500


@dataclass(frozen=True, slots=True)
class _Held:
    event: Message | BotAdded | Recalled
    look_up: asyncio.Task[Message | None] | None = None


class Inflow:
    def __init__(self, channel: str, client: Client, host: ChannelHost, memory: Memory) -> None:
        self._channel, self._client, self._host, self._memory = channel, client, host, memory
        self._link, self._reader = client.link, Reader(channel, client.id)
        self._missed: deque[Json] = deque()
        self._held: list[_Held] = []

    async def run(self, *, recovering: bool) -> None:
        """Until the link has failed and all that it brought is handed over: `receive` is never cut short."""
        recovery = asyncio.create_task(self._recover(recovering))
        recovery.add_done_callback(lambda _: self._link.news.set())
        try:
            await asyncio.wait([recovery], timeout=HEAD_START)
            while not self._link.failure or self._is_behind:
                with suppress(TimeoutError):
                    async with asyncio.timeout(SAVE_EVERY):
                        await self._link.news.wait()
                self._link.news.clear()
                await self._hand_over()
                if recovery.done() and not self._is_behind and not self._link.failure:
                    self._memory.catch_up()
                await self._memory.save_if_due(self._host)
        finally:
            for task in (recovery, *(held.look_up for held in self._held if held.look_up)):
                task.cancel()
            await self._memory.save(self._host)

    @property
    def _is_behind(self) -> bool:
        return bool(self._held or self._missed or self._link.events)

    async def _recover(self, recovering: bool) -> None:
        def found(events: Sequence[Json]) -> None:
            self._missed.extend(events)
            self._link.news.set()

        if recovering:
            await recover(self._channel, self._client, self._host, self._memory.since, found)

    async def _hand_over(self) -> None:
        while len(self._held) < _MOST_HELD and (queue := self._missed or self._link.events):
            try:
                self._hold(queue.popleft())
            except MALFORMED as error:
                log.warning("An event on %s was skipped: %r", self._channel, error)
        before, ripe = len(self._held), self._take_ripe()
        if len(self._held) < before:
            self._link.news.set()  # there is room for more
        if ripe:
            await self._host.receive(ripe)
        for event in ripe:
            if isinstance(event, Message):
                self._memory.hear(event)

    def _hold(self, raw: Json) -> None:
        event = self._reader.read(raw)
        if isinstance(event, BotAdded | Recalled):
            self._held.append(_Held(event))
        elif event and not self._memory.has_heard(event) and self._may_answer(event, raw):
            self._held.append(_Held(event, self._start_look_up(event)))

    def _may_answer(self, message: Message, raw: Json) -> bool:
        """Writing to temporary chats gets accounts restricted, so a stranger there does not even get /id."""
        group = opened_from(raw)
        if group is not None and not self._host.admits(message.address, message.sender):
            return False
        if group:
            self._memory.temporary[message.address.id] = group
        elif raw.get("sub_type") == "friend":
            self._memory.temporary.pop(message.address.id, None)
        return True

    def _start_look_up(self, message: Message) -> asyncio.Task[Message | None] | None:
        may_be_for_us = message.replying_to and message.address.is_group and not message.addressed
        if not may_be_for_us or not self._host.admits(message.address, message.sender):
            return None
        task = asyncio.create_task(self._addressed_if_quoting_us(message))
        task.add_done_callback(lambda _: self._link.news.set())
        return task

    async def _addressed_if_quoting_us(self, message: Message) -> Message | None:
        """None if the link failed first: the next one finds the message in history."""
        if (message.address, message.replying_to) in self._memory.sent:
            return replace(message, addressed=True)
        try:
            quoted = await Lookups(self._client, self._memory, message.address).message(message.replying_to)
            return replace(message, addressed=author_of(quoted).id == self._client.id)
        except (ChannelError, *MALFORMED):
            return None if self._link.failure else message

    def _take_ripe(self) -> list[Event]:
        ripe: list[Event] = []
        waiting: set[Address] = set()
        held, self._held = self._held, []
        for each in held:
            if each.event.address in waiting or (each.look_up and not each.look_up.done()):
                waiting.add(each.event.address)
                self._held.append(each)
            elif event := each.look_up.result() if each.look_up else each.event:
                ripe.append(event)
        return ripe
