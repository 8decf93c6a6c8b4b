"""Many chats, a large group and a long history."""

import asyncio
import random
import time
from statistics import median

from bench.console import slowest_page
from bench.table import Answers, Row, timed, typical
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.store import lines
from dsh_switchboard.store.database import open_database
from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import call

_MEMBERS, _LINES_A_DAY = range(50_000, 52_000), 1_000
_WORDS = "the build is green again 今天 天气 不错 谁 来 吃饭 deploy tomorrow 哈哈 ok".split()  # noqa: SIM905
_FLOOD_RATE, _FLOOD_SECONDS = 2_000, 5


def _chatter():
    return " ".join(random.choices(_WORDS, k=random.randint(1, 15)))


async def crowds(gateway):
    group = gateway.group()
    await _fill_a_year(gateway, Address("tg", "group", str(group)))
    await gateway.restart(social={"history_days": 400}, channels={"tg": {"private": "open"}})
    yield None
    for measure in (_intake(gateway, group), _history(gateway, group), _thousand_chats(gateway)):
        async for row in measure:
            yield row


async def _fill_a_year(gateway, address):
    async with open_database(gateway.home / "switchboard.db") as database:
        for day in range(365, 0, -1):
            at, people = time.time() - day * 86_400, random.choices(_MEMBERS, k=_LINES_A_DAY)
            said = [
                Message(
                    f"{day}.{n}", address, Person(str(id_), f"User{id_}"), _chatter(), at + n, f"{day}.{n}"
                )
                for n, id_ in enumerate(people)
            ]
            for start in range(0, len(said), 500):
                await database.run(lines.add, said[start : start + 500])


async def _intake(gateway, group):
    people = [gateway.telegram.chat(id_, group) for id_ in _MEMBERS]
    answers, asker = Answers(gateway.telegram), gateway.member()

    def talk(count):
        for person in random.choices(people, k=count):
            person.say(_chatter())

    async def flood():
        began = time.monotonic()
        for tick in range(_FLOOD_SECONDS * 100):
            talk(_FLOOD_RATE // 100)
            await asyncio.sleep(began + (tick + 1) / 100 - time.monotonic())

    async def turn():
        took = await timed(answers.turn(asker, f"q{len(asker.messages)}"))
        await asyncio.sleep(0.05)
        return took

    def stored():
        return gateway.query("SELECT count(*) FROM lines WHERE sender LIKE '5%'")[0][0]

    before = stored()
    talk(10_000)
    took = await timed(gateway.telegram.all_confirmed())
    yield Row("Group messages stored", 1000 * (stored() - before) / took, "a second", at_least=_FLOOD_RATE)
    quiet = median([await turn() for _ in range(30)][10:])
    flooding, busy = asyncio.create_task(flood()), []
    while not flooding.done():
        busy.append(await turn())
    yield Row("The longest delay to a turn, under 2,000 of them a second", max(busy) - quiet, "ms", 50)


async def _history(gateway, group):
    member = gateway.member(group)
    for name, arguments in (("reads", {}), ("searches in vain", {"search": "unheard-of"})):
        asked = script(call("read_chat", **arguments))
        took = await typical(lambda _, asked=asked: member.ask(asked, "result:", mention=True), warm_up=1)
        yield Row(f"A turn that {name}: 2,000 members, a year of history", took, "ms")
    forgetting = gateway.owner().ask(f"/forget {_MEMBERS[0]}", "")
    yield Row("/forget of one of them", await timed(forgetting), "ms")


async def _thousand_chats(gateway):
    answers, chats = Answers(gateway.telegram), [gateway.stranger() for _ in range(1_000)]
    for name in ("first", "second"):
        took = await timed(asyncio.gather(*(answers.turn(chat, name) for chat in chats)))
        yield Row(f"1,000 chats at once, their {name} turn", 1_000_000 / took, "turns/s")
    yield Row("The slowest console page, with all of those", await slowest_page(gateway), "ms", 100)
