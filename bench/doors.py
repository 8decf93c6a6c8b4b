"""Small and large turns through each way in."""

import asyncio
import logging
import os
import random
from contextlib import AsyncExitStack

import aiohttp

from bench.table import WARM_UP, Row, timed, typical
from dsh_switchboard.terminal.client import connect
from dsh_switchboard.terminal.wire import Contact
from dsh_switchboard.testing import script
from dsh_switchboard.testing.platform import Place, Talk, Upload, channel_table
from dsh_switchboard.testing.steps import call
from dsh_switchboard.testing.waiting import until
from tests.support.feishu import Feishu
from tests.support.mail import ImapPost
from tests.support.onebot import OneBot
from tests.support.telegram import TelegramPlatform
from tests.support.wecom import WeCom

_TURNS = 40
_FILE = 20 << 20
_PIECES = (
    "plain words",
    "**bold**",
    "`code`",
    "[a link](https://a.example)",
    "中文，也有。",
    "🐋",
    "\n\n",
    "\n- item",
)


def _long_answer():
    """200 kB of Markdown, different at every run."""
    text = ""
    while len(text.encode()) < 200_000:
        text += " ".join(random.choices(_PIECES, k=200)) + "\n\n```py\nx = 1\n```\n\n"
    return f"{text}The end"


async def doors(gateway):
    platforms = {
        "Telegram": TelegramPlatform(validate=False),
        "QQ": OneBot(),
        "WeCom": WeCom(),
        "Feishu": Feishu(),
    }
    tasks = {"type": "http", "port": gateway.free_port(), "token": "the benchmark's token"}
    logging.getLogger("mail.log").setLevel(logging.ERROR)  # the SMTP stand-in's
    usual, long = gateway.model.respond, _long_answer()
    gateway.model.respond = lambda request: (
        {"text": long} if "at length" in request.prompt else usual(request)
    )
    async with AsyncExitStack() as stack:
        for platform in (*platforms.values(), post := ImapPost()):
            await stack.enter_async_context(platform.running())
        tables = {name: channel_table(platform) for name, platform in platforms.items()}
        mail = post.settings() | {"private": "open", "pacing": False}
        await gateway.restart(
            channels=tables | {"tasks": tasks, "mail": mail}, workspaces={"bench": str(gateway.workspace)}
        )
        await until(lambda: gateway.output.count("is online") >= len(tables) + 3, lambda: gateway.output)
        await gateway.owner().ask("warm")
        (gateway.workspace / "large").write_bytes(os.urandom(_FILE))
        yield None
        measures = [_platform(name, platforms[name], tables[name]) for name in platforms]
        for measure in (
            *measures,
            _mail(gateway, post),
            _tasks(tasks),
            _browser(gateway),
            _terminal(gateway),
        ):
            async for row in measure:
                yield row
        await gateway.stop()


async def _platform(name, platform, table):
    member, reader = (Talk(platform, Place(id_)) for id_ in table["allow_users"][:2])
    owner = Talk(platform, Place(table["owners"][1]))

    async def turn(number):
        await member.say(f"q{number}")
        while member.texts[-1:] != [f"echo: q{number}"]:  # noqa: ASYNC110
            await asyncio.sleep(0.001)

    async def send():
        await owner.say("/send large")
        await owner.files(1)

    yield Row(f"{name}: a warm `chat` turn", await typical(turn, _TURNS, WARM_UP), "ms")
    yield Row(f"{name}: a 200 kB answer", await timed(reader.ask("at length", "The end")), "ms")
    await owner.ask("warm")
    upload = Upload("file", "large.bin", os.urandom(_FILE))
    yield Row(f"{name}: 20 MiB in", await timed(owner.ask("", "saved at", upload=upload)), "ms")
    yield Row(f"{name}: 20 MiB out", await timed(send()), "ms")


async def _mail(gateway, post):
    async def turn(text, reply, **more):
        await asyncio.to_thread(post.deliver, f"{len(post.sent)}@out.example", "Hello", text, **more)
        await post.expect(reply)

    yield Row("Mail: in to the reply, a new thread", await typical(lambda n: turn(f"q{n}.", f"q{n}.")), "ms")
    yield Row("Mail: a 200 kB answer", await timed(turn("at length", "The end")), "ms")
    yield Row("Mail: 20 MiB in", await timed(turn("big.", "big.", files={"a.bin": os.urandom(_FILE)})), "ms")
    owner = gateway.owner()
    listed = await typical(lambda _: owner.ask(script(call("mail_list")), "result:"))
    yield Row("Mail: a turn that calls `mail_list`", listed, "ms")


async def _tasks(table):
    headers, known = {"Authorization": f"Bearer {table['token']}"}, {"workspace": "bench"}
    async with aiohttp.ClientSession(
        f"http://127.0.0.1:{table['port']}", headers=headers, raise_for_status=True
    ) as http:

        async def turn(text):
            task = await (await http.post("/run", json={"task": str(text), **known})).json()
            done = await (await http.get("/status", params={"taskId": task["taskId"], "wait": 30})).json()
            known["sessionId"] = done["sessionId"]

        yield Row("Task API: a warm turn, POST to result", await typical(turn, _TURNS, WARM_UP), "ms")
        yield Row("Task API: a 200 kB answer", await timed(turn("at length")), "ms")


async def _browser(gateway):
    headers = {"Authorization": f"Bearer {gateway.contact['token']}"}
    async with aiohttp.ClientSession(gateway.contact["url"], headers=headers, raise_for_status=True) as http:

        async def turn(text, awaited):
            await (await http.post("/chat", data={"do": "say", "text": text})).read()
            while awaited not in await (await http.get("/chat")).text():
                pass

        took = await typical(lambda number: turn(f"q{number}.", f"echo: q{number}."), _TURNS, WARM_UP)
        yield Row("Console: a warm turn, to the page that shows it", took, "ms")
        yield Row("Console: a 200 kB answer", await timed(turn("at length", "The end")), "ms")


async def _terminal(gateway):
    async with connect(Contact(**gateway.contact)) as client:

        async def turn(text):
            await client.say(str(text))
            while not (await client.read()).part.is_last_word:
                pass

        yield Row("Terminal: a warm turn", await typical(turn, _TURNS, WARM_UP), "ms")
        yield Row("Terminal: a 200 kB answer", await timed(turn("at length")), "ms")
    yield Row("`switchboard chat TEXT`", await typical(lambda _: gateway.run("chat", "hi"), 3), "ms")
