"""What an owner can see and do about the mailboxes from outside a turn."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

import segno

from dsh_switchboard.core.operations.actor import Actor
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.mail.account import Account
from dsh_switchboard.mail.channel import mail_channels
from dsh_switchboard.mailbox.letters import Summary
from dsh_switchboard.model.channel import ChannelError, ChannelState
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.problem import Problem

_PATIENCE = 5.0


@dataclass(frozen=True, slots=True)
class Overview:
    account: Account
    recent: tuple[Summary, ...] = ()
    problem: Problem | None = None

    @property
    def is_logged_out(self) -> bool:
        return bool(self.problem and self.problem.code == "MAIL_LOGGED_OUT")

    @property
    def qr_code(self) -> str:
        """Of the login link, as SVG."""
        code = segno.make_qr(self.account.login_link)
        return code.svg_inline(scale=5, light="#fff", svgclass=None, lineclass=None)


async def overviews(actor: Actor) -> list[Overview]:
    actor.require(Role.OWNER, in_private=True)
    accounts = (channel.account for channel in mail_channels(actor.services))
    return list(await asyncio.gather(*(_overview(actor, account) for account in accounts)))


async def log_in(actor: Actor, name: str) -> None:
    await _account(actor, name).begin_login()
    await actor.audit("mail_login", name)


async def log_out(actor: Actor, name: str) -> None:
    await _account(actor, name).log_out()
    await actor.audit("mail_logout", name)


async def _overview(actor: Actor, account: Account) -> Overview:
    link = actor.services.links[account.name]
    if link.state is ChannelState.DORMANT:  # trying a wrong password at every look would lock the account
        return Overview(account, problem=link.problem)
    try:
        async with asyncio.timeout(_PATIENCE):
            return Overview(account, await account.recent())
    except ChannelError as error:
        return Overview(account, problem=error.problem)
    except TimeoutError:
        return Overview(account, problem=Problem("CHANNEL_NETWORK", "no answer in time"))


def _account(actor: Actor, name: str) -> Account:
    actor.require(Role.OWNER, in_private=True)
    for channel in mail_channels(actor.services):
        if channel.account.name == name:
            return channel.account
    raise Refusal("connect.unknown")
