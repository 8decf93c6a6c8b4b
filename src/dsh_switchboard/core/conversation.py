"""One chat, topic or thread: its messages go to the agent one at a time, in order."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from dsh_switchboard.core.backlog import Backlog
from dsh_switchboard.core.directory import Chat
from dsh_switchboard.core.new_session import new_session
from dsh_switchboard.core.reception import is_ready, make_ready
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.session import Session
from dsh_switchboard.core.tasks import wait_for
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.model.records import Entry, SessionRecord
from dsh_switchboard.model.turn import Origin
from dsh_switchboard.store import sessions
from dsh_switchboard.store.database import Work

log = logging.getLogger(__name__)

STALE_AFTER = 3600.0
_IDLE = 300.0  # then it is unloaded; nothing is lost with it
_AWAY_NOTICE_AFTER = 10.0
_QUEUE_NOTICE_AFTER = 3.0
_TRIES = 3  # a Harness that is shutting down refuses calls for a moment


class Conversation:
    """One task compares the backlog with what the sessions show, and does whatever is missing."""

    def __init__(self, services: Services, address: Address, on_dropped: Callable[[str], object]) -> None:
        self.backlog = Backlog(services, address)
        self._services, self._on_dropped = services, on_dropped
        self._sessions: dict[str, Session] = {}
        self._current: Session | None = None
        self._is_loaded = False
        self._choosing = asyncio.Lock()
        self._steers: set[Entry] = set()
        self._receiving: set[Entry] = set()
        self._wake, self._slot_news = asyncio.Event(), asyncio.Event()
        self._away_since: float | None = None
        self._told_of_outage: set[str] = set()
        self._has_had_turn = False

    @property
    def address(self) -> Address:
        return self.backlog.address

    def active(self) -> list[Entry]:
        """What Stop would stop: the running turn with its steers, or else the first message in line."""
        turns = (session.active() for session in filter(None, (self._current, *self.sessions)))
        return next(filter(None, turns), list(self.backlog)[:1])

    @property
    def sessions(self) -> list[Session]:
        return list(self._sessions.values())

    @property
    def harness(self) -> Harness:
        """That of its session, if it has one loaded."""
        chat = self._services.directory.chat(self.address)
        return self._current.harness if self._current else self._services.harness_for(chat)

    def wake(self) -> None:
        self._wake.set()
        self._slot_news.set()

    async def submit(self, entry: Entry) -> None:
        """Take a stored message. If a turn is running, the chat's `busy` setting says what happens."""
        busy = next(
            (session for session in filter(None, (self._current, *self.sessions)) if session.held()), None
        )
        active = self.active()
        self.backlog.add(entry)
        self.wake()
        if busy is None:
            return
        directory, replies = self._services.directory, self.backlog.replies(entry)
        chat = directory.chat(self.address)
        can_wait = entry.message.patient or time.time() - entry.due_at > STALE_AFTER
        is_entitled = not can_wait and directory.may_control(
            self.address, entry.message.sender, active[0].message.sender
        )
        if is_entitled and chat.busy == "steer" and busy is self._current:
            self._steers.add(entry)
        elif is_entitled and chat.busy == "interrupt":
            await self.stop(active, self.backlog.replies(active[0]).text(replies.say("turn.superseded")))
        elif chat.mode.shows_progress and busy.running and busy.running.age > _QUEUE_NOTICE_AFTER:
            await self._services.delivery.post(
                self.address, replies.text(replies.say("turn.queued"), "aside")
            )

    async def stop(self, entries: Sequence[Entry], *messages: Outgoing, along: Work | None = None) -> None:
        """Finish entries unanswered. A turn left with none is cancelled, and may take no further step."""
        self.wake()
        await self.backlog.finish(entries, *messages, along=along)
        for session in self.sessions:
            await session.abandon("stopped")

    async def refuse(self, session: Session, problem: Problem) -> None:
        """End one session's turn, and say why."""
        if entries := session.active():
            retry = problem.code in ("TURN_TIMEOUT", "BUDGET_DAY", "BUDGET_MONTH")
            replies = self.backlog.replies(entries[0])
            told = [] if problem.is_repeat else [replies.problem(problem, tools_ran=True, retry=retry)]
            await self.stop(entries, *told)

    async def reset(self, farewell: Callable[[Replies], Outgoing]) -> None:
        """The next message opens a new session. Each turn that this stops gets the farewell."""
        async with self._choosing:
            await self._load()
            if self._current and not self._current.is_attached:
                turns = [
                    [entry] for entry in self.backlog
                ]  # until the log is read, any may have been running
            else:
                turns = list(filter(None, [session.active() for session in self.sessions])) or [self.active()]
            self._current = None
            farewells = [farewell(self.backlog.replies(entries[0])) for entries in turns if entries]
            stopped = [entry for entries in turns for entry in entries]
            await self.stop(stopped, *farewells, along=lambda db: sessions.retire(db, self.address))

    async def current(self) -> Session | None:
        async with self._choosing:
            await self._load()
            return self._current

    async def current_for(self, chat: Chat, person: Person, first: Message | None = None) -> Session:
        """A session never changes sides, or hosts: a new one is opened."""
        async with self._choosing:
            await self._load()
            services, current = self._services, self._current
            if current is None or not current.suits(chat):
                harness = services.hosts.least_loaded(*chat.placement, services.slots.load)
                record = new_session(services.config, harness, self.address, chat, person, first)
                if self.address.is_task:  # it stays in its workspace after /new
                    for earlier in (await self._services.database.run(sessions.all_of, self.address))[:1]:
                        record.folder = earlier.folder
                with services.slots.expecting(harness.name):
                    await self._services.database.run(sessions.make_current, record)
                current = self._current = self.session(record)
            return current

    def is_using(self, session_id: str) -> bool:
        session = self._sessions.get(session_id)
        is_awaited = any(entry.session_id == session_id for entry in self.backlog)
        return is_awaited or bool(
            session and (session.running or (session is self._current and self.backlog))
        )

    async def release(self, session_id: str) -> None:
        async with self._choosing:
            await self._load()
            if session := self._sessions.pop(session_id, None):
                self._current = None if session is self._current else self._current
                await session.detach()

    async def take_over(self, record: SessionRecord, person: Person) -> None:
        """What a session brings from another conversation goes on with the rights of whoever brought it."""
        async with self._choosing:
            if record.address != self.address:
                record.address, record.creator = self.address, person
                await self._services.database.run(sessions.hand_over_causes, record.id, person)
            record.used_at = time.time()
            await self._services.database.run(sessions.make_current, record)
            self._current = self.session(record)

    def session(self, record: SessionRecord) -> Session:
        if record.id not in self._sessions:
            self._sessions[record.id] = Session(self._services, record, self.backlog, self.wake)
        return self._sessions[record.id]

    async def take_slot(self, session: Session, entry: Entry) -> None:
        """Returns early if the entry is stopped meanwhile."""
        while entry in self.backlog and not self._try_slot(session):
            self._slot_news.clear()
            await self._slot_news.wait()

    async def run(self) -> None:
        """Returns after a spell with nothing to do."""
        failures = 0
        while True:
            self._wake.clear()
            try:
                patience = await self._advance()
                failures, self._away_since, self._told_of_outage = 0, None, set()
            except HarnessAway:
                patience = await self._endure_outage()
            except Exception as error:
                failures += 1
                patience = await self._endure_failure(error, give_up=failures % _TRIES == 0)
            await wait_for(self._wake, _IDLE if patience is None else patience)
            is_working = self.backlog or any(session.background.subagents for session in self.sessions)
            if patience is None and not self._wake.is_set() and not is_working:
                return

    async def _advance(self) -> float | None:
        """Do the next thing. Returns how long to wait for news before looking again; None when idle."""
        self._receive()
        await self._catch_up()
        busy = next((s for s in self.sessions if s.held() or (s is self._current and s.has_open_turn)), None)
        if busy:
            return await self._mind(busy)
        self._steers.clear()
        if self._has_had_turn or not self.backlog:
            self._has_had_turn = False
            self._services.slots.release(self)  # to the back of the line
        if self.backlog:
            return await self._start(next(iter(self.backlog)))
        await self._rest()
        return None

    async def _rest(self) -> None:
        """Let go of what a chat that never falls idle would otherwise pile up."""
        for session in self.sessions:
            if self.backlog or not session.is_at_rest:
                continue
            if self._is_loaded and session is not self._current:
                self._sessions.pop(session.record.id, None)
                self._on_dropped(session.record.id)
                await session.detach()
            elif session.is_attached and session.harness.is_crowded:
                await session.detach()

    def _receive(self) -> None:
        for entry in self.backlog:
            if entry not in self._receiving and not is_ready(entry.message):
                self._receiving.add(entry)
                self._services.tasks.spawn(self._make_ready(entry))

    async def _make_ready(self, entry: Entry) -> None:
        await make_ready(self._services, self.backlog, entry)
        self._receiving.discard(entry)
        self.wake()

    async def _catch_up(self) -> None:
        if self.backlog:
            await self.current()
        named = {entry.session_id for entry in self.backlog if entry.session_id}
        for session_id in named - set(self._sessions):
            record = await self._services.database.run(sessions.get, session_id)
            # It may have been resumed elsewhere, or its host taken out of config.toml.
            if record and record.address == self.address and record.host in self._services.hosts:
                self.session(record)
        for session in self.sessions:
            is_needed = session.record.id in named or (session is self._current and bool(self.backlog))
            if is_needed or session.is_attached or session.is_behind or session.running:
                await session.sync()

    async def _mind(self, session: Session) -> float:
        held = session.held()
        for entry in [entry for entry in self.backlog if entry in self._steers - self._receiving - set(held)]:
            self._steers.discard(entry)
            await session.prompt(entry, steer=True)
            replies = self.backlog.replies(entry)
            await self._services.delivery.post(
                self.address, replies.text(replies.say("turn.steered"), "aside")
            )
        timeout = self._services.config.settings.timeouts.turn
        if session.running and session.running.is_waiting:
            self._services.slots.release(self)  # a person may take minutes
        elif held and session.silent_for >= timeout and not self._services.slots.is_waiting(self):
            await self.refuse(session, Problem("TURN_TIMEOUT"))
        elif session.silent_for < timeout:
            return timeout - session.silent_for
        return timeout

    async def _start(self, entry: Entry) -> float:
        directory, replies = self._services.directory, self.backlog.replies(entry)
        chat, age = directory.chat(self.address), time.time() - entry.due_at
        mode = chat.mode
        session = self._sessions.get(entry.session_id)
        if not is_ready(entry.message):
            return _IDLE
        if not directory.may_prompt(self.address, entry.message.sender):
            await self.backlog.finish([entry], replies.problem(Problem("NOT_ALLOWED"), retry=False))
        elif entry.session_id and (session is None or not session.suits(chat)):
            await self.backlog.finish([entry], replies.problem(Problem("SUSPENDED"), retry=False))
        elif not mode.restricted and entry.origin is Origin.CHAT and age > STALE_AFTER:
            await self.backlog.finish([entry], replies.stale(age))
        elif self._services.config.home.is_full():  # the Harness could not write the turn down
            self._services.delivery.alerts.disk_is_full(True)
            return 1.0
        else:
            self._services.delivery.alerts.disk_is_full(False)
            session = session or await self.current_for(chat, entry.message.sender, entry.message)
            if not self._try_slot(session):
                return _IDLE
            self._has_had_turn = True
            await session.prompt(entry)
        return 0

    def _try_slot(self, session: Session) -> bool:
        return self._services.slots.take(session.record.host, self, self.wake)

    async def _endure_outage(self) -> float:
        services = self._services
        services.slots.release(self)
        harness = self.harness
        self._away_since = self._away_since or time.monotonic()
        for entry in list(self.backlog) if time.monotonic() - self._away_since > _AWAY_NOTICE_AFTER else ():
            if entry.message.sender.id not in self._told_of_outage:
                self._told_of_outage.add(entry.message.sender.id)
                notice = self.backlog.replies(entry).outage(harness.problem or Problem("NO_HARNESS"))
                await services.delivery.post(self.address, notice)
        return 0.05 if harness.ready.is_set() else _AWAY_NOTICE_AFTER / 4

    async def _endure_failure(self, error: Exception, *, give_up: bool) -> float:
        log.warning("%s: %s", self.address.key, error, exc_info=not isinstance(error, ProblemError))
        self._services.slots.release(self)
        for session in self.sessions:
            await session.detach()
            session.is_behind = session.is_behind and not give_up
        if give_up:
            problem = error.problem if isinstance(error, ProblemError) else Problem("INTERNAL", repr(error))
            active = self.active()
            await self.stop(active, *(self.backlog.replies(entry).problem(problem) for entry in active[:1]))
        return 0.5

    async def _load(self) -> None:
        if not self._is_loaded:
            record = await self._services.database.run(sessions.current, self.address)
            self._current, self._is_loaded = (
                self.session(record) if record and record.host in self._services.hosts else None,
                True,
            )
