"""What an event only points to: the quoted message, merged forwards, and the names behind mentions."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Iterable
from dataclasses import replace

from dsh_switchboard.channels.onebot.client import Client, target
from dsh_switchboard.channels.onebot.content import Content, Source, author_of, content_of
from dsh_switchboard.channels.onebot.memory import Memory
from dsh_switchboard.channels.onebot.segments import Json, Segment, parse
from dsh_switchboard.model.channel import ChannelError, Refused
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Attachment, Message, Quote
from dsh_switchboard.net.failures import MALFORMED
from dsh_switchboard.text.inert import foreign, one_line

DEEPEST_FORWARD = 3
MOST_FORWARDED = 200
MOST_FORWARDS = 10
_MOST_NAMES = 20
_LONGEST_NAME = 32
_NAME_WITHIN = 3.0
_UNOPENED = "[forwarded messages, not opened]"


class Lookups:
    """For one message, with one allowance for all the forwards in it."""

    def __init__(self, client: Client, memory: Memory, chat: Address) -> None:
        self._client, self._memory, self._chat = client, memory, chat
        self._attachments: list[Attachment] = []
        self._nodes_left, self._forwards_left = MOST_FORWARDED, MOST_FORWARDS

    async def complete(self, message: Message) -> Message:
        notes, author, lines = json.loads(message.unresolved), Person("", anonymous=True), []
        if message.replying_to:
            quoted = await self.message(message.replying_to)
            author = author_of(quoted)
            content = self._content(quoted.get("message"), author, message.replying_to)
            content.text = await self._with_names(content.text, content.mentions)
            lines += await self._lines(content, depth=0)
        for forward in notes["forwards"]:
            lines += await self._open(Segment("forward", {"id": forward}), depth=1)
        return replace(
            message,
            text=await self._with_names(message.text, notes["mentions"]),
            quote=Quote(author, "\n".join(lines)) if lines or message.replying_to else None,
            attachments=(*message.attachments, *self._attachments),
            unresolved="",
        )

    async def message(self, ref: str) -> Json:
        """Ids are account-wide and can collide, so one from another chat is refused."""
        if not re.fullmatch(r"-?[0-9]{1,20}", ref):
            raise Refused("SEND_REFUSED", "the quoted message has no id")
        found: Json = await self._client.link.call("get_msg", {"message_id": int(ref)})
        if not await self._is_from_here(found, ref):
            raise Refused("SEND_REFUSED", "the quoted message is not from this chat")
        return found

    async def _is_from_here(self, found: Json, ref: str) -> bool:
        chat = self._chat
        if found.get("message_type", chat.kind) != chat.kind:
            return False
        if chat.is_group:
            named = [found.get("group_id")]
        else:
            named = [author_of(found).id, found.get("target_id"), found.get("user_id")]
        if others := [str(each) for each in named if each and str(each) != self._client.id]:
            return others[0] == chat.id
        if (chat, ref) in self._memory.sent:
            return True
        return any(str(each["message_id"]) == ref for each in await self._client.history(chat))

    def _content(self, message: object, author: Person, ref: str = "") -> Content:
        origin = Source(self._chat.id if self._chat.is_group else "", author.id, ref)
        content = content_of(parse(message), origin, quoted=True)
        self._attachments += content.attachments
        return content

    async def _lines(self, content: Content, depth: int) -> list[str]:
        marks = [f"[{attachment.name or attachment.kind}]" for attachment in content.attachments]
        marks += ["[something unreadable]"] * content.has_unreadable
        lines = " ".join(filter(None, [content.text, *marks])).splitlines()
        for forward in content.forwards:
            try:
                lines += await self._open(forward, depth + 1)
            except Refused:
                lines.append(_UNOPENED)
        return lines

    async def _open(self, forward: Segment, depth: int) -> list[str]:
        """Every line but a message's first is indented, so that none can pose as another speaker's."""
        if depth > DEEPEST_FORWARD:
            return [_UNOPENED]
        lines: list[str] = []
        for node in await self._nodes(forward):
            if self._nodes_left == 0:
                return [*lines, "[more messages, left out]"]
            self._nodes_left -= 1
            said = node["data"] if node.get("type") == "node" else node
            author = author_of(said)
            content = self._content(said.get("message") or said.get("content"), author)
            body = await self._lines(content, depth)
            first = "[forwarded messages]" if content.forwards or not body else body.pop(0)
            lines += [f"{one_line(author.label, _LONGEST_NAME)}: {first}", *(f"  {line}" for line in body)]
        return lines

    async def _nodes(self, forward: Segment) -> list[Json]:
        if forward.type == "node":
            return [forward.data]
        if isinstance(inline := forward.data.get("content"), list) and inline:
            return inline
        if self._forwards_left == 0:
            raise Refused("SEND_REFUSED", "too many merged forwards")
        self._forwards_left -= 1
        found = await self._client.link.call("get_forward_msg", {"id": forward.first("id")})
        return list(found.get("messages") or found.get("message") or [])

    async def _with_names(self, text: str, mentions: Iterable[str]) -> str:
        numbers = list(dict.fromkeys(filter(str.isdecimal, mentions)))[:_MOST_NAMES]
        names = dict(zip(numbers, await asyncio.gather(*map(self._name, numbers)), strict=True))
        return re.sub(r"(?<=@)[0-9]+", lambda number: names.get(number[0]) or number[0], text)

    async def _name(self, number: str) -> str:
        """Its bearer chooses it, and it lands among someone else's words. Empty if it cannot be had."""
        name = self._client.nickname if number == self._client.id else ""
        if not name and self._chat.is_group:
            params = {**target(self._chat), "user_id": int(number)}
            try:
                member = await self._client.link.call("get_group_member_info", params, _NAME_WITHIN)
                name = author_of(member).name
            except (ChannelError, *MALFORMED):
                return ""
        return foreign(one_line(name, _LONGEST_NAME))
