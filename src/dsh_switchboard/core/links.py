"""A channel with its state, and the loop that keeps it connected."""

from __future__ import annotations

import asyncio
import copy
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dsh_switchboard.core.directory import Directory
from dsh_switchboard.model.channel import (
    Channel,
    ChannelError,
    ChannelState,
    Identity,
    Misconfigured,
    RateLimited,
)
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Event
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.net.backoff import Backoff
from dsh_switchboard.store import chats
from dsh_switchboard.store.database import Database

log = logging.getLogger(__name__)

_DORMANT_RETRY = 300.0
_STEADY = 30.0  # a link that lasted this long was not part of a run of failures


@dataclass(slots=True, eq=False)
class Link:
    name: str
    channel: Channel
    paced: bool
    state: ChannelState = ChannelState.OFF
    problem: Problem | None = None
    identity: Identity | None = None


@dataclass(slots=True)
class Connection:
    """The ChannelHost of one link."""

    link: Link
    menus: Mapping[str, Sequence[tuple[str, str]]]
    deliver: Callable[[Sequence[Event]], Awaitable[None]]
    on_change: Callable[[Link], None]
    directory: Directory
    database: Database

    def online(self, identity: Identity) -> None:
        self.link.identity = identity
        self._set(ChannelState.ONLINE, None)

    async def receive(self, events: Sequence[Event]) -> None:
        await self.deliver(events)

    def admits(self, address: Address, person: Person | None = None) -> bool:
        if person is None and address.is_group:
            return self.directory.is_admitted(address)
        return self.directory.role(address, person or Person(address.id)) >= Role.MEMBER

    async def recall(self) -> dict[str, Any]:
        return await self.database.run(chats.state_of, self.link.name)

    async def remember(self, state: Mapping[str, Any]) -> None:
        await self.database.run(chats.save_state, self.link.name, copy.deepcopy(state))

    async def keep_listening(self) -> None:
        backoff = Backoff(0.25, 10)
        while True:
            began = time.monotonic()
            state, wait = ChannelState.RECONNECTING, 0.0
            try:
                await self.link.channel.listen(self)
                problem = Problem("CHANNEL_NETWORK", "the link was closed")
            except Misconfigured as error:
                state, problem, wait = ChannelState.DORMANT, error.problem, _DORMANT_RETRY
            except ChannelError as error:
                problem, wait = error.problem, error.seconds if isinstance(error, RateLimited) else 0
            except Exception as error:
                log.exception("Channel %s failed.", self.link.name)
                problem = Problem("INTERNAL", repr(error))
            self._set(state, problem)
            if time.monotonic() - began > _STEADY:
                backoff.reset()
            await asyncio.sleep(max(wait, backoff.next()))

    def _set(self, state: ChannelState, problem: Problem | None) -> None:
        link = self.link
        is_same_failure = problem and link.problem and problem.code == link.problem.code
        link.state, link.problem = state, problem
        if not is_same_failure:
            self.on_change(link)
