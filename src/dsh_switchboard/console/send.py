"""POST /send: what `switchboard send` calls, so that scripts post through the outbox."""

from __future__ import annotations

from pathlib import PurePath

from aiohttp import web

from dsh_switchboard.console.visit import FORESEEN, Visit
from dsh_switchboard.media.shelf import safe_name
from dsh_switchboard.model.outbound import File


async def send(visit: Visit) -> web.Response:
    visit.form = await visit.request.post()
    if any(map(PurePath(visit.value("path")).is_relative_to, visit.services.config.private_folders)):
        raise web.HTTPBadRequest(text="Files in Switchboard's home, or the Harness's, are never sent.")
    upload, name = visit.form.get("file"), safe_name(visit.value("name"), "file")
    file = File(name, upload.file.read()) if isinstance(upload, web.FileField) else None
    try:
        await visit.do().post(visit.value("chat"), str(visit.form.get("text", "")), file)
    except FORESEEN as error:
        raise web.HTTPBadRequest(text=visit.explain(error)) from None
    return web.Response(status=204)
