"""The conversations that are in use, and the Harness's news routed to them."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from dsh_switchboard.core.conversation import Conversation
from dsh_switchboard.core.reception import taken_over
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.session import Session
from dsh_switchboard.harness.client import Harness, is_borrowed
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.ask import Approval, Ask
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.model.step import Denied
from dsh_switchboard.store import inbox, sessions

log = logging.getLogger(__name__)


class Conversations:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._served: set[str] = set()
        self._by_address: dict[Address, Conversation] = {}
        self._by_session: dict[str, Conversation] = {}

    def __iter__(self) -> Iterator[Conversation]:
        return iter(list(self._by_address.values()))

    async def start(self, channels: Collection[str]) -> None:
        """Pick up what the last run left unanswered."""
        new = set(channels) - self._served
        self._served |= new
        for entry in await self._services.database.run(inbox.pending, commands=False):
            if entry.message.address.channel in new:
                entry.message = taken_over(entry.message)
                self.get(entry.message.address).backlog.add(entry)

    def serves(self, address: Address) -> bool:
        return address.channel in self._served and address.channel in self._services.directory.rules

    def get(self, address: Address) -> Conversation:
        address = self._services.directory.current(address)
        if address not in self._by_address:
            conversation = Conversation(self._services, address, lambda id_: self._by_session.pop(id_, None))
            self._by_address[address] = conversation
            self._services.tasks.spawn(self._run(conversation))
        return self._by_address[address]

    async def find(self, session_id: str) -> tuple[Conversation, Session] | None:
        if conversation := self._by_session.get(session_id):
            return conversation, next(s for s in conversation.sessions if s.record.id == session_id)
        record = await self._services.database.run(sessions.get, session_id)
        if record is None or record.host not in self._services.hosts:
            return None
        if record.address.channel not in self._served:
            raise HarnessAway("its channel is not running")  # as if we were down: it is replayed later
        conversation = self._by_session[session_id] = self.get(record.address)
        return conversation, conversation.session(record)

    async def require_approval(self, scene: Scene, tool: str, shown: Mapping[str, str]) -> None:
        """For a tool of ours: ask whoever may approve this turn, which counts as waiting meanwhile."""
        found = await self.find(scene.session_id)
        asker = (found and found[1].running) or self._services.asks
        if not await asker.confirm(scene, tool, shown):
            raise Denied("the person did not approve this, so it was not done")

    async def release(self, holder: Conversation, session_id: str) -> None:
        self._by_session.pop(session_id, None)
        await holder.release(session_id)

    async def discard(self, records: Sequence[SessionRecord]) -> None:
        """Stop their turns, and let go of them for good."""
        for record in records:
            holder = self.get(record.address)
            current = await holder.current()
            if current and current.record.id == record.id:
                await holder.reset(lambda replies: replies.stopped())
            for session in holder.sessions:
                if session.record.id == record.id and not record.restricted:
                    with suppress(HarnessAway):
                        await session.halt(list(session.background.subagents), jobs=True)
            await self.release(holder, record.id)

    async def move(self, old: Address, new: Address) -> None:
        await self._services.directory.move(old, new)
        await self._services.agendas.load()
        for conversation in self:
            if conversation.address.chat == old:
                del self._by_address[conversation.address]
                conversation.backlog.address = self._services.directory.current(conversation.address)
                self._by_address.setdefault(conversation.address, conversation)
        if attention := self._services.attention_in(new):
            attention.stir(new)

    def connected(self, harness: Harness) -> None:
        for conversation in self:
            conversation.wake()
        self._services.tasks.spawn(self._look_for_missed_schedules(harness))

    def asked(self, ask: Ask) -> None:
        self._services.tasks.spawn(self._route(ask))

    def stirred(self, session_id: str) -> None:
        self._services.tasks.spawn(self._look_at(session_id))

    def withdrawn(self, ask_id: str) -> None:
        for conversation in self:
            for session in conversation.sessions:
                if session.running:
                    session.running.withdraw(ask_id)

    async def _run(self, conversation: Conversation) -> None:
        await conversation.run()
        if self._by_address.get(conversation.address) is conversation:
            del self._by_address[conversation.address]
        for session in conversation.sessions:
            self._by_session.pop(session.record.id, None)
        for session in conversation.sessions:
            await session.detach()

    async def _route(self, ask: Ask) -> None:
        harness = self._services.hosts[ask.host]
        with suppress(HarnessAway):  # it is asked again on the next link
            if found := await self.find(ask.session_id):
                await found[1].sync()
            if found and found[1].running and found[1].harness is harness:
                found[1].running.ask(ask)
            elif is_borrowed(ask.session_id):
                return  # it is for whoever sits at the Harness; even passing on it would fail it
            elif isinstance(ask.about, Approval):
                await harness.decide(ask, approved=False)
            else:
                await harness.leave_unanswered(ask, "There is nobody to ask.")

    async def _look_at(self, session_id: str) -> None:
        with suppress(HarnessAway):
            if found := await self.find(session_id):
                found[1].is_behind = True
                found[0].wake()

    async def _look_for_missed_schedules(self, harness: Harness) -> None:
        """The Harness counts a schedule as delivered even if its turn died, or never reached us."""
        with suppress(HarnessAway):
            schedules = sorted(await harness.holdings.schedules(), key=lambda each: each.fired_at)
            fired = {schedule.session_id: schedule.fired_at for schedule in schedules}
            for record in await self._services.database.run(sessions.unsettled_since, fired):
                if record.address.channel in self._served:
                    conversation = self.get(record.address)
                    conversation.session(record).is_behind = True
                    conversation.wake()
