"""What a session has set going beyond its turn: subagents, jobs, schedules and goals, and whose they are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from dsh_switchboard.core.services import Services
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.feed import Feed
from dsh_switchboard.harness.transcript import GOAL_CAUSE
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.model.turn import Input, Turn
from dsh_switchboard.store import sessions


class Background:
    def __init__(self, services: Services, record: SessionRecord, harness: Harness) -> None:
        self._harness = harness
        self.last_principal = record.creator
        self._services, self._session_id = services, record.id
        self._recorded: set[str] = set()
        self._subagents: dict[str, Person] = {}
        self._halted: set[str] = set()

    @property
    def subagents(self) -> dict[str, Person]:
        """Those at work, each with its principal."""
        is_running = self._harness.is_running
        return {child: person for child, person in self._subagents.items() if is_running(child)}

    async def note(self, turn: Turn, principal: Person) -> None:
        self.last_principal = principal
        started = {cause for call in turn.calls.values() for cause in call.started}
        new, self._recorded = started - self._recorded, started
        if new:
            await self._services.database.run(
                sessions.remember_causes, self._session_id, list(new), principal
            )

    async def note_goal(self, principal: Person) -> None:
        await self._services.database.run(sessions.remember_causes, self._session_id, [GOAL_CAUSE], principal)

    async def principal_of(self, causes: Sequence[str], address: Address) -> Person | None:
        """Where several people set these going, the one who may do least."""
        people = await self._services.database.run(sessions.people_behind, self._session_id, causes)
        return min(people, key=partial(self._services.directory.role, address), default=None)

    async def admit_subagent(self, child_id: str, address: Address) -> Person | None:
        """Its principal; None if it was stopped."""
        if child_id in self._halted:
            return None
        if child_id not in self._subagents:
            principal = await self.principal_of([child_id], address) or self.last_principal
            self._subagents = self.subagents | {child_id: principal}
        return self._subagents[child_id]

    def is_echo_of_halt(self, item: Input) -> bool:
        """The Harness reports work that we ended as news, which would start the agent again."""
        return bool(item.causes) and item.causes[0] in self._halted

    def forgive(self) -> None:
        """A new instruction may wake a subagent that was stopped."""
        self._halted &= self.subagents.keys()

    async def halt_subagents(self, feed: Feed, children: Sequence[str]) -> None:
        self._halted.update(children)
        for child_id in children:
            await feed.interrupt_subagent(child_id)

    async def halt_jobs(self, feed: Feed) -> int:
        jobs = await feed.running_jobs()
        self._halted.update(jobs)
        for job_id in jobs:
            await feed.kill_job(job_id)
        return len(jobs)
