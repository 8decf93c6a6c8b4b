"""Operations on a conversation's work: stop it, run it again, start afresh, see and end its schedules."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Literal

from dsh_switchboard.core.conversation import Conversation
from dsh_switchboard.core.directory import Chat
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.operations.actor import Actor, needing_harness
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.turn import Origin, Schedule
from dsh_switchboard.store import inbox, sessions


@dataclass(frozen=True, slots=True)
class Status:
    chat: Chat
    model: str
    folder: str
    """Empty where the reader should not see this machine's paths."""
    running_for: float | None
    subagents: int
    waiting: int
    harness_problem: Problem | None
    links: tuple[Link, ...]
    """For an owner, in private."""


class Control(Actor):
    async def status(self) -> Status:
        self.require(Role.MEMBER)
        conversation = self._at_work
        chat, current = self.services.directory.chat(conversation.address), await conversation.current()
        running = next((session.running for session in conversation.sessions if session.running), None)
        folder = current.record.folder if current and not current.record.restricted else chat.workspace
        sees_machine = not self.address.is_group and self.role >= Role.OPERATOR
        return Status(
            chat=chat,
            model=self.services.model_of(chat).name,
            folder=folder if sees_machine and not chat.mode.restricted else "",
            running_for=running.age if running else None,
            subagents=sum(len(session.background.subagents) for session in conversation.sessions),
            waiting=len(conversation.backlog) - (len(conversation.active()) if running else 0),
            harness_problem=conversation.harness.problem,
            links=tuple(self.services.channels) if sees_machine and self.role is Role.OWNER else (),
        )

    async def stop(self, which: str = "") -> int:
        """The running turn and its subagents; with no turn, what runs in the background, which is counted.

        Given a ticket or a message's id, it stops that message, wherever it is in line.
        """
        conversation = self._at_work
        entries = conversation.active()
        is_running = not which or any(which in (entry.ticket, entry.message.id) for entry in entries)
        if not is_running:
            entries = [entry for entry in conversation.backlog if which in (entry.ticket, entry.message.id)]
        if entries:
            self.require_control(entries[0].message.sender)
            await conversation.stop(entries, conversation.backlog.replies(entries[0]).stopped())
        halted = await self.halt_background(conversation, jobs=not entries) if is_running else 0
        if not entries and not halted:
            raise Refusal("turn.nothing_running")
        return 0 if entries else halted

    async def retry(self, manner: Literal["again", "continue"], ticket: str = "", reply_to: str = "") -> None:
        """Run the turn with this ticket once more, or else the conversation's last turn."""
        conversation = self.conversation
        entries = await self.services.database.run(inbox.finished_turn, self.address, ticket)
        has_nothing_to_continue = entries and manner == "continue" and not entries[0].session_id
        if not entries or has_nothing_to_continue or (conversation.backlog and not ticket):
            raise Refusal("turn.nothing_to_retry")
        self.require_control(entries[0].message.sender)
        # Someone else's steer would run with their rights.
        entries = [entry for entry in entries if self.may_control(entry.message.sender)]
        entries = entries[:1] if manner == "continue" else entries
        for entry in entries:
            entry.renew(manner)
            entry.due_at, entry.reruns = time.time(), 0
            entry.message = replace(entry.message, ref=reply_to or entry.message.ref)
            if manner == "again" and entry.origin is Origin.CHAT:
                entry.session_id = ""
        await self.services.database.run(inbox.reopen, entries)
        for entry in entries:
            conversation.backlog.add(entry)
        conversation.wake()

    async def schedules(self) -> list[Schedule]:
        """Those still to come, from any session that reports here: its own, and tasks'."""
        self.require(Role.OPERATOR)
        with needing_harness():
            coming = [each for _, each in await self.services.hosts.schedules() if each.next_at]
        records = await self.services.database.run(sessions.among, {each.session_id for each in coming})
        ours = {record.id for record in records if self._reports_here(record.address)}
        return [each for each in coming if each.session_id in ours]

    async def delete_schedule(self, code: str) -> Schedule:
        schedule = next((each for each in await self.schedules() if each.code == code.lower()), None)
        if schedule is None:
            raise Refusal("schedule.unknown")
        for person in await self.services.database.run(
            sessions.people_behind, schedule.session_id, [schedule.id]
        ):
            self.require_control(person)
        with needing_harness():
            record = await self.services.database.run(sessions.get, schedule.session_id)
            await self.services.hosts[record.host if record else ""].holdings.delete_schedule(schedule)
        return schedule

    def _reports_here(self, address: Address) -> bool:
        link = self.services.links.get(address.channel)
        is_relayed = link is not None and not link.channel.capabilities.attended
        return self.address in (
            address,
            self.services.directory.owner_chat if is_relayed else address.shown_in,
        )

    @property
    def _at_work(self) -> Conversation:
        """This conversation, or, if it is idle, the newest of the busy tasks that show here."""
        tasks = [
            each for each in self.conversations if each.backlog and each.address.shown_in == self.address
        ]
        return self.conversation if self.conversation.backlog or not tasks else tasks[-1]
