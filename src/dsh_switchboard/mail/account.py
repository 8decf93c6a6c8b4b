"""One configured mailbox: its login, and who is waiting for its mail."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import cached_property

from cachetools import TTLCache

from dsh_switchboard.core.tasks import Tasks, wait_for
from dsh_switchboard.mail.settings import MailSettings
from dsh_switchboard.mailbox import open_mailbox
from dsh_switchboard.mailbox.interface import LoggedOut, Mailbox
from dsh_switchboard.mailbox.letters import Query, Summary
from dsh_switchboard.model.channel import ChannelError
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.net.proxy import Proxy

log = logging.getLogger(__name__)

LoginEnded = Callable[[Problem | None], Awaitable[None]]

_RECENT_KEPT = 300.0  # an open page asks often, and calls may be rationed
_LOOK_FOR_LOGIN_EVERY = 10.0  # it may have been made in a terminal


class Account:
    def __init__(self, name: str, settings: MailSettings, proxy: Proxy) -> None:
        self.name, self.settings, self._proxy = name, settings, proxy
        self.login_link = ""
        """Set while a login waits for a person."""
        self.login_problem: Problem | None = None
        self.is_followed = False
        self.doubts: TTLCache[int, tuple[str, float]] = TTLCache(100, 86_400)
        """By a draft's hash: the key and the time of an attempt whose outcome is unknown."""
        self._recent: TTLCache[None, tuple[Summary, ...]] = TTLCache(1, _RECENT_KEPT)
        self._waiting: set[asyncio.Future[Summary]] = set()
        self._tasks, self._logged_in = Tasks(), asyncio.Event()
        self._link_known: asyncio.Event | None = None

    @cached_property
    def mailbox(self) -> Mailbox:
        return open_mailbox(self.settings, self._proxy)

    async def begin_login(self, on_end: LoginEnded | None = None) -> str:
        """The link to open, or nothing if none is needed. The login then goes on by itself."""
        if await self.mailbox.is_logged_in():
            return ""
        if self._link_known is None:
            self._link_known, self.login_problem = asyncio.Event(), None
            self._tasks.spawn(self._log_in(self._link_known, on_end))
        await self._link_known.wait()
        if problem := self.login_problem:
            raise ChannelError(problem.code, problem.detail)
        return self.login_link

    async def until_logged_in(self) -> None:
        self.changed()
        self._logged_in.clear()
        while not await self.mailbox.is_logged_in():
            await wait_for(self._logged_in, _LOOK_FOR_LOGIN_EVERY)
            self._logged_in.clear()

    async def log_out(self) -> None:
        await self.mailbox.log_out()
        self.changed()

    async def recent(self) -> tuple[Summary, ...]:
        if (mails := self._recent.get(None)) is None:
            if not await self.mailbox.is_logged_in():
                raise LoggedOut
            mails = self._recent[None] = (await self.mailbox.find(Query())).mails
        return mails

    def changed(self) -> None:
        self._recent.clear()

    def arrived(self, mail: Summary) -> None:
        self.changed()
        while self._waiting:
            if not (waiter := self._waiting.pop()).done():
                waiter.set_result(mail)

    async def next_mail(self, seconds: float) -> Summary | None:
        waiter: asyncio.Future[Summary] = asyncio.Future()
        self._waiting.add(waiter)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    return await (waiter if self.is_followed else self._follow_for_one())
            return None
        finally:
            self._waiting.discard(waiter)

    async def close(self) -> None:
        await self._tasks.cancel()
        if "mailbox" in vars(self):
            await self.mailbox.close()

    async def _follow_for_one(self) -> Summary | None:
        async with aclosing(self.mailbox.follow({})) as news:
            async for mail, _ in news:
                if mail:
                    return mail
        return None

    async def _log_in(self, link_known: asyncio.Event, on_end: LoginEnded | None) -> None:
        def show(link: str) -> None:
            self.login_link = link
            link_known.set()

        try:
            await self.mailbox.log_in(show)
            self._logged_in.set()
            log.info("%s is logged in.", self.name)
        except ChannelError as error:
            self.login_problem = error.problem
            log.warning("%s could not be logged in: %s", self.name, error)
        finally:
            was_shown, self.login_link, self._link_known = self.login_link, "", None
            link_known.set()
        if was_shown and on_end:
            await on_end(self.login_problem)
