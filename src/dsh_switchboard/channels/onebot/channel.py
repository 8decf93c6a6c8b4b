"""The Channel: one WebSocket to the QQ client, for events and calls alike."""

from __future__ import annotations

from contextlib import suppress

from dsh_switchboard.channels.onebot.client import greet, target
from dsh_switchboard.channels.onebot.content import author_of
from dsh_switchboard.channels.onebot.inflow import Inflow
from dsh_switchboard.channels.onebot.lookups import Lookups
from dsh_switchboard.channels.onebot.media import download
from dsh_switchboard.channels.onebot.memory import Memory
from dsh_switchboard.channels.onebot.outflow import Outflow
from dsh_switchboard.channels.onebot.settings import OneBotSettings
from dsh_switchboard.channels.onebot.sockets import Dialler, Listener, NobodyDialled
from dsh_switchboard.model.channel import (
    Capabilities,
    Channel,
    ChannelHost,
    Fetch,
    Identity,
    Rate,
    Unreachable,
)
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Attachment, Message
from dsh_switchboard.model.outbound import File, Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.split import Limit


class OneBotChannel(Channel):
    # QQ publishes neither a length limit nor the thresholds of its risk control.
    capabilities = Capabilities(
        limit=Limit(3000),
        markup="plain",
        bundle=range(3, 11),
        largest_file=30 << 20,  # as base64, it must fit a frame of 50 MiB
        mentions=True,
        reactions=tuple("👍👏💪❤😂😊😭😄🔥🎉👀👌🌹☕❔"),
        pokes=True,
        private_rates=(Rate(1, 1), Rate(30, 60)),
        group_rates=(Rate(1, 1), Rate(20, 60)),
        overall_rates=(Rate(1, 0.3), Rate(60, 60)),
    )

    def __init__(self, name: str, settings: OneBotSettings, proxy: Proxy) -> None:
        self._name = name
        self._sockets = _sockets(settings, proxy)
        self.own_host = self._sockets.own_host
        self._memory = Memory()
        self._outflow: Outflow | None = None

    async def listen(self, host: ChannelHost) -> None:
        async with self._sockets.link() as link:
            client = await greet(link)
            has_run_before = await self._memory.load(host, client.id)
            self._outflow = Outflow(client, self._memory)
            host.online(client.identity)
            await Inflow(self._name, client, host, self._memory).run(recovering=has_run_before)
            if link.failure:
                raise link.failure

    async def send(self, address: Address, part: Part) -> str:
        with self._connected.minding_risk_control(part):
            return await self._connected.send(address, part)

    async def send_file(self, address: Address, part: Part, content: bytes) -> str:
        with self._connected.minding_risk_control(part):
            return await self._connected.send_file(address, part, content)

    async def find_sent(self, address: Address, part: Part, since: float) -> str:
        return await self._connected.find_sent(address, part, since)

    async def complete(self, message: Message) -> Message:
        return await Lookups(self._connected.client, self._memory, message.address.chat).complete(message)

    async def download(self, attachment: Attachment, fetch: Fetch) -> File | str:
        return await download(self._connected.client, attachment, fetch)

    async def react(self, address: Address, ref: str, emoji: str) -> None:
        await self._connected.client.react(address, ref, emoji)

    async def poke(self, address: Address, person_id: str) -> None:
        await self._connected.client.link.call("send_poke", {**target(address), "user_id": int(person_id)})

    async def members(self, group: Address) -> list[Person]:
        client = self._connected.client
        people = map(author_of, await client.link.call("get_group_member_list", target(group)))
        return [person for person in people if person.id != client.id]

    async def saved_stickers(self) -> list[str]:
        return list(map(str, await self._connected.client.link.call("fetch_custom_face", {"count": 200})))

    async def close(self) -> None:
        await self._sockets.close()

    @property
    def _connected(self) -> Outflow:
        if self._outflow is None:
            raise Unreachable("CHANNEL_NETWORK", "the QQ client is not connected yet")
        return self._outflow


async def check(settings: OneBotSettings, proxy: Proxy, in_use: bool) -> Identity:
    """A client serves any number of forward links, but a port has one listener, and may get no call yet."""
    sockets = _sockets(settings, proxy)
    try:
        if settings.url or not in_use or not settings.token:
            with suppress(NobodyDialled):
                async with sockets.link() as link:
                    return (await greet(link)).identity
        return Identity(f"the QQ account that dials in at {settings.listen}")
    finally:
        await sockets.close()


def _sockets(settings: OneBotSettings, proxy: Proxy) -> Dialler | Listener:
    return Dialler(settings, proxy) if settings.url else Listener(settings)
