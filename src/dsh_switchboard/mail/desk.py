"""The mail tools of one gateway. They are there while any mail channel is, and serve all of them."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.modes import AGENT
from dsh_switchboard.core.seams import Scene, Tool
from dsh_switchboard.core.services import Services
from dsh_switchboard.mail import access, arguments, reading, views, writing
from dsh_switchboard.mail.account import Account
from dsh_switchboard.mail.errand import Errand
from dsh_switchboard.mail.sharing import Sharing
from dsh_switchboard.mailbox.letters import Summary
from dsh_switchboard.model.channel import RateLimited
from dsh_switchboard.model.step import Denied


@dataclass(frozen=True, slots=True)
class _Job:
    name: str
    arguments: type[arguments.OnAccount]
    run: Callable[[Errand, Any], Awaitable[views.Json]]
    read_only: bool = False


_JOBS = (
    _Job("mail_login", arguments.Login, access.login),
    _Job("mail_logout", arguments.Logout, access.logout),
    _Job("mail_auth_status", arguments.AuthStatus, access.auth_status, read_only=True),
    _Job("mail_whoami", arguments.Whoami, access.whoami, read_only=True),
    _Job("mail_list", arguments.List, reading.list_mail, read_only=True),
    _Job("mail_read", arguments.Read, reading.read, read_only=True),
    _Job("mail_search", arguments.Search, reading.search, read_only=True),
    _Job("mail_watch", arguments.Watch, reading.watch, read_only=True),
    _Job("mail_send", arguments.Send, writing.send),
    _Job("mail_reply", arguments.Reply, writing.reply),
    _Job("mail_forward", arguments.Forward, writing.forward),
    _Job("mail_trash", arguments.Trash, writing.trash),
    _Job("mail_delete", arguments.Delete, writing.delete),
    _Job("mail_download_attachment", arguments.Download, reading.download),
)


class Desk:
    def __init__(self, services: Services, conversations: Conversations) -> None:
        self.accounts: dict[str, Account] = {}
        self._services, self._conversations = services, conversations
        self._shared: dict[str, Account] = {}
        self._sharing = Sharing(services.config, self._tools_on(self._shared), self._shared)

    def add(self, account: Account) -> None:
        self.accounts[account.name] = account
        self._services.tools.update(self._tools_on(self.accounts))
        if account.settings.share_with_harness:
            self._shared[account.name] = account
            self._sharing.start()

    async def remove(self, account: Account) -> None:
        self.accounts.pop(account.name, None)
        if self._shared.pop(account.name, None) and not self._shared:
            await self._sharing.stop()
        if not self.accounts:
            for job in _JOBS:
                self._services.tools.pop(job.name, None)

    def announce(self, account: Account, mail: Summary) -> None:
        account.arrived(mail)
        if account.name in self._shared:
            described = views.summary(mail, self._services.config.timezone)
            self._sharing.announce(views.outside(account=account.name, mail=described))

    def _tools_on(self, accounts: Mapping[str, Account]) -> dict[str, Tool[Any]]:
        modes = frozenset({AGENT.name})
        return {
            job.name: Tool(job.name, job.arguments, partial(self._run, job, accounts), modes, job.read_only)
            for job in _JOBS
        }

    async def _run(
        self, job: _Job, accounts: Mapping[str, Account], asked: arguments.OnAccount, scene: Scene
    ) -> str:
        name = asked.account or (next(iter(accounts)) if len(accounts) == 1 else "")
        if name not in accounts:
            raise Denied(f"account: name one of {', '.join(accounts)}")
        errand = Errand(job.name, accounts[name], scene, self._services, self._conversations)
        try:
            return json.dumps(await job.run(errand, asked), ensure_ascii=False)
        except RateLimited as limit:
            raise Denied(f"the mail service is limiting us; try again in {limit.seconds:.0f} s") from None
