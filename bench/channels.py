"""Turns through the other front doors, and a large file."""

import asyncio
import os
from contextlib import AsyncExitStack
from statistics import median

import aiohttp

from bench.measures import WARM_UP, Row, timed
from dsh_switchboard.testing.platform import Place, Talk, channel_table
from tests.support.feishu import Feishu
from tests.support.onebot import OneBot
from tests.support.wecom import WeCom

_TURNS = 40


async def warm_median(turn):
    return median([await timed(turn(f"q{number}")) for number in range(WARM_UP + _TURNS)][WARM_UP:])


async def other_channels(gateway):
    platforms = {"QQ": OneBot(), "WeCom": WeCom(), "Feishu": Feishu()}
    tasks = {"type": "http", "port": gateway.free_port(), "token": "the benchmark's token"}
    async with AsyncExitStack() as stack:
        for platform in platforms.values():
            await stack.enter_async_context(platform.running())
        tables = {name: channel_table(platform) for name, platform in platforms.items()}
        await gateway.restart(
            channels=tables | {"tasks": tasks}, workspaces={"bench": str(gateway.workspace)}
        )
        for name, platform in platforms.items():
            talk = Talk(platform, Place(tables[name]["allow_users"][0]))

            async def turn(text, talk=talk):
                await talk.say(text)
                while talk.texts[-1:] != [f"echo: {text}"]:  # noqa: ASYNC110
                    await asyncio.sleep(0.001)

            yield Row(f"Warm turn, `chat`, {name} in to {name} out", await warm_median(turn), "ms")
        yield Row("A task in a warm session, POST to result", await _tasks(tasks), "ms")
        await gateway.restart(channels=dict.fromkeys([*tables, "tasks"]))

    owner = gateway.owner()
    await owner.ask("warm")
    (gateway.workspace / "large").write_bytes(os.urandom(20 << 20))
    yield Row("`/send` of 20 MiB to Telegram", await timed(owner.ask("/send large", "")), "ms")


async def _tasks(table):
    headers, known = {"Authorization": f"Bearer {table['token']}"}, {"workspace": "bench"}
    async with aiohttp.ClientSession(
        f"http://127.0.0.1:{table['port']}", headers=headers, raise_for_status=True
    ) as http:

        async def turn(text):
            task = await (await http.post("/run", json={"task": text, **known})).json()
            done = await (await http.get("/status", params={"taskId": task["taskId"], "wait": 30})).json()
            known["sessionId"] = done["sessionId"]

        return await warm_median(turn)
