"""Operations on who may do what, and on a chat's settings."""

from __future__ import annotations

import logging
from contextlib import suppress
from typing import Literal

from pydantic import ValidationError

from dsh_switchboard.config.load import TERMINAL
from dsh_switchboard.config.mistakes import explain_invalid
from dsh_switchboard.config.settings import ChatSettings
from dsh_switchboard.core import pairing
from dsh_switchboard.core.conversation import Conversation
from dsh_switchboard.core.modes import MODES, Mode
from dsh_switchboard.core.operations.actor import Actor
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.store import chats, sessions

log = logging.getLogger(__name__)

_RECENT_SESSIONS = 5  # older ones have long had no job running


class Administration(Actor):
    async def set_language(self, language: str | None) -> None:
        self.require_keeper()
        await self.prefer(self.address, language=language)

    async def set_manner(self, setting: Literal["trigger", "busy"], value: str | None) -> None:
        self.require(Role.OWNER)
        await self.prefer(self.address, **{setting: value})

    async def set_mode(self, mode: Mode | None) -> bool:
        """For the whole chat. True if that is a change, which opens a new session."""
        self.require(Role.OWNER)
        chat, directory = self.address.chat, self.services.directory
        possible = directory.rules[chat.channel].only_modes or MODES
        if mode and (mode.name not in possible or (mode.is_self_paced and chat.channel == TERMINAL)):
            raise Refusal("mode.not_here")
        former = directory.chat(chat).mode
        await self.prefer(chat, mode=mode.name if mode else None)
        if is_changed := directory.chat(chat).mode is not former:
            self.conversations.get(chat)
            for conversation in self.conversations:
                if conversation.address.chat == chat:
                    await self._suspend(conversation)
        return is_changed

    async def set_manners(self, **changes: object) -> None:
        """Any of a chat's settings that need no other step; None goes back to config.toml's."""
        self.require(Role.OWNER)
        try:
            checked = ChatSettings.model_validate(
                {key: value for key, value in changes.items() if value is not None}
            )
        except ValidationError as error:
            raise explain_invalid(error, ChatSettings, ()) from None
        await self.prefer(self.address, **changes | checked.model_dump(mode="json", exclude_unset=True))

    async def grant(self, subject: Address, role: Role) -> None:
        """Give a person a role, admit a group as MEMBER, or shut either out as DENIED."""
        self.require(Role.OWNER)
        directory = self.services.directory
        if not subject.is_group and subject.id == self.person.id:
            raise Refusal("access.not_yourself")
        if not directory.can_grant(subject, role):
            raise Refusal("access.fixed_in_file")
        directory.names.note(subject, await self.services.database.run(chats.name_at_knock, subject))
        await directory.grant(subject, role)
        await self.audit("role", subject.key, role.word)
        for conversation in self.conversations:
            for session in conversation.sessions:
                if session.running and not directory.may_prompt(
                    conversation.address, session.running.scene.principal
                ):
                    await conversation.refuse(session, Problem("NOT_ALLOWED"))

    async def knocks(self, most: int = 8) -> list[tuple[Address, str]]:
        self.require(Role.OWNER, in_private=True)
        return await self.services.database.run(chats.recent_knocks, self.address.channel, most)

    async def invite(self, role: Role) -> tuple[str, str]:
        """A code, and a link that sends it if the platform has such links."""
        self.require(Role.OWNER, in_private=True)
        code = await pairing.issue_code(self.services.database, self.address.channel, role)
        await self.audit("invite", self.address.channel, role.word)
        identity = self.services.links[self.address.channel].identity
        return code, identity.pairing_link.format(code=code) if identity else ""

    async def pair(self, code: str) -> Role:
        self.require(Role.STRANGER, in_private=True)
        directory, channel = self.services.directory, self.address.channel
        role = await pairing.spend_code(self.services.database, channel, code)
        if role is None or (role is Role.OWNER and directory.owners(channel)):
            raise Refusal("pair.wrong")
        await directory.grant(self.address, max(role, directory.standing(self.address)))
        log.info("%s (%s) paired on %s as %s.", self.person.label, self.person.id, channel, role.word)
        directory.names.note(self.address.chat, self.person.name)
        await self.audit("pair", self.address.chat.key, role.word)
        return self.role

    async def _suspend(self, conversation: Conversation) -> None:
        restricted = self.services.directory.chat(conversation.address).mode.restricted
        if await conversation.current() and not conversation.address.is_task:
            await conversation.reset(lambda replies: replies.problem(Problem("SUSPENDED"), retry=False))
        records = await self.services.database.run(sessions.all_of, conversation.address)
        for record in records[:_RECENT_SESSIONS] if restricted else ():
            if not record.restricted:
                session = conversation.session(record)
                with suppress(HarnessAway):  # then they ended with it
                    await session.halt(list(session.background.subagents), jobs=True)
