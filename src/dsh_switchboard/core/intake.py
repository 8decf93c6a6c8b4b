"""Admit what a channel heard, store it, and pass it to a conversation or a command."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from dsh_switchboard.config.manners import is_within
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.dispatch import Dispatcher, admission_offer, is_command
from dsh_switchboard.core.forgetting import recall
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.shield import Shield
from dsh_switchboard.model.channel import Rate
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.inbound import LONGEST_MESSAGE, BotAdded, ChatMoved, Event, Message, Recalled
from dsh_switchboard.model.rates import Allowance
from dsh_switchboard.model.records import Entry
from dsh_switchboard.store import chats, inbox, lines
from dsh_switchboard.text.inert import well_formed

log = logging.getLogger(__name__)

MOST_WAITING = 250
MEMBER_RATE, CHAT_RATE = Rate(30, 300), Rate(100, 300)
"""For members: enough for any person, and an end to two bots answering each other."""
STRANGER_RATE, ALL_STRANGERS_RATE = Rate(5, 900), Rate(60, 60)


@dataclass(slots=True)
class _Batch:
    """Messages in a row, which share a commit."""

    prompts: list[tuple[Entry, asyncio.Future[bool]]] = field(default_factory=list)
    talk: list[Message] = field(default_factory=list)
    awaited: set[Address] = field(default_factory=set)
    """Where that talk waits for the agent's attention."""


