"""One Harness session, kept in step with its conversation's backlog.

After any doubt the session's log is read again and whatever it shows is acted on, so recovery is
the ordinary path and not a second one.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from sqlalchemy import Connection

from dsh_switchboard.core.background import Background
from dsh_switchboard.core.backlog import Backlog
from dsh_switchboard.core.directory import Chat
from dsh_switchboard.core.prompt import prompt_for
from dsh_switchboard.core.running import RunningTurn
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.settle import settle
from dsh_switchboard.core.tab import Tab
from dsh_switchboard.core.vision import seeing_model
from dsh_switchboard.harness.client import is_borrowed
from dsh_switchboard.harness.feed import Feed
from dsh_switchboard.model.chat import Person
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import File
from dsh_switchboard.model.records import Entry, SessionRecord
from dsh_switchboard.model.turn import Ending, Input, Origin, Turn
from dsh_switchboard.store import inbox, sessions
from dsh_switchboard.store.retention import MESSAGES_KEPT


class Session:
    def __init__(
        self, services: Services, record: SessionRecord, backlog: Backlog, wake: Callable[[], None]
    ) -> None:
        self.record, self.harness = record, services.hosts[record.host]
        self.running: RunningTurn | None = None
        self.background = Background(services, record, self.harness)
        self.tab = Tab(services, record)
        self.failed_models: set[str] = set()
        """Those that ran out or were withdrawn during the latest turn."""
        self.is_behind = False
        """Something may have happened in it that nobody here is waiting for."""
        self._services, self._backlog, self._wake = services, backlog, wake
        self._feed: Feed | None = None
        self._lock = asyncio.Lock()
        self._unconfirmed: set[str] = set()  # tickets sent, but not yet seen in the feed
        self._may_be_stalled = False
        self._cancelled: Turn | None = None
        self._active_at = time.monotonic()

    @property
    def is_attached(self) -> bool:
        return self._feed is not None and not self._feed.is_lost

    @property
    def has_open_turn(self) -> bool:
        return self.is_attached and self._feed is not None and self._feed.transcript.turn is not None

    @property
    def silent_for(self) -> float:
        resumed_at = self.running.resumed_at if self.running else 0
        return time.monotonic() - max(self._active_at, resumed_at, self._feed.heard_at if self._feed else 0)

    def suits(self, chat: Chat) -> bool:
        is_placed = self.harness in self._services.hosts.serving(*chat.placement)
        return is_placed and self.record.restricted == chat.mode.restricted

    def touch(self) -> None:
        self._active_at = time.monotonic()

    def held(self) -> list[Entry]:
        """The pending entries that the Harness has been given, and that must not be sent again."""
        if self._feed is None:
            return []
        transcript = self._feed.transcript
        turns = filter(None, (*transcript.finished, transcript.turn))
        items = (*transcript.queued, *(item for turn in turns for item in turn.inputs))
        tickets = self._unconfirmed.union(item.ticket for item in items)
        return [entry for entry in self._backlog if entry.ticket in tickets]

    def active(self) -> list[Entry]:
        """The entry whose turn it is, then its steers."""
        held = self.held()
        head = [self.running.entry] if self.running and self.running.entry in held else held[:1]
        return head + [entry for entry in held if entry not in head and entry.origin is Origin.CHAT]

    def scene(self, principal: Person, reply_to: str = "") -> Scene:
        return Scene(
            self._backlog.address,
            self.record.id,
            self.record.restricted,
            self.record.folder,
            principal,
            reply_to,
            self.tab.is_prompted(),
            host=self.record.host,
        )

    async def sync(self, position: int = 0) -> Feed:
        """Act on all that the feed has brought, having read it at least up to `position`."""
        async with self._lock:
            feed = self._feed if self._feed and not self._feed.is_lost else await self._attach()
            await feed.reach(position)
            transcript = feed.transcript
            while transcript.arrivals or transcript.finished:
                if transcript.arrivals:
                    await self._note_arrival(transcript.arrivals.popleft())
                else:
                    await self._settle(transcript.finished[0])
                    transcript.finished.popleft()
            if transcript.turn is None:
                await self._tidy(feed)
            elif position or transcript.turn.steps or self.running:  # else it may still be taking its inputs
                await self._watch(feed, transcript.turn)
            self.is_behind = False
            return feed

    async def prompt(self, entry: Entry, *, steer: bool = False) -> None:
        feed = await self.sync()
        services = self._services
        has_pictures = any(attachment.picture_path for attachment in entry.message.attachments)
        sees = has_pictures and bool(seeing_model(services, self._backlog.address))
        await self._instruct(entry)
        is_far = self.harness.settings.is_remote and not self.record.restricted
        files = await asyncio.to_thread(_files_of, entry.message) if is_far else []
        async with self._lock:
            if entry in self._backlog and feed is self._feed and entry not in self.held():
                self._unconfirmed.add(entry.ticket)
                self.touch()
                self.background.forgive()
                role = services.directory.role(self._backlog.address, entry.message.sender)
                text = prompt_for(
                    entry, role, restricted=self.record.restricted, sees_pictures=sees, has_paths=not is_far
                )
                await feed.prompt(
                    entry.ticket, text, steer=steer, timezone=services.config.timezone, files=files
                )

    @property
    def is_at_rest(self) -> bool:
        """Only of a restricted session is it known that no work goes on between turns."""
        is_busy = self._lock.locked() or self.has_open_turn or self.running or self.is_behind
        return self.record.restricted and not is_busy

    async def detach(self) -> None:
        if self._feed:
            await self._feed.close()

    async def halt(self, subagents: Sequence[str], *, jobs: bool) -> int:
        """End work that runs beside the turns. Returns how much there was."""
        feed = await self.sync()
        await self.background.halt_subagents(feed, subagents)
        return len(subagents) + (await self.background.halt_jobs(feed) if jobs else 0)

    async def _instruct(self, entry: Entry) -> None:
        assignment = entry.message.assignment
        if assignment and assignment.instructions not in ("", self.record.instructions):
            self.record.instructions = assignment.instructions
            await self._services.database.run(sessions.instruct, self.record)

    async def _attach(self) -> Feed:
        self._feed = await self.harness.follow(self.record, self._wake)
        self._unconfirmed.clear()
        self._may_be_stalled = True
        return self._feed

    async def _note_arrival(self, item: Input) -> None:
        self._unconfirmed.discard(item.ticket)
        # The Harness drops its queue when it stops, so what can be replayed is stored at once.
        is_remembered = not item.at or time.time() - item.at < MESSAGES_KEPT
        if item.origin is not Origin.CHAT and item.origin.is_replayable and is_remembered:
            await self._adopt(item)

    async def _adopt(self, item: Input) -> None:
        """Give an input that the Harness made itself an entry, so that it is answered like any other."""
        if self.background.is_echo_of_halt(item):
            return
        principal = await self.background.principal_of(item.causes, self._backlog.address)
        if principal is None and is_borrowed(self.record.id):
            return
        principal = principal or self.record.creator
        message = Message(item.id, self._backlog.address, principal, item.text, time.time())
        entry = Entry(message, message.sent_at, item.ticket, item.origin, self.record.id)
        if await self._services.database.run(inbox.add, entry):
            self._backlog.add(entry)
            self._wake()

    async def _entries_of(self, turn: Turn) -> list[Entry]:
        is_self_started = turn.inputs and all(item.origin is not Origin.CHAT for item in turn.inputs)
        was_seen_elsewhere = turn.ending and turn.inputs and turn.inputs[0].origin is Origin.BROWSER
        if is_self_started and not was_seen_elsewhere and not self._backlog.taken_by(turn):
            await self._adopt(turn.inputs[0])
        if entries := self._backlog.taken_by(turn):
            for entry in entries:
                entry.session_id = self.record.id
            await self.background.note(turn, entries[0].message.sender)
        if entries or self._is_ours(turn):
            self.tab.note(turn, self._backlog.address, entries[0] if entries else None)
        return self._backlog.taken_by(turn)

    def _is_ours(self, turn: Turn) -> bool:
        return not is_borrowed(self.record.id) or any(item.origin is Origin.CHAT for item in turn.inputs)

    async def _watch(self, feed: Feed, turn: Turn) -> None:
        if not turn.inputs or turn.ending:
            return  # it is about to take its input, or to be settled
        if not (entries := await self._entries_of(turn)):
            if self._is_ours(turn) and self._cancelled is not turn:  # its message was stopped or given up
                self._cancelled = turn
                await feed.cancel()
                await self._end_running("stopped")
        elif self.running and self.running.entry is entries[0]:
            self.running.progress.turn = turn  # a new object after each attach
        else:
            await self._end_running("interrupted")
            message, replies = entries[0].message, self._backlog.replies(entries[0])
            scene = self.scene(message.sender, message.ref)
            self.failed_models.clear()
            self.running = RunningTurn(self._services, scene, replies, turn, self._wake)

    async def _tidy(self, feed: Feed) -> None:
        """After a cancel, an error or a crash the Harness leaves its queue standing, so we take it back."""
        await self._end_running("interrupted")
        if self._may_be_stalled:
            self._may_be_stalled = False
            for item in list(feed.transcript.queued):
                is_stored = any(entry.ticket == item.ticket for entry in self._backlog)
                if is_stored or item.origin is Origin.CHAT:
                    await feed.withdraw(item)

    async def _settle(self, turn: Turn) -> None:
        entries = await self._entries_of(turn)
        self._may_be_stalled = turn.ending is not Ending.COMPLETED
        if turn.steps:  # only then is its number safe on the Harness's disk
            self.record.settled_turn = turn.number

        def mark_settled(db: Connection) -> None:
            sessions.set_settled(db, self.record.id, self.record.settled_turn, turn.ended_at)

        if self.running:
            self.running.progress.turn = turn
            self.running.progress.stop()
        if not entries:
            await self._services.database.run(mark_settled)
            await self._end_running("stopped")
            return
        progress = self.running.progress if self.running else None
        scene = self.scene(entries[0].message.sender, entries[0].message.ref)
        verdict = await settle(self._services, self._backlog, scene, turn, progress, mark_settled)
        await self._end_running(verdict)
        for observer in self._services.observers:
            observer.turn_ended(scene, turn)

    async def _end_running(self, verdict: str) -> None:
        running, self.running = self.running, None
        if running:
            await running.end(verdict)

    async def abandon(self, verdict: str) -> None:
        """Stop showing a turn whose end may never be heard of."""
        if not self.is_attached:
            await self._end_running(verdict)


def _files_of(message: Message) -> list[File]:
    paths = (Path(attachment.path) for attachment in message.attachments if attachment.path)
    return [File(path.name, path.read_bytes()) for path in paths if path.exists()]
