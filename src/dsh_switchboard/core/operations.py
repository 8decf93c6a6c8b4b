"""What a person can have done. Each operation checks their right itself, whoever calls it."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.core import pairing
from dsh_switchboard.core.conversation import Conversation
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.directory import Chat
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.modes import Mode
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.session import Session
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.model.turn import Origin
from dsh_switchboard.store import chats, inbox

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Status:
    chat: Chat
    model: str
    folder: str
    """Empty where the reader should not see this machine's paths."""
    running_for: float | None
    waiting: int
    harness_problem: Problem | None
    links: tuple[Link, ...]
    """For an owner, in private."""


@dataclass(frozen=True, slots=True)
class Operations:
    """As `person`, in the conversation at `address`."""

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

    async def status(self) -> Status:
        self._require(Role.MEMBER)
        conversation, settings = self._conversation, self.services.config.settings
        current = await conversation.current()
        running = next((session.running for session in conversation.sessions if session.running), None)
        folder = (
            current.record.folder if current and not current.record.restricted else str(settings.workspace)
        )
        sees_machine = not self.address.is_group and self.role >= Role.OPERATOR
        return Status(
            chat=self.chat,
            model=settings.harness.model,
            folder=folder if sees_machine and not self.chat.mode.restricted else "",
            running_for=running.age if running else None,
            waiting=len(conversation.backlog) - (len(conversation.active()) if running else 0),
            harness_problem=self.services.harness.problem,
            links=tuple(self.services.links.values()) if sees_machine and self.role is Role.OWNER else (),
        )

    async def stop(self, which: str = "") -> None:
        """The running turn; or, given a ticket or a message's id, that message wherever it is in line."""
        conversation = self._conversation
        active = conversation.active()
        if which and not any(which in (entry.ticket, entry.message.id) for entry in active):
            active = [entry for entry in conversation.backlog if which in (entry.ticket, entry.message.id)]
        if not active:
            raise Refusal("turn.nothing_running")
        self._require_control(active[0].message.sender)
        await conversation.stop(active, conversation.backlog.replies(active[0]).stopped())

    async def retry(self, manner: Literal["again", "continue"], ticket: str = "") -> None:
        """Run the turn with this ticket once more, or else the conversation's last turn."""
        conversation = self._conversation
        entries = await self.services.database.run(inbox.finished_turn, self.address, ticket)
        if not entries or (conversation.backlog and not ticket):
            raise Refusal("turn.nothing_to_retry")
        self._require_control(entries[0].message.sender)
        entries = entries[:1] if manner == "continue" else entries
        for entry in entries:
            entry.renew(manner)
            entry.due_at, entry.reruns = time.time(), 0
            entry.session_id = "" if entry.origin is Origin.CHAT else entry.session_id
        await self.services.database.run(inbox.reopen, entries)
        for entry in entries:
            conversation.backlog.add(entry)
        conversation.wake()

    async def reset(self) -> int:
        """Returns how many messages were stopped."""
        self._require_keeper()
        for entry in self._conversation.active()[:1]:
            self._require_control(entry.message.sender)
        return await self._conversation.reset()

    async def set_language(self, language: str) -> None:
        self._require_keeper()
        await self.services.directory.prefer(self.address, language=language)

    async def set_planning(self, on: bool) -> None:
        self._require(Role.OPERATOR)
        if self.chat.mode.restricted:
            raise Refusal("refused.agent_only")
        try:
            session = await self._conversation.current_for(self.chat.mode, self.person)
            worked = await (await session.sync()).command("/plan" if on else "/plan off")
        except HarnessAway:
            raise Refusal("cause.NO_HARNESS") from None
        if not worked:
            raise ProblemError("TURN_FAILED", "the Harness refused /plan")

    def decide(self, code: str, approved: bool) -> None:
        self.services.asks.decide(self.address, self.person, code, approved)

    def answer(self, code: str, text: str) -> None:
        self.services.asks.answer(self.address, self.person, code, text)

    def pick(self, code: str, number: int | None) -> None:
        self.services.asks.pick(self.address, self.person, code, number)

    async def set_mode(self, mode: Mode) -> bool:
        """For the whole chat. True if that crossed between `agent` and a restricted mode."""
        self._require(Role.OWNER)
        chat, directory = self.address.chat, self.services.directory
        crosses = directory.chat(chat).mode.restricted != mode.restricted
        await directory.prefer(chat, mode=mode.name)
        if crosses:
            self.conversations.get(chat)
            for conversation in self.conversations:
                if conversation.address.chat == chat:
                    await self._suspend(conversation)
        return crosses

    async def grant(self, subject: Address, role: Role) -> None:
        """Give a person a role, admit a group as MEMBER, or shut either out as DENIED."""
        self._require(Role.OWNER)
        directory = self.services.directory
        if not subject.is_group and subject.id == self.person.id:
            raise Refusal("access.not_yourself")
        if not directory.can_grant(subject, role):
            raise Refusal("access.fixed_in_file")
        await directory.grant(subject, role)
        log.info("%s made %s %s.", self.person.id, subject.key, role.word)
        for conversation in self.conversations:
            active = conversation.active()
            if active and not directory.may_prompt(conversation.address, active[0].message.sender):
                refusal = conversation.backlog.replies(active[0]).problem(Problem("NOT_ALLOWED"), retry=False)
                await conversation.stop(active, refusal)

    async def knocks(self) -> list[tuple[Address, str]]:
        self._require(Role.OWNER, in_private=True)
        return await self.services.database.run(chats.recent_knocks, self.address.channel, 8)

    async def invite(self, role: Role) -> tuple[str, str]:
        """A code, and a link that sends it if the platform has such links."""
        self._require(Role.OWNER, in_private=True)
        code = await pairing.issue_code(self.services.database, self.address.channel, role)
        identity = self.services.links[self.address.channel].identity
        return code, identity.pairing_link.format(code=code) if identity else ""

    async def pair(self, code: str) -> Role:
        self._require(Role.STRANGER, in_private=True)
        directory, channel = self.services.directory, self.address.channel
        role = await pairing.spend_code(self.services.database, channel, code)
        if role is None or (role is Role.OWNER and directory.owners(channel)):
            raise Refusal("pair.wrong")
        await directory.grant(self.address, max(role, directory.standing(self.address)))
        log.info("%s (%s) paired on %s as %s.", self.person.label, self.person.id, channel, role.word)
        return self.role

    @property
    def _conversation(self) -> Conversation:
        return self.conversations.get(self.address)

    async def _suspend(self, conversation: Conversation) -> None:
        session = await conversation.current()
        if (
            session
            and session.record.restricted
            != self.services.directory.chat(conversation.address).mode.restricted
        ):
            active = conversation.active()
            await conversation.reset()
            for entry in active[:1]:
                notice = conversation.backlog.replies(entry).problem(Problem("SUSPENDED"), retry=False)
                await self.services.delivery.post(conversation.address, notice)
            self.services.tasks.spawn(_end_jobs(session))

    def _require(self, role: Role, *, in_private: bool = False) -> None:
        if self.role < role:
            raise Refusal(f"refused.needs_{role.word}")
        if in_private and self.address.is_group:
            raise Refusal("refused.private_only")

    def _require_keeper(self) -> None:
        """One's own private conversation is one's own; a group's is its operators' in `agent` mode."""
        if not self.address.is_group:
            self._require(Role.MEMBER)
        else:
            self._require(Role.OWNER if self.chat.mode.restricted else Role.OPERATOR)

    def _require_control(self, principal: Person) -> None:
        if not self.services.directory.may_control(self.address, self.person, principal):
            raise Refusal("refused.not_yours")


async def _end_jobs(session: Session) -> None:
    with suppress(HarnessAway):  # then they ended with it
        await (await session.sync()).end_jobs()
