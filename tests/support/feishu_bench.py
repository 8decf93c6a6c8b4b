"""The Feishu channel in this process, between the stand-in and a host that only takes notes."""

import asyncio
from contextlib import asynccontextmanager

from dsh_switchboard.channels.feishu import FEISHU
from dsh_switchboard.media.download import Downloader
from dsh_switchboard.model.chat import Address
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.waiting import until
from tests.support.feishu import Feishu
from tests.support.feishu_api import private_chat

ANN, STRANGER, GROUP = "ou_ann", "ou_stranger", "oc_team"
WITH_ANN = private_chat(ANN)
PRIVATE, TEAM = Address("lark", "private", ANN), Address("lark", "group", GROUP)


class Bench:
    def __init__(self, feishu):
        self.feishu, self.channel, self.listening = feishu, None, None
        self.events, self.on_receive, self.identity = [], None, None
        self.fetch = Downloader(Proxy(), "127.0.0.1", 1 << 20)

    def online(self, identity):
        self.identity = identity

    def admits(self, _address, person=None):
        return person.id != STRANGER

    async def receive(self, events):
        self.events += events
        if self.on_receive:
            await self.on_receive(*events)

    async def start(self, proxy=None, **settings):
        """A new channel, which remembers nothing."""
        await self.stop()
        settings = FEISHU.settings.model_validate(self.feishu.settings() | settings)
        self.channel, self.identity = FEISHU.create("lark", settings, proxy or Proxy()), None
        self.listening = asyncio.create_task(self.channel.listen(self))
        await until(lambda: self.identity or self.listening.done())

    async def stop(self):
        if self.channel:
            self.listening.cancel()
            await asyncio.wait([self.listening])
            await self.channel.close()
            await until(lambda: not self.feishu.sockets)

    def write(self, content, *, kind="text", chat=WITH_ANN, sender=ANN, **fields):
        content = {"text": content} if isinstance(content, str) else content
        return self.feishu.record(chat, sender, kind, content, **fields)

    async def hear(self, content, **fields):
        """The Message that the channel makes of it."""
        record = self.write(content, **fields)
        assert (await self.feishu.deliver(record))["code"] == 200
        assert self.events[-1].ref == record.id
        return self.events[-1]

    def shown(self, ref):
        return self.feishu.records[ref].shown()


@asynccontextmanager
async def on_bench():
    async with Feishu().running() as feishu:
        bench = Bench(feishu)
        await bench.start()
        try:
            yield bench
        finally:
            await bench.stop()
    assert feishu.violations == []
