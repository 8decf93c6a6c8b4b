"""The console's pages and `switchboard spend`, on a ledger of a million requests."""

import asyncio
from functools import partial

import aiohttp

from bench.ledger import fill
from bench.table import Row, timed, typical

CHATS, PEOPLE_A_CHAT = 100, 5
_PAGES = ("", "chat", "conversations", "channels", "access", "operations", "reference", "metrics", "mail")
_GROUP_PAGES = ("personas", "social", "autonomous", "slang", "stickers")


async def console(gateway):
    await gateway.start(ready=False)
    await gateway.stop()
    payers = [
        (f"tg:group:-{chat}", f"tg:private:{chat * 10 + n}")
        for chat in range(1, CHATS + 1)
        for n in range(PEOPLE_A_CHAT)
    ]
    await asyncio.to_thread(fill, gateway.home / "switchboard.db", payers, 1_000_000)
    await gateway.restart(timezone="UTC")
    (turn,) = gateway.query(
        "SELECT turn FROM ledger WHERE person = 'tg:private:10' ORDER BY at DESC LIMIT 1"
    )[0]
    levels = [{"chat": payers[0][0]}, {"person": payers[0][1]}, {"turn": turn}]
    trails = [{key: value for level in levels[:depth] for key, value in level.items()} for depth in range(4)]
    for name in ("24h", "3d", "7d", "30d"):
        took = await slowest_page(gateway, ["spend"], [{"range": name, **trail} for trail in trails])
        yield Row(f"Spend page, {name}, its slowest level", took, "ms", 100)
    yield Row("The slowest other page", await slowest_page(gateway), "ms", 100)
    yield Row("`switchboard spend`", await timed(gateway.run("spend")), "ms")


async def slowest_page(gateway, pages=_PAGES + _GROUP_PAGES, queries=({},)):
    headers = {"Authorization": f"Bearer {gateway.contact['token']}"}
    async with aiohttp.ClientSession(gateway.contact["url"], headers=headers, raise_for_status=True) as http:

        async def read(page, query, _number):
            async with http.get(f"/{page}", params=query) as reply:
                await reply.read()

        return max([await typical(partial(read, page, query)) for page in pages for query in queries])
