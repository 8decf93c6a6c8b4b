"""One conversation's machine, kept in step with the log, the clock and the conversation's turns."""

from __future__ import annotations

import asyncio
import logging
import math
from collections.abc import Awaitable, Sequence
from dataclasses import fields, replace
from functools import cache
from random import Random
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import Discriminator, TypeAdapter
from sqlalchemy import Connection

from dsh_switchboard.core.chat_log import ChatLog
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.instructions import persona_of
from dsh_switchboard.core.modes import SOCIAL
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.talk import Heard, Jotting, Line
from dsh_switchboard.social import clock
from dsh_switchboard.social.machine import CALLS_AT_ONCE, Machine, Moment, Outcome, Wake
from dsh_switchboard.social.mingling import Mingling
from dsh_switchboard.social.summons import Summons
from dsh_switchboard.social.waking import Waking
from dsh_switchboard.store import inbox, journal, lines, presences
from dsh_switchboard.store.database import Work
from dsh_switchboard.store.retention import DAY

if TYPE_CHECKING:
    from dsh_switchboard.social.company import Company

log = logging.getLogger(__name__)

LONGEST_TURN = 15 * 60.0
# A ban or a spent budget is a failure like any other: it is one caller's, and the rest are owed an answer.
_OUTCOMES: dict[str, Outcome] = {
    "": "done",
    "STOPPED": "stopped",
    "SUSPENDED": "dropped",
    "INTERRUPTED": "dropped",
}
_CHECK_TURN_EVERY, _AFTER_A_FAULT = 30.0, 10.0


@cache
def stored_machine() -> TypeAdapter[Mingling | Waking]:
    return TypeAdapter(Annotated[Mingling | Waking, Discriminator("mode")])


def _close(db: Connection, address: Address) -> None:
    presences.remove(db, address)
    lines.mark_read(db, address, None)


