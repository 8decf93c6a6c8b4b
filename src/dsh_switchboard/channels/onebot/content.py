"""Segments as words and attachments."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

from dsh_switchboard.channels.onebot.segments import Json, Segment
from dsh_switchboard.model.chat import Person
from dsh_switchboard.model.inbound import Attachment

_KINDS: dict[str, Literal["image", "file", "voice", "video"]] = {
    "image": "image",
    "mface": "image",
    "record": "voice",
    "video": "video",
    "file": "file",
}


@dataclass(frozen=True, slots=True)
class Source:
    """Where an attachment can be had."""

    group: str
    user: str
    message_id: str = ""
    url: str = ""
    file: str = ""
    file_id: str = ""
    file_hash: str = ""


@dataclass(slots=True)
class Content:
    text: str = ""
    """A mention reads `@number` until its name is looked up."""
    mentions: list[str] = field(default_factory=list)
    reply: str = ""
    forwards: list[Segment] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    has_unreadable: bool = False


def content_of(segments: Sequence[Segment], origin: Source, *, quoted: bool = False) -> Content:
    content = Content()
    for segment in segments:
        match segment.type:
            case "text":
                text = segment.first("text")
                content.text += text.removeprefix(" ") if _ends_in_mention(content) else text
            case "at":
                content.mentions.append(segment.first("qq"))
                content.text += f"@{content.mentions[-1]} "
            case "face":
                content.text += "[emoticon]"
            case "reply":
                content.reply = segment.first("id")
            case "forward" | "node":
                content.forwards.append(segment)
            case kind if kind in _KINDS:
                content.attachments.append(_attachment(segment, origin, quoted))
            case _:
                content.has_unreadable = True
    content.text = content.text.strip()
    return content


def author_of(message: Json) -> Person:
    """Of an event, a looked-up message or a forwarded node."""
    sender = message.get("sender") or message
    name = sender.get("card") or sender.get("nickname") or sender.get("name") or ""
    number = sender.get("user_id") or message.get("user_id") or message.get("uin") or ""
    return Person(str(number), str(name), anonymous=bool(message.get("anonymous")))


def _ends_in_mention(content: Content) -> bool:
    return bool(content.mentions) and content.text.endswith(f"@{content.mentions[-1]} ")


def _attachment(segment: Segment, origin: Source, quoted: bool) -> Attachment:
    handle = asdict(origin) | {name: segment.first(name) for name in ("url", "file", "file_hash")}
    handle["file_id"] = segment.first("file_id", "id")
    name = segment.first("name", "file_name", "file") if segment.type == "file" else ""
    size = segment.first("file_size", "size")
    return Attachment(
        _KINDS[segment.type], json.dumps(handle), name, int(size) if size.isdecimal() else 0, quoted=quoted
    )
