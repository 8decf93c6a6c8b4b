"""One gateway on every channel, put through a plan."""

import asyncio
import signal
import struct
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from dsh_switchboard.testing.platform import Place, channel_table
from dsh_switchboard.testing.rig import KEY, Rig
from dsh_switchboard.testing.waiting import until
from tests.faults.fronts import fronts
from tests.faults.model import Model
from tests.faults.plan import ADMITTED, CHANNELS, WISHES, last_words

_PEOPLE = {
    "owner": (101,),
    "member": (200,),
    "group": (201, 300),
    "stranger": (900,),
    "outsiders": (901, 999),
}
_LULL = 0.4  # seconds; a fault waits no longer for its beats, since there may be no work in hand
_SHIFTS = {"ahead": 7_200, "behind": -7_200, "right": 0}  # past the hour after which an instruction is stale
_CUSTOMISATION = """
import mmap, struct, time
with open({path!r}, "rb") as file:
    shift = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)
true_time = time.time
time.time = lambda: true_time() + struct.unpack("d", shift)[0]

# Waits of 20 s and a minute, which would be most of the test's time.
from dsh_switchboard.channels.onebot import outflow
from dsh_switchboard.mailbox.imap import smtp
outflow.SHOWS_WITHIN = smtp._PAUSE_WHEN_DEFERRED = 1.0
"""


class Storm(Rig):
    def __init__(self, folder, steps):
        self.steps, self.fronts = steps, fronts()
        self.asks = {ask.tag: ask for ask in (*(ask for step in steps for ask in step.asks), *last_words())}
        self.secrets = [KEY, *(front.secret for front in self.fronts.values())]
        super().__init__(folder, Model(self.asks, self.secrets))
        self._events = {channel: [] for channel in CHANNELS}
        self._clock = folder / "clock"

    @asynccontextmanager
    async def running(self):
        async with AsyncExitStack() as stack:
            for server in (self.model, *self.fronts.values()):
                await stack.enter_async_context(server.running())
            self.env["DEEPSEEK_BASE_URL"] = self.model.url
            channels = {name: channel_table(front) for name, front in self.fronts.items()}
            self.config |= {"busy": "queue", "channels": channels}
            self._clock.write_bytes(bytes(8))
            self.customise(_CUSTOMISATION.format(path=str(self._clock)))
            await stack.enter_async_context(self.staged())
            await self.start()
            await until(lambda: self.output.count("is online") >= len(CHANNELS), lambda: self.output)
            yield self

    async def blow(self):
        async with asyncio.TaskGroup() as self._deliveries:
            for step in self.steps:
                self._say(step.asks)
                await self._revive()  # only now, so that something is said while it is down
                await self._let_pass(step.beats)
                await self._inflict(step.target, step.fault)
            await self._revive()
        await self._calm(ask for step in self.steps for ask in step.asks)
        for front in self.fronts.values():
            front.lose_next_receipt()  # now it is sure to be an answer's
        async with asyncio.TaskGroup() as self._deliveries:
            for ask in last_words():
                self._say([ask])
        await self._calm(last_words())

    def unfinished(self):
        tables = ("inbox WHERE finished_at IS NULL", "outbox", "bubbles")
        return [f"{table}: {row}" for table in tables for row in self.query(f"SELECT * FROM {table}")]

    def place(self, channel, who):
        front, (person, *group) = self.fronts[channel], _PEOPLE[who]
        return Place(front.user_id(person), *map(front.group_id, group))

    def shown(self, channel, who):
        return self.fronts[channel].shown(self.place(channel, who))

    def all_shown(self):
        return [shown for channel in CHANNELS for who in WISHES for shown in self.shown(channel, who)]

    def _is_stored(self, ask):
        return bool(self.query(f"SELECT 1 FROM inbox WHERE message LIKE '%{ask.tag}%'"))

    async def _calm(self, asks):
        owed = [ask for ask in asks if ask.who in ADMITTED]
        with suppress(AssertionError):  # the promises say better what is missing
            for ask in owed:
                await until(partial(self._is_stored, ask))
            await until(lambda: not self.unfinished())

    def _say(self, asks):
        channel = asks[0].channel
        events = [(ask, self.fronts[channel].write(self.place(channel, ask.who), ask.tag)) for ask in asks]
        self._events[channel] += events
        self._deliveries.create_task(self._hand_over(events[::-1]))

    async def _hand_over(self, events):
        for ask, event in events:
            front = self.fronts[ask.channel]
            is_owed = front.can_lose_events and ask.who in ADMITTED
            await front.hand_over(event, *[partial(self._is_stored, ask)] * is_owed)

    async def _revive(self):
        if self.process.returncode == -signal.SIGKILL:
            await self.start(ready=False)
        await self.ready()

    async def _let_pass(self, beats):
        def count():
            return len(self.model.requests) + len(self.all_shown())

        due, deadline = count() + beats, time.monotonic() + _LULL
        await until(lambda: count() >= due or time.monotonic() > deadline)

    async def _inflict(self, target, fault):
        match target, fault:
            case "gateway", _:
                await self.stop(signal.SIGKILL)
            case "harness", _:
                await self.kill_harness()
            case "clock", _:
                with self._clock.open("r+b") as clock:
                    clock.write(struct.pack("d", _SHIFTS[fault]))
            case _, "repeat":
                self._deliveries.create_task(self._hand_over(list(self._events[target])))
            case _, "lose_next_receipt":
                self.fronts[target].lose_next_receipt()
            case _:
                await getattr(self.fronts.get(target, self.model), fault)()
