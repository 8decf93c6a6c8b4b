"""Follow the inbox from a stored position, and decide what each new mail sets off."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any

from dsh_switchboard.core.services import Services
from dsh_switchboard.mail import incoming, rules
from dsh_switchboard.mail.account import Account
from dsh_switchboard.mail.settings import Rule
from dsh_switchboard.mail.threads import Thread
from dsh_switchboard.mailbox.interface import Position
from dsh_switchboard.mailbox.letters import Letter, Profile, Summary, is_address
from dsh_switchboard.model.channel import ChannelError, ChannelHost, Rate, Refused, Unreachable
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.rates import Allowance
from dsh_switchboard.store import chats

log = logging.getLogger(__name__)

_HOUR = 3600
_MOST_COUNTED = 500  # senders
_TRIES = 3
_RULE_TURNS = Rate(20, 300)  # past it a rule sends plain notices; the core would drop its turns unsaid


def chat_of(services: Services, rule: Rule | None) -> Address | None:
    chat = Address.parse(rule.chat) if rule and rule.chat else services.directory.owner_chat
    return chat if chat and chat.channel in services.directory.rules else None


class Watcher:
    def __init__(self, account: Account, services: Services, announce: Callable[[Summary], None]) -> None:
        self._account, self._settings, self._services = account, account.settings, services
        self._announce = announce
        self._turns = Allowance(_RULE_TURNS)
        self._failures: Counter[str] = Counter()
        self._replies: dict[str, list[float]] = {}
        """By address: when each mail came that we answered in the last hour."""

    async def run(self, host: ChannelHost, profile: Profile, on_caught_up: Callable[[], None]) -> None:
        state, whose = await host.recall(), self._whose(profile)
        stored = state["position"] if state.get("mailbox") == whose else {}
        self._replies = state.get("replies", {})
        async with aclosing(self._account.mailbox.follow(stored)) as news:
            async for mail, position in news:
                if mail:
                    await self._take(host, profile, mail, position)
                if position != stored:
                    await host.remember(self._state(profile, position))
                    stored = position
                if not mail:
                    on_caught_up()

    def _whose(self, profile: Profile) -> list[str]:
        return [self._settings.backend, profile.address]

    def _state(self, profile: Profile, position: Position) -> dict[str, Any]:
        return {"mailbox": self._whose(profile), "position": position, "replies": dict(self._replies)}

    async def _take(self, host: ChannelHost, profile: Profile, mail: Summary, position: Position) -> None:
        try:
            if not profile.owns(mail.sender.address):
                await self._converse(host, mail)
                if notice := await self._apply_rule(host, mail):
                    # The inbox drops a repeat but the outbox does not, so the position goes in its commit.
                    state = self._state(profile, position)
                    save = partial(chats.save_state, channel=self._account.name, state=state)
                    await self._services.delivery.post(*notice, along=save)
        except ChannelError:
            raise  # the link is made again, and this mail comes again
        except Exception:
            if self._may_try_again(mail):  # the database may have been busy or full
                raise
            log.exception("Mail %s could not be dealt with, and is passed over.", mail.id)
        self._announce(mail)

    async def _converse(self, host: ChannelHost, mail: Summary) -> None:
        sender = mail.sender.address
        if mail.is_automatic or not is_address(sender) or "/" in sender:  # a chat's key can hold no slash
            return
        message = incoming.from_stranger(self._account.name, mail)
        role = self._services.directory.role(message.address, message.sender)
        if not mail.is_verified and (self._settings.verify_senders or role > Role.MEMBER):
            if role >= Role.MEMBER:
                self._services.delivery.alert(Problem("MAIL_UNVERIFIED", sender), self._account.name)
            else:  # it knocks, but a /pair or /id would be answered to someone who may not have asked
                await host.receive([replace(message, text="")])
            return
        if role < Role.MEMBER:
            await host.receive([message])
        elif await self._is_within_cap(message.address, mail):
            letter = await self._read(mail, peek=False)
            await host.receive(
                [await asyncio.to_thread(incoming.from_letter, self._account.name, mail, letter)]
            )

    async def _apply_rule(self, host: ChannelHost, mail: Summary) -> tuple[Address, Outgoing] | None:
        """The first that fits. Returns the notice to post, if that is what it comes to."""
        name, rule = next((each for each in self._settings.rules.items() if each[1].fits(mail)), ("", None))
        if rule is None:
            return None
        services = self._services
        if (chat := chat_of(services, rule)) is None:
            services.delivery.alert(Problem("MAIL_RULE", name), self._account.name)
            return None
        is_mailed = services.directory.rules[chat.channel].type == self._settings.type
        if is_mailed and not await self._is_within_cap(chat, mail):  # it may bounce, and that fit the rule
            return None
        say = services.directory.texts(chat)
        if rule.prompt and self._turns.take(name, time.monotonic()):
            letter = await self._read(mail, peek=True)
            await host.receive([rules.turn(say, self._account.name, name, rule, mail, letter)])
            return None
        return chat, Outgoing(rules.notice(say, mail))

    async def _is_within_cap(self, chat: Address, mail: Summary) -> bool:
        """The first mail past the cap is told so. The next gets nothing, which ends any loop."""
        now, most = mail.received_at.timestamp(), self._settings.replies_per_hour
        times = [moment for moment in self._replies.pop(chat.id, ()) if moment > now - _HOUR]
        self._replies = {
            address: moments
            for address, moments in list(self._replies.items())[-_MOST_COUNTED:]
            if moments[-1] > now - _HOUR
        } | {chat.id: [*times, now][: most + 1]}
        if len(times) == most:
            told = self._services.directory.texts(chat)("mail.capped", most=most)
            ref = Thread.answering(mail).ref if chat.id == mail.sender.address else ""
            await self._services.delivery.post(chat, Outgoing(told, reply_to=ref))
        return len(times) < most

    async def _read(self, mail: Summary, *, peek: bool) -> Letter:
        """One mail that cannot be read must not hold up the rest: it goes on with what the list showed."""
        try:
            return await self._account.mailbox.read(mail.id, peek=peek)
        except (Refused, Unreachable) as error:
            if isinstance(error, Unreachable) and self._may_try_again(mail):
                raise
            log.warning("Mail %s could not be read in full: %s", mail.id, error)
            return Letter(mail, mail.snippet, is_partial=True)

    def _may_try_again(self, mail: Summary) -> bool:
        self._failures = Counter({mail.id: self._failures[mail.id] + 1})
        return self._failures[mail.id] < _TRIES
