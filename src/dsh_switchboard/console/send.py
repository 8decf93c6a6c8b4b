"""POST /send: what `switchboard send` calls, so that scripts post through the outbox."""

from __future__ import annotations

from pathlib import PurePath

from aiohttp import web

from dsh_switchboard.config.load import TERMINAL
from dsh_switchboard.core.files import largest_file
from dsh_switchboard.core.intake import LONGEST_MESSAGE
from dsh_switchboard.core.services import Services
from dsh_switchboard.media.shelf import safe_name
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.outbound import File, Outgoing


async def send(services: Services, request: web.Request) -> web.Response:
    form = await request.post()
    address, text, upload = (
        _recipient(services, str(form.get("chat"))),
        str(form.get("text", "")),
        form.get("file"),
    )
    file = (
        File(safe_name(str(form.get("name")), "file"), upload.file.read())
        if isinstance(upload, web.FileField)
        else None
    )
    if any(map(PurePath(str(form.get("path", ""))).is_relative_to, services.config.private_folders)):
        raise web.HTTPBadRequest(text="Files in Switchboard's home, or the Harness's, are never sent.")
    if len(text) > LONGEST_MESSAGE:
        raise web.HTTPBadRequest(
            text=f"The text is over {LONGEST_MESSAGE:,} characters. Send it with --file."
        )
    if file and not file.content:
        raise web.HTTPBadRequest(text="That file is empty, and no platform takes one.")
    limit = largest_file(services, address)
    if file and len(file.content) > limit:
        raise web.HTTPBadRequest(text=f"That channel takes files of {limit / 2**20:.3g} MiB at most.")
    if not (file or text.strip()):
        raise web.HTTPBadRequest(text="There is nothing to send.")
    await services.delivery.post(address, Outgoing(text, "remark", file=file))
    return web.Response(status=204)


def _recipient(services: Services, key: str) -> Address:
    directory = services.directory
    try:
        address = directory.owner_chat if key == "owner" else Address.parse(key)
    except ValueError as error:
        raise web.HTTPBadRequest(text=f"{key} is not a chat's key: {error}, or as owner.") from None
    if address is None:
        raise web.HTTPBadRequest(text="No channel has an owner yet.")
    if address.channel not in services.links or not services.delivery.capabilities(address).attended:
        names = ", ".join(name for name in services.links if name != TERMINAL)
        raise web.HTTPBadRequest(text=f"{address.channel} is not a chat channel. The channels are: {names}.")
    role = directory.standing(address) if address.is_group else directory.role(address, Person(address.id))
    if role < Role.MEMBER:
        raise web.HTTPBadRequest(
            text=f"{address.key} is not admitted. Send the bot /id there to see a chat's key."
        )
    return address
