"""Tell the owner of trouble, once, and by a way that the trouble itself does not block."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

from dsh_switchboard.config.load import Config
from dsh_switchboard.core.compose import compose
from dsh_switchboard.core.directory import Directory
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.i18n import Texts, for_log
from dsh_switchboard.model.channel import ChannelError, ChannelState, Rate
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.rates import Allowance
from dsh_switchboard.model.turn import Ending, Turn
from dsh_switchboard.net.failures import NETWORK_ERRORS, describe
from dsh_switchboard.net.webhook import post_text
from dsh_switchboard.text.inert import escape
from dsh_switchboard.text.markdown import render

log = logging.getLogger(__name__)

NO_BALANCE, DISK_FULL = "INSUFFICIENT_QUOTA", "DISK_FULL"
_DOWN = (ChannelState.RECONNECTING, ChannelState.DORMANT)
_WEBHOOK_PAUSES = (2.0, 30.0, 300.0, 0.0)


class Alerts:
    def __init__(
        self,
        config: Config,
        directory: Directory,
        links: Mapping[str, Link],
        post: Callable[[Address, Outgoing], Coroutine[Any, Any, None]],
        tasks: Tasks,
    ) -> None:
        self._config, self._directory, self._links = config, directory, links
        self._post, self._tasks = post, tasks
        self._events, self._outages = Allowance(Rate(1, 3600)), Allowance(Rate(4, 3600))
        self._standing: set[tuple[str, str]] = set()

    def tell(self, problem: Problem, where: str = "") -> None:
        """Of something that happened: at most once an hour."""
        if (problem.code, where) not in self._standing and self._events.take(
            (problem.code, where), time.monotonic()
        ):
            self._announce(problem, where)

    def begin(self, problem: Problem, where: str = "", seen_in: Address | None = None) -> None:
        """Of a state that lasts until `end`."""
        if (key := (problem.code, where)) not in self._standing and self._outages.take(key, time.monotonic()):
            self._standing.add(key)
            self._announce(problem, where, seen_in)

    def end(self, *, code: str = "", where: str = "") -> None:
        if self._standing:
            self._standing = {
                key for key in self._standing if key[0] != code and not (where and key[1] == where)
            }

    def disk_is_full(self, is_full: bool) -> None:
        self.begin(Problem(DISK_FULL)) if is_full else self.end(code=DISK_FULL)

    def turn_ended(self, scene: Scene, turn: Turn) -> None:
        if turn.ending is Ending.COMPLETED and turn.requests and not turn.usage.total:
            self.begin(Problem("NO_USAGE", turn.requests[-1].model))
        if turn.problem and turn.problem.code == NO_BALANCE:
            self.begin(turn.problem, seen_in=scene.address)
        elif turn.ending is Ending.COMPLETED:
            self.end(code=NO_BALANCE)

    def _announce(self, problem: Problem, where: str, seen_in: Address | None = None) -> None:
        log.warning("%s%s", f"{where}: " if where else "", for_log(problem))
        if (chat := self._reachable_owner()) and chat != seen_in:
            message = Outgoing(
                _worded(self._directory.texts(chat), problem, where), "error", is_screened=False
            )
            self._tasks.spawn(
                (self._send_unstored if problem.code == DISK_FULL else self._post)(chat, message)
            )
        if url := self._config.settings.alert_webhook.get_secret_value():
            self._tasks.spawn(self._call_webhook(url, problem, where))

    def _reachable_owner(self) -> Address | None:
        usual = self._directory.owner_chat
        others = (owner for name in self._config.settings.channels for owner in self._directory.owners(name))
        for chat in filter(None, (usual, *others)):
            link = self._links.get(chat.channel)
            if link and link.state not in _DOWN and (chat == usual or link.channel.capabilities.attended):
                return chat
        return usual  # it waits in the outbox

    async def _send_unstored(self, chat: Address, message: Outgoing) -> None:
        """The outbox is on that disk."""
        channel = self._links[chat.channel].channel
        with suppress(ChannelError):
            await channel.send(chat, compose(message, channel.capabilities, self._config.secrets.mask)[0])
            return
        await self._post(chat, message)

    async def _call_webhook(self, url: str, problem: Problem, where: str) -> None:
        text = render(_worded(Texts(self._config.settings.language), problem, where)).text
        for pause in _WEBHOOK_PAUSES:
            try:
                fields = {"code": problem.code, "where": where}
                await post_text(
                    url, self._config.proxy, self._config.secrets.mask(f"Switchboard: {text}"), fields
                )
                return
            except NETWORK_ERRORS as error:
                log.warning("alert_webhook failed: %s", describe(error))
            await asyncio.sleep(pause)


def _worded(say: Texts, problem: Problem, where: str) -> str:
    return f"{escape(where)}\n{say.problem(problem)}".strip()