class Presence:
    def __init__(
        self,
        services: Services,
        conversations: Conversations,
        company: Company,
        address: Address,
        state: Any = None,
    ) -> None:
        self.address, self.random = address, Random()
        self.talk = asyncio.Event()
        """Set whenever a line is heard, for whoever waits for one."""
        self._services, self._conversations, self._company = services, conversations, company
        self._machine: Mingling | Waking = stored_machine().validate_python(state) if state else Mingling()
        self._saved, self._news = state, asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._is_retired = False
        self._principal_id = ""

    @property
    def machine(self) -> Mingling | Waking:
        """From one mode to the other, what both have is carried over."""
        kind = Mingling if self._services.directory.chat(self.address).mode is SOCIAL else Waking
        if not isinstance(self._machine, kind):
            shared = {each.name: getattr(self._machine, each.name) for each in fields(Machine)}
            self._machine = replace(kind(**shared), urge=None)
        return self._machine

    @property
    def log(self) -> ChatLog:
        return ChatLog(self._services, self.address)

    def moment(self) -> Moment:
        services, chat = self._services, self._services.directory.chat(self.address)
        link = services.links[self.address.channel]
        names = (*persona_of(services, chat).head.nicknames, link.identity.nickname if link.identity else "")
        zone = ZoneInfo(services.config.timezone)
        return Moment(
            clock.now(),
            self.random,
            chat.manners,
            zone,
            self.address.is_group,
            names,
            link.paced,
            chat.silent,
            lambda: (each._machine for each in self._company.in_chat(self.address) if each is not self),
        )

    def stir(self) -> None:
        self._news.set()
        if self._task is None or self._task.done():
            self._task = self._services.tasks.spawn(self._run())

    def retire(self) -> None:
        """Its chat is no longer self-paced. In `chat` mode, the last calls that wait become prompts."""
        self._is_retired = True
        self._news.set()
        address, is_served = self.address, self._conversations.serves(self.address)
        goes_on = is_served and self._services.directory.chat(address).mode.restricted
        owed = self._machine.owed()[-CALLS_AT_ONCE:] if goes_on else []

        def hand_over(db: Connection) -> list[Entry]:
            _close(db, address)
            entries = (
                Entry(line.message, line.message.sent_at) for line in lines.numbered(db, address, owed)
            )
            return [entry for entry in entries if inbox.add(db, entry)]

        handed = self._services.database.run(hand_over)
        if is_served:
            self._services.tasks.spawn(self._make_way(handed))

    def expire(self) -> bool:
        """If it has heard nothing for as long as talk is kept, and waits for nothing."""
        machine, kept = self._machine, self._services.config.settings.social.history_days * DAY
        is_at_rest = self._task is not None and self._task.done()
        is_held = machine.is_paused and not self.address.topic  # a topic takes that from its chat again
        if is_at_rest and not is_held and 0 < machine.heard_at < clock.now() - kept:
            self._is_retired = True
            self._services.database.run(_close, self.address)
        return self._is_retired

    def forget(self, person_id: str) -> None:
        if isinstance(self._machine, Waking) and person_id in (speakers := self._machine.triggers.speakers):
            self._machine.triggers.speakers = [each for each in speakers if each != person_id]
            self._services.database.run(self.saving())

    def saving(self) -> Work:
        """Of the state as it is now."""
        if self._is_retired:
            return lambda _db: None
        address, state = self.address, stored_machine().dump_python(self.machine, mode="json")
        self._saved = state
        return lambda db: presences.save(db, address, state)

    def turn_over(self, code: str) -> Work:
        """In private a failure is told, with a way to retry, so it is not tried again unasked."""
        outcome = _OUTCOMES.get(code, "failed" if self.address.is_group else "dropped")
        read = self.machine.turn_over(outcome, self.moment())
        address, save = self.address, self.saving()
        self.stir()
        for neighbour in self._company.in_chat(address):  # the place that this turn held may be free
            if neighbour._machine.is_waiting:
                neighbour.stir()

        def record(db: Connection) -> None:
            lines.mark_read(db, address, read)
            save(db)

        return record

    async def say(self, messages: Sequence[Outgoing], along: Work | None = None) -> None:
        self.machine.spoke(len(messages), self.moment())
        save = self.saving()
        await self._services.delivery.post(
            self.address, *messages, along=lambda db: (save(db), along and along(db))
        )

    async def _make_way(self, handed: Awaitable[list[Entry]]) -> None:
        """A wake must not go on in another mode: its text would be sent, or run with an owner's tools."""
        conversation = self._conversations.get(self.address)
        if wakes := [entry for entry in conversation.backlog if entry.message.is_wake]:
            await conversation.stop(wakes)
        for entry in await handed:
            await self._conversations.get(self.address).submit(entry)

    @property
    def _is_on_duty(self) -> bool:
        is_self_paced = self._services.directory.chat(self.address).mode.is_self_paced
        return is_self_paced and not self._is_retired and self._conversations.serves(self.address)

    async def _run(self) -> None:
        while self._is_on_duty:
            self._news.clear()
            try:
                next_at = await self._advance()
            except Exception:
                log.exception("%s could not be attended to.", self.address.key)
                next_at = clock.now() + _AFTER_A_FAULT
            if next_at == math.inf and not self._news.is_set():
                return
            await clock.wait(self._news, next_at)

    async def _advance(self) -> float:
        """Returns when to look again."""
        database = self._services.database
        heard = await database.run(lines.unheard, self.address, self.machine.heard)
        moment = self.moment()
        for line in heard:
            self._hear(line, moment)
            await asyncio.sleep(0)  # hundreds of long lines would hold up the event loop
        if heard:
            self.talk.set()
        if len(heard) == lines.HEARD_AT_ONCE:
            self._news.set()
        if self.machine.wake:
            await self._mind_turn()
        elif wake := self.machine.advance(moment):
            await self._begin(wake)
        await self._company.study.consider(self.address, self.machine, moment)
        if stored_machine().dump_python(self.machine, mode="json") != self._saved:
            await database.run(self.saving())
        return clock.now() + _CHECK_TURN_EVERY if self.machine.wake else self.machine.next_at(self.moment())

    def _hear(self, line: Heard, moment: Moment) -> None:
        if line.is_direct and moment.is_group and moment.is_paced:
            line = replace(line, is_direct=self._company.may_call(self.address, line.sender))
        self.machine.hear(line, moment)
        if self.machine.wake and line.sender == self._principal_id:
            self.machine.wake.principals.append(line.number)

    async def _mind_turn(self) -> None:
        """Being busy is read off the conversation, so nothing can leave it stuck."""
        conversation = self._conversations.get(self.address)
        if not any(entry.message.is_wake for entry in conversation.backlog):
            await self._services.database.run(self.turn_over("INTERNAL"))
        for session in conversation.sessions:
            if session.running and session.running.age > LONGEST_TURN:
                await conversation.refuse(session, Problem("TURN_TIMEOUT"))

    async def _begin(self, wake: Wake) -> None:
        services, conversation = self._services, self._conversations.get(self.address)
        calls = await services.database.run(lines.numbered, self.address, list(wake.calls))
        is_moot = wake.reason in ("call", "reminder") and not calls  # they were recalled
        principal = None if is_moot else await self._principal(calls)
        if principal is None:
            await services.database.run(self.turn_over("SUSPENDED"))
            return
        self._principal_id = principal.id
        wake.principals = [line.number for line in calls if line.message.sender.id == principal.id]
        summons = Summons(self.log, self.machine, wake)
        message = await summons.message(principal, calls, is_new_session=await conversation.current() is None)
        entry, save = Entry(message, message.sent_at), self.saving()
        jotting = Jotting(message.sent_at, "wake", wake.reason, principal.label if calls else "")
        address = self.address

        def record(db: Connection) -> None:
            inbox.add(db, entry)
            journal.add(db, address, jotting)
            save(db)

        await services.database.run(record)
        if self._is_retired:
            await services.database.run(inbox.dismiss, entry)
            return
        conversation = self._conversations.get(self.address)
        conversation.backlog.add(entry)
        conversation.wake()

    async def _principal(self, calls: Sequence[Line]) -> Person | None:
        """The last caller who may still prompt and pay, so that one who cannot silences nobody else."""
        if calls and not self.address.is_group:
            return calls[-1].message.sender  # if they may not, they are told
        nobody = Person("" if self.address.is_group else self.address.id)
        for person in {line.message.sender.id: line.message.sender for line in reversed(calls)}.values() or [
            nobody
        ]:
            if not await self._services.objection(
                Scene(self.address, "", True, "", person, is_prompted=bool(calls))
            ):
                return person
        return None
