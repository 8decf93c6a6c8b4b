"""Get an attachment's bytes. A path in an answer is on the client's machine, and is never opened."""

from __future__ import annotations

import base64
import json
from contextlib import suppress

from dsh_switchboard.channels.onebot.client import Client
from dsh_switchboard.channels.onebot.content import Source
from dsh_switchboard.channels.onebot.segments import parse
from dsh_switchboard.model.channel import Fetch, OutcomeUnknown, Refused, TooLarge
from dsh_switchboard.model.inbound import Attachment
from dsh_switchboard.model.outbound import File


async def download(client: Client, attachment: Attachment, fetch: Fetch) -> File | str:
    source = Source(**json.loads(attachment.handle))
    if attachment.kind == "voice" and (transcript := await _transcript(client, source)):
        return transcript
    try:
        if source.url.startswith(("http://", "https://")):
            return await fetch(source.url)
    except TooLarge:
        raise
    except Refused:
        pass  # addresses expire
    try:
        found = await _ask_again(client, attachment, source)
    except Refused as refusal:
        raise Refused("DOWNLOAD_FAILED", refusal.problem.detail) from None
    return found if isinstance(found, File) else await fetch(found)


async def _transcript(client: Client, source: Source) -> str:
    if client.quirks.transcribe and source.message_id:
        with suppress(Refused, OutcomeUnknown):
            found = await client.link.call(client.quirks.transcribe, {"message_id": int(source.message_id)})
            return str(found.get("text") or "").strip()
    return ""


async def _ask_again(client: Client, attachment: Attachment, source: Source) -> File | str:
    """The content, or a fresh address."""
    call = client.link.call
    if attachment.kind == "file" and source.group:
        found = await call("get_group_file_url", {"group_id": int(source.group), "file_id": source.file_id})
    elif attachment.kind == "file":
        params = {"user_id": int(source.user), "file_id": source.file_id}
        hashed = {"file_hash": source.file_hash} if source.file_hash else {}
        found = await call("get_private_file_url", params | hashed)
    elif attachment.kind == "voice":
        found = await call("get_record", {"file": source.file, "out_format": "wav"})
    elif source.message_id:  # unlike get_image, every client has it
        message = await call("get_msg", {"message_id": int(source.message_id)})
        same = (each for each in parse(message.get("message")) if each.first("file") == source.file)
        found = next((each.data for each in same if each.first("url")), {})
    else:
        found = await call("get_image", {"file": source.file})
    if found.get("base64"):
        return File("", base64.b64decode(found["base64"]))
    if not found.get("url"):
        raise Refused("DOWNLOAD_FAILED", "the QQ client has no address for it")
    return str(found["url"])
