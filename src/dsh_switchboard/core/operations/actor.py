"""A person in a conversation: the checks on what they may do there, and the steps that operations share."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from dsh_switchboard.core.conversation import Conversation
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.directory import Chat
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.session import Session
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.store import audit
from dsh_switchboard.text.inert import one_line, well_formed


@dataclass(frozen=True)
class Actor:
    services: Services
    conversations: Conversations
    address: Address
    person: Person

    @property
    def role(self) -> Role:
        return self.services.directory.role(self.address, self.person)

    @property
    def chat(self) -> Chat:
        return self.services.directory.chat(self.address)

    @property
    def conversation(self) -> Conversation:
        return self.conversations.get(self.address)

    @property
    def harness(self) -> Harness:
        return self.conversation.harness

    def may_control(self, principal: Person) -> bool:
        return self.services.directory.may_control(self.address, self.person, principal)

    def require(self, role: Role, *, in_private: bool = False) -> None:
        if self.role < role:
            raise Refusal(f"refused.needs_{role.word}")
        if in_private and self.address.is_group:
            raise Refusal("refused.private_only")

    def require_keeper(self) -> None:
        self.require(self.services.directory.keeper_role(self.address))

    def require_control(self, principal: Person) -> None:
        if not self.may_control(principal):
            raise Refusal("refused.not_yours")

    def require_agent(self) -> None:
        self.require(Role.OPERATOR)
        if self.chat.mode.restricted:
            raise Refusal("refused.agent_only")

    def audit(self, action: str, subject: str = "", detail: str = "") -> asyncio.Future[None]:
        """It is queued at once, so it need not be awaited."""
        actor = "" if self.person.at_console else self.address.of_person(self.person.id).key
        detail = well_formed(one_line(self.services.config.secrets.mask(detail), 500))
        return self.services.database.run(audit.add, audit.Deed(time.time(), actor, action, subject, detail))

    async def prefer(self, address: Address, **changes: object) -> None:
        await self.services.directory.prefer(address, **changes)
        detail = ", ".join(
            f"{name}: {'default' if value is None else value}" for name, value in changes.items()
        )
        await self.audit("settings", address.key, detail)
        for attention in set(self.services.attention.values()):
            attention.settings_changed(address)

    async def agent_session(self) -> Session:
        """The current one, which the Harness is sure to have."""
        self.require_agent()
        with needing_harness():
            session = await self.conversation.current_for(self.chat, self.person)
            await session.sync()
        return session

    async def start_afresh(self) -> None:
        self.require_keeper()
        for entry in self.conversation.active()[:1]:
            self.require_control(entry.message.sender)
        await self.conversation.reset(lambda replies: replies.stopped())
        await self.halt_background(self.conversation, jobs=False)

    async def halt_background(self, conversation: Conversation, *, jobs: bool) -> int:
        """Of what they may control. Returns how much there was."""
        count = 0
        await conversation.current()
        for session in (session for session in conversation.sessions if not session.record.restricted):
            background = session.background
            children = [child for child, person in background.subagents.items() if self.may_control(person)]
            ends_jobs = jobs and self.may_control(background.last_principal)
            with suppress(HarnessAway):  # then they ended with it
                if children or ends_jobs:
                    count += await session.halt(children, jobs=ends_jobs)
        return count


@contextmanager
def needing_harness() -> Iterator[None]:
    try:
        yield
    except HarnessAway:
        raise Refusal("cause.NO_HARNESS") from None
