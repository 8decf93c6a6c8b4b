"""Parts as OneBot messages: always arrays, whose text is never parsed, and always bytes, never paths."""

from __future__ import annotations

import base64
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from cachetools import FIFOCache

from dsh_switchboard.channels.onebot.client import Client, target
from dsh_switchboard.channels.onebot.content import author_of
from dsh_switchboard.channels.onebot.link import Unconfirmed
from dsh_switchboard.channels.onebot.memory import Memory
from dsh_switchboard.channels.onebot.segments import Json, Segment, outgoing, parse
from dsh_switchboard.model.channel import OutcomeUnknown, Refused, Unreachable
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.net.failures import MALFORMED

SEND_WITHIN = 60.0
SHOWS_WITHIN = 20.0  # seconds that a message may take to appear in history
_UPLOAD_WITHIN = 300.0
_CLOCK_SLACK = 2


class Outflow:
    def __init__(self, client: Client, memory: Memory) -> None:
        self.client, self._memory = client, memory
        self._unconfirmed: FIFOCache[str, None] = FIFOCache(200)

    @contextmanager
    def minding_risk_control(self, part: Part) -> Iterator[None]:
        """It shows as sends that time out inside the client every time, and insisting makes it worse."""
        try:
            yield
        except Unconfirmed as error:
            if part.key in self._unconfirmed:
                raise Refused("SEND_REFUSED", error.problem.detail) from None
            self._unconfirmed[part.key] = None
            raise

    async def send(self, chat: Address, part: Part) -> str:
        if not part.pages:
            person = part.manner.mentions
            mention = [outgoing("at", qq=person.id), outgoing("text", text=" ")] if person else []
            return await self._message(chat, part, [*mention, outgoing("text", text=part.text)])
        us = {"user_id": self.client.id, "nickname": self.client.nickname or self.client.id}
        nodes = [outgoing("node", **us, content=[outgoing("text", text=page)]) for page in part.pages]
        return await self._post(chat, part, f"send_{chat.kind}_forward_msg", {"messages": nodes})

    async def send_file(self, chat: Address, part: Part, content: bytes) -> str:
        file = "base64://" + base64.b64encode(content).decode()
        if part.manner.is_voice and not part.text:
            with suppress(Refused):  # not every client converts every kind of sound
                return await self._message(chat, part, [outgoing("record", file=file)])
        if part.is_image:
            mark = [outgoing("text", text=part.text)] if part.text else []
            with suppress(Refused):  # too large or too odd for a picture
                return await self._message(chat, part, [*mark, outgoing("image", file=file)])
        if part.text:  # an upload has no caption
            await self._message(chat, part, [outgoing("text", text=part.text + part.file_name)])
        return await self._post(
            chat, part, f"upload_{chat.kind}_file", {"file": file, "name": part.file_name}
        )

    async def find_sent(self, chat: Address, part: Part, since: float) -> str:
        """Absence proves nothing: not every client lists its own messages, and a send can be stuck in it."""
        with suppress(*MALFORMED):
            for message in await self.client.history(chat):
                ref = str(message["message_id"])
                if (
                    author_of(message).id == self.client.id
                    and int(message["time"]) >= since - _CLOCK_SLACK
                    and (chat, ref) not in self._memory.sent
                    and _shows(parse(message["message"]), part)
                ):
                    self._memory.sent[chat, ref] = None
                    return ref
        if 0 <= time.time() - since < SHOWS_WITHIN:
            raise Unreachable("CHANNEL_NETWORK", "the message is not in history yet")
        raise OutcomeUnknown("CHANNEL_NETWORK", "the message is not in history")

    async def _message(self, chat: Address, part: Part, segments: Sequence[Json]) -> str:
        action = f"send_{chat.kind}_msg"
        if part.quoted_in(chat):
            with suppress(Refused):  # the client may have forgotten that message
                quoting = [outgoing("reply", id=part.reply_to), *segments]
                return await self._post(chat, part, action, {"message": quoting})
        return await self._post(chat, part, action, {"message": segments})

    async def _post(self, chat: Address, part: Part, action: str, body: Json) -> str:
        link, params = self.client.link, {**target(chat), **body}
        needs_route = not (chat.is_group or self.client.quirks.routes_temporary_chats)
        if needs_route and (group := self._memory.temporary.get(chat.id)):
            params["group_id"] = group
        try:
            if part.file_name:
                receipt = await link.upload(action, params, _UPLOAD_WITHIN)
            else:
                receipt = await link.call(action, params, SEND_WITHIN)
        except Refused:
            await self._require_online()
            raise
        if ref := str(receipt.get("message_id") or ""):
            self._memory.sent[chat, ref] = None
        return ref

    async def _require_online(self) -> None:
        """An account that is offline refuses everything, in the same words as for a bad message."""
        link = self.client.link
        await link.probe()
        if link.failure:
            raise Unreachable(link.failure.problem.code, link.failure.problem.detail)


def _shows(segments: Sequence[Segment], part: Part) -> bool:
    kinds = {segment.type for segment in segments}
    if part.pages:
        return "forward" in kinds
    if part.file_name:
        names = (segment.first("name", "file_name", "file") for segment in segments if segment.type == "file")
        return (
            part.file_name in names
            or ("record" if part.manner.is_voice else "image" if part.is_image else "") in kinds
        )
    text = "".join(segment.first("text") for segment in segments if segment.type == "text")
    return text.removeprefix("↻").split() == part.text.split()
