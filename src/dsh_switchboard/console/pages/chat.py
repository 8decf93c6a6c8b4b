"""Talk to the agent as its owner, or as a member would meet it."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from aiohttp import web

from dsh_switchboard.config.personas import DEFAULT, persona_names, read_persona
from dsh_switchboard.console.channel import MEMBERS_CHAT, OWNERS_CHAT
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.media.pictures import is_picture
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import File


async def read(visit: Visit) -> dict[str, Any]:
    address = _address(visit)
    return {
        "is_member": address.chat == MEMBERS_CHAT,
        "mode": visit.do(address).chat.mode.name,
        "persona": address.topic or DEFAULT,
        "personas": persona_names(visit.services.config.home),
        "messages": await visit.site.browser.shown_in(address),
        "is_busy": any(each.address == address and each.backlog for each in visit.site.conversations),
        "has_model": visit.services.config.has_model,
    }


async def say(visit: Visit) -> Done:
    address, uploads = _address(visit), visit.form.getall("files", ())
    files = [File(each.filename, each.file.read()) for each in uploads if isinstance(each, web.FileField)]
    persona = read_persona(visit.services.config.home, address.topic or DEFAULT).prompt
    if (text := visit.value("text")) or files:
        await visit.site.browser.hear(address, visit.language, text, files, persona)
    return Done()


async def press(visit: Visit) -> Done:
    ref, command = visit.value("ref"), visit.value("command")
    return Done(await visit.site.browser.press(_address(visit), visit.language, ref, command))


async def stop(visit: Visit) -> Done:
    await visit.do(_address(visit)).stop()
    return Done()


async def reset(visit: Visit) -> Done:
    await visit.site.browser.hear(_address(visit), visit.language, "/new", (), "")
    return Done()


async def download(visit: Visit) -> web.Response:
    """Only a picture is shown in place: anything else could be a page that acts as the console."""
    chat = MEMBERS_CHAT if visit.value("as") == "member" else OWNERS_CHAT
    path = await asyncio.to_thread(visit.services.shelf.find, chat, visit.value("id"))
    if path is None:
        raise web.HTTPNotFound(text=visit.text("ui.expired"))
    content = await asyncio.to_thread(path.read_bytes)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.name)}"}
    kind = "image/png" if is_picture(content) else "application/octet-stream"  # browsers tell pictures apart
    return web.Response(body=content, content_type=kind, headers=headers)


def _address(visit: Visit) -> Address:
    """Each persona has a conversation of its own."""
    chat, persona = MEMBERS_CHAT if visit.value("as") == "member" else OWNERS_CHAT, visit.value("persona")
    is_known = (
        persona != DEFAULT and "~" not in persona and persona in persona_names(visit.services.config.home)
    )
    return replace(chat, topic=persona) if is_known else chat


PAGE = Page("chat", read, (say, press, stop, reset))
