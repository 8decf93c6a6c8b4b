"""Run a command and send its reply. Nothing here waits for a turn."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from dsh_switchboard.config.mistakes import Mistake
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.modes import AGENT, CHAT
from dsh_switchboard.core.operations import Operations
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.channel import ChannelError
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.model.problem import Problem, ProblemError, SetupError
from dsh_switchboard.model.records import Entry
from dsh_switchboard.store import inbox
from dsh_switchboard.text.inert import escape
from dsh_switchboard.text.markdown import render

log = logging.getLogger(__name__)

# "/etc/hosts is empty" is a sentence, not a command.
_COMMAND = re.compile(r"[/／]([A-Za-z][A-Za-z0-9_-]{0,31})(?:\s+(.*))?", re.DOTALL)
_TO_END_A_TURN = ("stop", "approve", "reject", "answer", "pick")
_LOOK_UP = 1.5  # seconds; some platforms want their acknowledgement within three


def is_command(message: Message) -> bool:
    return not message.assignment and bool(message.press or _COMMAND.fullmatch(message.text))


def admission_offer(say: Texts) -> Outgoing:
    choices = tuple(
        (Button(say(f"button.admit_{mode}"), f"/allow {mode}"),) for mode in (CHAT.name, AGENT.name)
    )
    return Outgoing(say("access.offer"), "notice", choices)


class Dispatcher:
    def __init__(self, services: Services, conversations: Conversations, commands: Sequence[Command]) -> None:
        self._services, self._conversations = services, conversations
        self._commands = {name: command for command in commands for name in (command.name, *command.aliases)}

    def may_try(self, message: Message, role: Role) -> bool:
        """A member may be told no; a stranger is told nothing, except by the commands meant for strangers."""
        command, _ = self._parse(message)
        if role < Role.OWNER and self._services.directory.chat(message.address).silent:
            return command is not None and command.name in _TO_END_A_TURN and role >= Role.MEMBER
        return role >= Role.MEMBER or (command is not None and role >= command.role)

    def obstacle(self, message: Message, role: Role) -> Outgoing | None:
        """Why a message that was meant for the agent does not reach it, for those who may be told."""
        directory, address = self._services.directory, message.address
        say = directory.texts(address, message.sender)
        if role < Role.MEMBER or (
            role < Role.OWNER and self._services.directory.is_discreet(message.address)
        ):
            return None
        if not directory.is_admitted(address):
            return admission_offer(say)
        if not directory.may_prompt(address, message.sender):
            return Outgoing(say("refused.agent_chat")) if message.addressed or not address.is_group else None
        return Outgoing(say("limit.unreadable" if message.has_unreadable else "limit.empty"))

    def ignore(self, message: Message) -> None:
        self._acknowledge(message, "", spent=False)

    async def perform(self, entry: Entry, *, after_restart: bool = False) -> None:
        command, _ = self._parse(entry.message)
        message = entry.message
        if (
            not (command and command.slow)
            or self._services.directory.role(message.address, message.sender) < command.role
        ):
            await self._perform(entry)
        elif after_restart:
            told = self._services.directory.texts(entry.message.address, entry.message.sender)(
                "refused.cut_off"
            )
            await self._reply(entry, told)
        else:
            self._acknowledge(message, "", spent=command.spends_buttons)
            self._services.tasks.spawn(
                self._perform(replace(entry, message=replace(entry.message, press="")))
            )

    async def _perform(self, entry: Entry) -> None:
        services, message = self._services, entry.message
        replies = Replies(message.address, entry, services.directory, services.delivery)
        command, argument = self._parse(message)
        call = Invocation(
            message,
            argument,
            replies.say,
            Operations(services, self._conversations, message.address, message.sender),
        )
        toast, spent = "", False
        try:
            reply = await self._run(command, call)
            spent = command is not None and command.spends_buttons
        except Refusal as refusal:
            text = replies.say(refusal.key, **refusal.values)
            is_untold = message.press or (
                call.do.role < Role.OWNER and self._services.directory.is_discreet(message.address)
            )
            reply, toast = (None, render(text).text) if is_untold else (text, "")
        except ProblemError as error:
            reply = replies.problem(error.problem, retry=False)
        except Mistake as mistake:
            reply = escape(str(mistake))
        except SetupError as error:
            reply = replies.problem(Problem("FILE_UNREADABLE", str(error)), retry=False)
        except Exception as error:
            log.exception("A command failed in %s.", message.address.key)
            reply = replies.problem(Problem("INTERNAL", repr(error)), retry=False)
        self._acknowledge(message, toast, spent=spent)
        await self._reply(entry, reply)
        for action in call.afterwards:
            action()

    async def _run(self, command: Command | None, call: Invocation) -> Outgoing | str | None:
        message = call.message
        if not is_command(message):
            return self.obstacle(message, call.do.role)
        if command is None:
            raise Refusal("refused.unknown_command")
        call.do.require(command.role)
        if command.agent_only:
            call.do.require_agent()
        if message.unresolved:  # it may be about the message that it quotes
            with suppress(ChannelError, TimeoutError):
                async with asyncio.timeout(_LOOK_UP):
                    call = replace(
                        call,
                        message=await self._services.links[message.address.channel].channel.complete(message),
                    )
        return await command.run(call)

    async def _reply(self, entry: Entry, reply: Outgoing | str | None) -> None:
        outgoing = Outgoing(reply) if isinstance(reply, str) else reply
        message = entry.message
        is_owners = (
            not message.address.is_group
            and self._services.directory.role(message.address, message.sender) is Role.OWNER
        )
        said = [replace(outgoing, reply_to=message.ref, is_screened=not is_owners)] if outgoing else []
        await self._services.delivery.post(
            entry.message.address, *said, along=lambda db: inbox.dismiss(db, entry)
        )

    def _parse(self, message: Message) -> tuple[Command | None, str]:
        found = _COMMAND.fullmatch(message.text)
        return (
            (self._commands.get(found[1].lower().replace("_", "-")), (found[2] or "").strip())
            if found
            else (None, "")
        )

    def _acknowledge(self, message: Message, toast: str, *, spent: bool) -> None:
        press = replace(message, address=message.address.shown_in)

        async def acknowledge() -> None:
            with suppress(ChannelError):  # a courtesy: the command has been done either way
                await self._services.links[message.address.channel].channel.acknowledge(
                    press, toast, spent=spent
                )

        if message.press:
            self._services.tasks.spawn(acknowledge())
