"""The owner's stickers, and those that the agent kept in each chat."""

from __future__ import annotations

from pathlib import PurePath
from typing import Any

from aiohttp import web

from dsh_switchboard.console.channel import OWNERS_CHAT
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.model.channel import Channel
from dsh_switchboard.model.chat import Address
from dsh_switchboard.store import stickers


async def read(visit: Visit) -> dict[str, Any]:
    database, address = (
        visit.services.database,
        visit.parsed(visit.value("chat")) if visit.value("chat") else None,
    )
    return {
        "address": address,
        "stickers": await database.run(stickers.owned_by, address),
        "chats": await database.run(stickers.chats),
        "accounts": [
            link.name
            for link in visit.services.channels
            if type(link.channel).saved_stickers is not Channel.saved_stickers
        ],
    }


async def upload(visit: Visit) -> Done:
    for each in visit.form.getall("files", ()):
        if isinstance(each, web.FileField):
            await visit.host(OWNERS_CHAT).add_sticker(each.file.read(), PurePath(each.filename).stem)
    return Done(visit.text("ui.saved"))


async def fetch(visit: Visit) -> Done:
    account = visit.known(Address(visit.value("channel"), "private", "-").key)
    return Done(visit.text("stickers-add.fetched_note", count=await visit.host(account).import_stickers()))


async def note(visit: Visit) -> Done:
    await visit.host(OWNERS_CHAT).change_sticker(visit.number("id"), visit.value("note"))
    return Done(visit.text("ui.saved"))


async def delete(visit: Visit) -> Done:
    await visit.host(OWNERS_CHAT).change_sticker(visit.number("id"), None)
    return Done(visit.text("ui.done"))


async def picture(visit: Visit) -> web.Response:
    content = await visit.services.database.run(stickers.content_of, visit.number("id"))
    if content is None:
        raise web.HTTPNotFound(text=visit.text("ui.expired"))
    return web.Response(body=content, content_type="image/png")  # browsers tell pictures apart


PAGE = Page("stickers", read, (upload, fetch, note, delete))
