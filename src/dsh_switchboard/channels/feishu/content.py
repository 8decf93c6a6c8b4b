"""What a message holds, as text and attachments."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

from dsh_switchboard.channels.feishu.api import Json
from dsh_switchboard.model.inbound import Attachment

_FILES: dict[str, Literal["image", "file", "voice", "video"]] = {
    "image": "image",
    "img": "image",
    "file": "file",
    "audio": "voice",
    "media": "video",
}
_PLACEHOLDER = re.compile(r"@_(?:user_[0-9]+|all(?![A-Za-z0-9_]))")


@dataclass(frozen=True, slots=True)
class Content:
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    is_unreadable: bool = False


def read_content(
    message_id: str, kind: str, raw: str, mentions: Sequence[Json], own_keys: Sequence[str] = ()
) -> Content:
    """`own_keys` mention the bot. At either end of the text they only call it, and are left out."""
    if kind not in ("text", "post", *_FILES):
        return Content(is_unreadable=True)
    body = json.loads(raw)
    if kind in _FILES:
        return Content(attachments=(_attachment(message_id, kind, body),))
    names = {mention["key"]: f"@{mention['name']}" for mention in mentions} | {"@_all": "@all"}
    if kind == "text":
        return Content(_with_names(body["text"], names, own_keys))
    in_each_language = [each for each in body.values() if isinstance(each, dict)]
    post = body if "content" in body or not in_each_language else in_each_language[0]
    paragraphs = post.get("content") or post.get("content_v2") or []
    lines = [post.get("title") or "", *("".join(map(_written, nodes)) for nodes in paragraphs)]
    attachments = tuple(_attachments_of_post(message_id, paragraphs, body.get("files") or []))
    return Content(_with_names("\n".join(lines), names, own_keys), attachments)


def read_card(raw: str) -> Content:
    """Its title and its texts, without the labels of buttons."""
    card = json.loads(raw)
    return Content("\n".join(_texts([card.get("header"), card.get("body"), card.get("elements")])))


def _texts(node: object) -> Iterator[str]:
    match node:
        case {"tag": "markdown" | "lark_md" | "plain_text", "content": str(text)}:
            yield text
        case dict() if node.get("tag") != "button":
            yield from _texts(list(node.values()))
        case list():
            yield from (text for each in node for text in _texts(each))


def _with_names(text: str, names: Mapping[str, str], own_keys: Sequence[str]) -> str:
    text = text.strip()

    def named(found: re.Match[str]) -> str:
        is_call = found[0] in own_keys and (found.start() == 0 or found.end() == len(text))
        return "" if is_call else names.get(found[0], found[0])

    return _PLACEHOLDER.sub(named, text).strip()


def _written(node: Json) -> str:
    text = str(node.get("text", ""))
    match node.get("tag"):
        case "a" if node.get("href", text) != text:
            return f"{text} ({node['href']})"
        case "at" if _PLACEHOLDER.fullmatch(node["user_id"]):
            return str(node["user_id"])
        case "at":
            return f"@{node.get('user_name') or node['user_id']}"
        case "code_block":
            return f"```{node.get('language', '').lower()}\n{text.rstrip()}\n```"
        case "emotion":
            return f"[{node['emoji_type']}]"
        case "hr":
            return "---"
    return text


def _attachments_of_post(
    message_id: str, paragraphs: Sequence[Sequence[Json]], files: Sequence[Json]
) -> Iterator[Attachment]:
    for nodes in paragraphs:
        yield from (_attachment(message_id, node["tag"], node) for node in nodes if node.get("tag") in _FILES)
    yield from (_attachment(message_id, "file", file) for file in files if not file.get("is_folder"))


def _attachment(message_id: str, tag: str, holder: Json) -> Attachment:
    kind = _FILES[tag]
    resource = "image" if kind == "image" else "file"
    key = quote(holder[f"{resource}_key"], safe="")
    path = f"im/v1/messages/{message_id}/resources/{key}?type={resource}"
    return Attachment(kind, path, str(holder.get("file_name") or ""))
