"""The channels' lives: made, started, replaced while the gateway runs, and closed."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

from dsh_switchboard.channels import channel_type
from dsh_switchboard.config.load import Config
from dsh_switchboard.core import pairing
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.front_door import FrontDoor
from dsh_switchboard.core.links import Connection, Link
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.i18n import for_log
from dsh_switchboard.model.channel import ChannelState
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.inbound import Event
from dsh_switchboard.model.problem import Problem

log = logging.getLogger(__name__)


def make_link(config: Config, name: str) -> Link:
    rules = config.settings.channels[name]
    return Link(name, channel_type(rules.type).create(name, rules, config.proxy_for(rules)), rules.pacing)


class Connections:
    def __init__(
        self,
        services: Services,
        conversations: Conversations,
        menus: Mapping[str, Sequence[tuple[str, str]]],
        receive: Callable[[Sequence[Event]], Coroutine[Any, Any, None]],
        announce: Callable[[str], None],
    ) -> None:
        self._services, self._conversations = services, conversations
        self._menus, self._receive, self._announce = menus, receive, announce
        self._listeners: dict[str, Tasks] = {}
        self._announced: set[str] = set()
        self._changing = asyncio.Lock()
        for link in services.links.values():
            self._attach(link)

    def connect(self, link: Link) -> None:
        services = self._services
        if missing := services.config.missing.get(link.name):
            link.state, link.problem = ChannelState.DORMANT, Problem("CHANNEL_NO_CREDENTIAL", missing)
            self._on_change(link)
            return
        link.state, self._listeners[link.name] = ChannelState.STARTING, Tasks()
        connection = Connection(
            link, self._menus, self._hand_over, self._on_change, services.directory, services.database
        )
        self._listeners[link.name].spawn(connection.keep_listening())

    async def apply(self, name: str, fresh: Config) -> None:
        """Make one channel what a fresh reading of config.toml says. Its conversations go on."""
        services = self._services
        async with self._changing:
            await self._disconnect(name)
            await services.delivery.pause(name)
            if old := services.links.get(name):  # a removed one stays listed, for turns that are ending
                await old.channel.close()
                old.state, old.problem = ChannelState.OFF, None
            services.config.adopt_channel(name, fresh)
            services.directory.set_rules(name, fresh.settings.channels.get(name))
            if name not in fresh.settings.channels:
                return
            link = services.links[name] = make_link(services.config, name)
            self._attach(link)
            services.delivery.route(link)
            if name not in fresh.missing:
                await services.delivery.resume(name)
                await self._conversations.start([name])
            self.connect(link)

    async def stop_listening(self) -> None:
        for name in list(self._listeners):
            await self._disconnect(name)

    async def _hand_over(self, events: Sequence[Event]) -> None:
        """It outlasts its listener, or a message could be stored and then wait for the next start."""
        await asyncio.shield(self._services.tasks.spawn(self._receive(events)))

    async def _disconnect(self, name: str) -> None:
        self._announced.discard(name)
        if listeners := self._listeners.pop(name, None):
            await listeners.cancel()

    def _attach(self, link: Link) -> None:
        if isinstance(link.channel, FrontDoor):
            link.channel.attach(self._services, self._conversations)

    def _on_change(self, link: Link) -> None:
        delivery = self._services.delivery
        if link.problem is None:
            delivery.retry_now(link.name)
            delivery.alerts.end(where=link.name)
            if link.identity and link.name in self._services.config.settings.channels:
                log.info("Channel %s is online as %s.", link.name, link.identity.name)
            if link.name not in self._announced and link.name in self._listeners:
                self._announced.add(link.name)
                self._listeners[link.name].spawn(self._offer_pairing(link))
        elif link.problem.code in ("CHANNEL_NETWORK", "CHANNEL_RATE_LIMIT"):  # these pass by themselves
            log.warning("%s: %s", link.name, for_log(link.problem))
        else:
            delivery.alerts.begin(link.problem, link.name)

    async def _offer_pairing(self, link: Link) -> None:
        while link.identity and link.identity.pairs and not self._services.directory.owners(link.name):
            code = await pairing.issue_code(self._services.database, link.name, Role.OWNER)
            self._announce(pairing.instructions(link.identity, code))
            await asyncio.sleep(pairing.LIFETIME)
