"""WeCom's callbacks, in the shared vocabulary."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_switchboard.channels.wecom.ids import our_id
from dsh_switchboard.channels.wecom.wire import Json
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Attachment, Message, Quote
from dsh_switchboard.text.inert import well_formed

_KINDS = ("text", "voice", "image", "file", "video")
_NOBODY = Person("", anonymous=True)  # a quote does not name its author
_SPACED_NAME = re.compile(r"@(\S+)((?: [\w.-]{1,20}){0,3})\s+(?=[/／][A-Za-z][\w-]*(?:\s|$))")
_NAME = re.compile(r"@[^\n\u2005@]{1,40}\u2005|@\S++(?!.*\s@)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Visit:
    """Someone opened the private chat for the first time today."""

    address: Address
    person: Person
    req_id: str


@dataclass(frozen=True, slots=True)
class Reader:
    channel: str
    bot_id: str
    bot_name: str

    def read(self, frame: Json) -> Message | Visit | None:
        body, req_id = frame["body"], well_formed(frame["headers"]["req_id"])
        if frame["cmd"] == "aibot_msg_callback":
            return self._message(body, req_id)
        kind = body["event"]["eventtype"] if frame["cmd"] == "aibot_event_callback" else None
        if kind == "template_card_event":
            return self._press(body, req_id)
        return Visit(self._address(body), _person(body), req_id) if kind == "enter_chat" else None

    def _message(self, body: Json, req_id: str) -> Message:
        address, quote = self._address(body), body.get("quote") or {}
        text = _text(body)
        return Message(
            id=self._id(body),
            address=address,
            sender=_person(body),
            text=_without_mention(text, self.bot_name) if address.is_group else text,
            sent_at=float(body.get("create_time") or time.time()),
            ref=req_id,
            addressed=address.is_group,  # there, the bot hears nothing else
            quote=Quote(_NOBODY, _text(quote)) if quote else None,
            attachments=(*_attachments(quote, quoted=True), *_attachments(body, quoted=False)),
            has_unreadable=any(item.get("msgtype") not in _KINDS for item in _items(body)),
        )

    def _press(self, body: Json, req_id: str) -> Message:
        """It has no `ref`, because an event's req_id takes no reply."""
        press = body["event"].get("template_card_event") or body["event"]
        return Message(
            id=self._id(body),
            address=self._address(body),
            sender=_person(body),
            text=well_formed(press["event_key"]),
            sent_at=time.time(),
            addressed=True,
            press=json.dumps([req_id, well_formed(press["task_id"])]),
        )

    def _id(self, body: Json) -> str:
        return well_formed(f"{self.bot_id}:{body['msgid']}")

    def _address(self, body: Json) -> Address:
        if body.get("chattype", "group" if body.get("chatid") else "single") == "group":
            return Address(self.channel, "group", _required(body["chatid"]))
        return Address(self.channel, "private", _person(body).id)


def _without_mention(text: str, name: str) -> str:
    if name:
        mention = re.escape(f"@{name.removeprefix('@')}")
        return re.sub(rf"^{mention}(?![A-Za-z0-9])|(?<!\S){mention}$", "", text).strip()
    spaced = _SPACED_NAME.match(text)
    # In "@Bot explain /new", the word in lower case is no part of the name.
    if spaced and (spaced[1].islower() or not any(word.islower() for word in spaced[2].split())):
        return text[spaced.end() :]
    mention_found = _NAME.match(text)
    return text[mention_found.end() :].strip() if mention_found else text


def _required(theirs: str) -> str:
    if not theirs:
        raise ValueError("an id is empty")
    return our_id(theirs)


def _person(body: Json) -> Person:
    return Person(_required(body["from"]["userid"]))


def _items(holder: Json) -> list[Json]:
    return list(holder["mixed"]["msg_item"]) if holder.get("msgtype") == "mixed" else [holder]


def _text(holder: Json) -> str:
    texts = (item["text"]["content"].strip() for item in _items(holder) if item.get("msgtype") == "text")
    return well_formed("\n".join(filter(None, texts)))


def _attachments(holder: Json, quoted: bool) -> Iterator[Attachment]:
    for item in _items(holder):
        kind = item.get("msgtype")
        payload = item.get(kind or "") or {}
        if kind == "voice" and (transcript := well_formed(payload.get("content", "")).strip()):
            yield Attachment("voice", transcript=transcript, quoted=quoted)
        elif kind in ("image", "file", "video"):
            yield Attachment(
                kind, json.dumps([payload.get("url", ""), payload.get("aeskey", "")]), quoted=quoted
            )