class Intake:
    def __init__(
        self,
        services: Services,
        conversations: Conversations,
        dispatcher: Dispatcher,
        route_task: Callable[[Message], Awaitable[Message]],
    ) -> None:
        self._route_task, self._shield = route_task, Shield(services)
        self._services, self._conversations, self._dispatcher = services, conversations, dispatcher
        self._members, self._chats = Allowance(MEMBER_RATE), Allowance(CHAT_RATE)
        self._strangers, self._all_strangers = Allowance(STRANGER_RATE), Allowance(ALL_STRANGERS_RATE)
        self._knocks, self._warnings = Allowance(Rate(1, 600)), Allowance(Rate(1, 60))

    async def start(self, channels: Collection[str]) -> None:
        for entry in await self._services.database.run(inbox.pending, commands=True):
            if entry.message.address.channel in channels:
                await self._dispatcher.perform(entry, after_restart=True)

    async def receive(self, events: Sequence[Event]) -> None:
        """What is not a prompt or talk can change what follows, so it keeps its place."""
        batch = _Batch()
        for heard in events:
            event = await self._routed(heard)
            if not (isinstance(event, Message) and self._take(event, batch)):
                await self._submit(batch)
                batch = _Batch()
                await self._handle(event)
        await self._submit(batch)

    async def _routed(self, event: Event) -> Event | None:
        """None if it has been dealt with."""
        if isinstance(event, Message) and self._shield.stops(event):
            return None
        rules = isinstance(event, Message) and self._services.directory.rules.get(event.address.channel)
        if not (isinstance(event, Message) and rules and rules.routing == "tasks"):
            return event
        try:
            return await self._route_task(event)
        except Refusal as refusal:
            entry = Entry(event, event.sent_at)
            if await self._services.database.run(inbox.add, entry, is_command=True):
                await self._refuse(entry, refusal)
            return None

    def _take(self, message: Message, batch: _Batch) -> bool:
        """False for a command, and for whatever may need a word of refusal."""
        services, address = self._services, message.address
        role, chat = services.directory.role(address, message.sender), services.directory.chat(address)
        if role < Role.MEMBER or not services.directory.is_admitted(address):
            return False
        if is_command(message) or services.asks.as_command(message) or (chat.silent and role < Role.OWNER):
            return False
        if services.delivery.is_logged(address):
            services.directory.names.hear(message)
            batch.talk.append(message)
        if not (chat.mode.is_self_paced or self._is_for_us(message)):
            return True
        if chat.mode.is_self_paced and services.delivery.is_logged(address):
            batch.awaited.add(address)
            return True
        if message.is_empty or role < chat.mode.heard:
            return False
        services.directory.names.hear(message)
        entry = Entry(message, message.sent_at)
        batch.prompts.append((entry, services.database.run(inbox.add, entry)))
        return True

    def _is_for_us(self, message: Message) -> bool:
        directory, address = self._services.directory, message.address
        chat = directory.chat(address)
        if chat.silent and directory.role(address, message.sender) < Role.OWNER:
            return False
        if message.addressed or not address.is_group:
            return True
        hours, zone = chat.manners.quiet_hours, self._services.config.timezone
        return chat.trigger == "all" and not (hours and is_within(hours, datetime.now(ZoneInfo(zone)).time()))

    async def _submit(self, batch: _Batch) -> None:
        if batch.talk:
            await self._services.database.run(lines.add, batch.talk, batch.awaited)
        for address in batch.awaited:
            if attention := self._services.attention_in(address):
                attention.stir(address)
        for entry, is_new in batch.prompts:
            if not await is_new:
                continue
            message, conversation = entry.message, self._conversations.get(entry.message.address)
            if len(message.text) > LONGEST_MESSAGE:
                await self._refuse(entry, Refusal("limit.too_long", most=f"{LONGEST_MESSAGE:,}"))
            elif len(conversation.backlog) >= MOST_WAITING:
                await self._refuse(entry, Refusal("limit.queue_full", most=MOST_WAITING))
            elif not self._is_within_rate(message):
                await self._refuse(entry, Refusal("limit.too_fast"), once=True)
            else:
                await conversation.submit(entry)

    async def _refuse(self, entry: Entry, refusal: Refusal, *, once: bool = False) -> None:
        backlog = self._conversations.get(entry.message.address).backlog
        replies = backlog.replies(entry)
        is_due = not once or self._warnings.take((backlog.address, entry.message.sender.id), time.monotonic())
        said = [replies.text(replies.say(refusal.key, **refusal.values), "error")] if is_due else []
        await self._services.delivery.post(backlog.address, *said, along=lambda db: inbox.dismiss(db, entry))

    def _is_within_rate(self, message: Message) -> bool:
        address, now = message.address, time.monotonic()
        role = self._services.directory.role(address, message.sender)
        if role <= Role.STRANGER:
            sender = (address.channel, message.sender.id)
            return self._strangers.take(sender, now) and self._all_strangers.take(address.channel, now)
        if role > Role.MEMBER or not self._services.links[address.channel].paced:
            return True
        # Commands are counted apart, so that someone who has said too much can still stop or answer.
        chat = (address.chat, is_command(message))
        return self._members.take((chat, message.sender.id), now) and self._chats.take(chat, now)

    async def _handle(self, event: Event | None) -> None:
        match event:
            case ChatMoved(old, new):
                await self._conversations.move(old, new)
            case Recalled() if event.address.channel in self._services.directory.rules:
                await recall(self._services, event)
            case BotAdded():
                await self._greet(event)
            case Message():
                await self._handle_message(event)

    async def _handle_message(self, message: Message) -> None:
        role = self._services.directory.role(message.address, message.sender)
        if role is Role.STRANGER:
            await self._knock(message.address, message.chat_title or message.sender.label)
        if not is_command(message):
            message = replace(message, text=self._services.asks.as_command(message) or message.text)
        if is_command(message):
            is_heard = self._dispatcher.may_try(message, role)
        else:
            is_heard = self._is_for_us(message) and self._dispatcher.obstacle(message, role) is not None
        if is_heard and self._is_within_rate(message):
            if role >= Role.MEMBER:
                self._services.directory.names.hear(message)
            entry = Entry(message, message.sent_at)
            if await self._services.database.run(inbox.add, entry, is_command=True):
                await self._dispatcher.perform(entry)
                return
        self._dispatcher.ignore(message)

    async def _greet(self, added: BotAdded) -> None:
        directory = self._services.directory
        if directory.role(added.address, added.by) is Role.OWNER:
            offer = admission_offer(directory.texts(added.address, added.by))
            await self._services.delivery.post(added.address, offer)
        elif directory.standing(added.address) is Role.STRANGER:
            await self._knock(added.address, added.chat_title)

    async def _knock(self, address: Address, name: str) -> None:
        if self._knocks.take(address.chat, time.monotonic()):
            log.info(
                "Ignoring %s (%r), which is not admitted. An owner's /allow lists it.", address.chat.key, name
            )
            await self._services.database.run(chats.knock, address.chat, well_formed(name[:100]))
