"""OneBot's events, in the shared vocabulary."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace

from cachetools import FIFOCache

from dsh_switchboard.channels.onebot.content import Source, author_of, content_of
from dsh_switchboard.channels.onebot.segments import Json, Segment, parse
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import BotAdded, Message, Recalled
from dsh_switchboard.text.inert import well_formed

_ANONYMOUS = "80000000"  # what everyone without a name posts as
_TWIN_WITHIN = 10  # seconds


@dataclass(slots=True)
class Reader:
    channel: str
    bot_id: str
    _uploads: FIFOCache[str, int] = field(default_factory=lambda: FIFOCache(200))

    def read(self, event: Json) -> Message | BotAdded | Recalled | None:
        if str(event.get("self_id", self.bot_id)) != self.bot_id:
            return None
        if event["post_type"] == "message":
            is_grey_bar = event.get("sub_type") == "notice"
            chat = self._chat(event, event["message_type"] == "group")
            return None if is_grey_bar else self._message(event, chat, parse(event["message"]))
        match event.get("notice_type"), event.get("sub_type"):
            case "group_upload" | "offline_file", _:
                chat = self._chat(event, "group_id" in event)
                return self._message(event, chat, [Segment("file", event["file"])])
            case "notify", "poke" if str(event["target_id"]) == self.bot_id:
                return self._poke({**event, "user_id": event.get("sender_id") or event["user_id"]})
            case "group_recall" | "friend_recall", _:
                chat, ref = (
                    self._chat(event, event["notice_type"] == "group_recall"),
                    str(int(event["message_id"])),
                )
                return Recalled(chat, self._id_of(chat, ref), ref)
            case "group_increase", _ if str(event["user_id"]) == self.bot_id:
                return BotAdded(self._chat(event, True), Person(str(event.get("operator_id", ""))))
        return None

    def _message(self, event: Json, chat: Address, segments: list[Segment]) -> Message | None:
        sender, ref, sent_at = _sender(event), str(event.get("message_id", "")), int(event["time"])
        if sender.id == self.bot_id or not segments:
            return None
        content = content_of(segments, Source(chat.id if chat.is_group else "", sender.id, ref))
        is_upload = [segment.type for segment in segments] == ["file"]
        if is_upload:
            file = content.attachments[0]
            name = self._name_upload(f"{chat.id}:{sender.id}:{file.size}:{file.name}", sent_at)
        else:
            name = str(event["message_id"])
        us = f"@{self.bot_id}"
        text = re.sub(rf"\A(?:{us}\b\s*)+|{us}\Z", "", content.text).strip()
        mentions = [number for number in content.mentions if number.isdecimal() and f"@{number}" in text]
        forwards = [forward.first("id") for forward in content.forwards]
        notes = json.dumps({"mentions": mentions, "forwards": forwards})
        return Message(
            id=self._id_of(chat, well_formed(name)),
            address=chat,
            sender=sender,
            text=text,
            sent_at=float(sent_at),
            ref=ref,
            addressed=self.bot_id in content.mentions,
            replying_to=content.reply,
            attachments=tuple(content.attachments),
            has_unreadable=content.has_unreadable,
            unresolved=notes if mentions or forwards or content.reply else "",
            chat_title=str(event.get("group_name") or "") if chat.is_group else "",
        )

    def _name_upload(self, file: str, sent_at: int) -> str:
        """A file may come as a notice, a message or both, with no id in common. Both get one name."""
        if abs(sent_at - self._uploads.get(file, 0)) > _TWIN_WITHIN:
            self._uploads[file] = sent_at
        return f"file:{file}:{self._uploads.get(file)}"

    def _poke(self, event: Json) -> Message | None:
        sender, chat = _sender(event), self._chat(event, bool(event.get("group_id")))
        if sender.id == self.bot_id:
            return None
        name = self._id_of(chat, f"poke:{sender.id}:{event['time']}")
        return Message(name, chat, sender, "", int(event["time"]), addressed=True, is_poke=True)

    def _id_of(self, chat: Address, name: str) -> str:
        return f"{self.bot_id}:{chat.kind}:{chat.id}:{name}"

    def _chat(self, event: Json, is_group: bool) -> Address:
        if is_group:
            return Address(self.channel, "group", str(int(event["group_id"])))
        return Address(self.channel, "private", str(int(event["user_id"])))


def opened_from(event: Json) -> int | None:
    """For a temporary chat, its group, or 0 if the client does not say."""
    if event.get("message_type") != "private" or event.get("sub_type") != "group":
        return None
    return int(event.get("group_id") or (event.get("sender") or {}).get("group_id") or 0)


def _sender(event: Json) -> Person:
    person = author_of(event)
    is_anonymous = person.anonymous or person.id == _ANONYMOUS or event.get("sub_type") == "anonymous"
    return replace(person, id=str(int(person.id)), anonymous=is_anonymous)
