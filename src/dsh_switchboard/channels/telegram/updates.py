"""Telegram's updates, in the shared vocabulary."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Attachment, BotAdded, ChatMoved, Event, Message, Quote

Json = Mapping[str, Any]

KINDS = ("message", "callback_query", "my_chat_member")
# What anonymous admins, channels and Telegram itself post as.
_SHARED_IDS = (1087968824, 136817688, 777000)
_FILES: dict[str, Literal["image", "file", "voice", "video"]] = {
    "photo": "image",
    "sticker": "image",
    "voice": "voice",
    "video": "video",
    "video_note": "video",
    "animation": "video",
    "audio": "file",
    "document": "file",
}
_UNREADABLE = (
    *("contact", "location", "poll", "dice", "story", "rich_message"),
    *("checklist", "game", "invoice", "paid_media"),
)
_COMMAND = re.compile(r"(/\w+)@(\w+)")
_PAIRING_LINK = re.compile(r"/start\s+pair-(\S+)")


@dataclass(frozen=True, slots=True)
class Reader:
    channel: str
    bot_id: int
    username: str

    def read(self, update: Json) -> Event | None:
        if "message" in update:
            return self._message(update["message"])
        if "callback_query" in update:
            return self._press(update["callback_query"])
        if change := update.get("my_chat_member"):
            was, now = (
                change[side]["status"] in ("left", "kicked")
                for side in ("old_chat_member", "new_chat_member")
            )
            if was and not now and change["chat"]["type"] in ("group", "supergroup"):
                return BotAdded(self._address(change), _person(change), _title(change["chat"]))
        return None

    def _message(self, message: Json) -> Event | None:
        address = self._address(message)
        if "migrate_to_chat_id" in message:
            return ChatMoved(address.chat, replace(address.chat, id=str(message["migrate_to_chat_id"])))
        if "migrate_from_chat_id" in message:
            return ChatMoved(replace(address.chat, id=str(message["migrate_from_chat_id"])), address.chat)
        text, has_unreadable = _text(message), any(kind in message for kind in _UNREADABLE)
        replied = _replied(message)
        attachments = (
            *_attachments(replied, quoted=True),
            *_attachments(message, "forward_origin" in message),
        )
        if not (text or has_unreadable or _attachments(message, quoted=False)):
            return None  # someone joined, a topic was made, and the like
        quote = _quote(message)
        addressed = quote is not None and quote.author.id == str(self.bot_id)
        if origin := message.get("forward_origin"):  # someone else's words are never the sender's instruction
            text, quote = "", Quote(_origin(origin), text) if text else None
        elif (command := _COMMAND.match(text)) and command[2].lower() != self.username.lower():
            return None
        elif command:
            text, addressed = command[1] + text[command.end() :], True
        elif self._mentions_us(message):
            text, addressed = (
                re.sub(rf"^@{self.username}\b[\s,:，：]*", "", text, flags=re.IGNORECASE | re.ASCII),
                True,
            )
        return Message(
            id=f"{self.bot_id}:{address.id}:{int(message['message_id'])}",
            address=address,
            sender=_person(message),
            text=f"/pair {link[1]}" if (link := _PAIRING_LINK.fullmatch(text)) else text.strip(),
            sent_at=float(message["date"]),
            ref=str(message["message_id"]),
            addressed=addressed,
            quote=quote,
            replying_to=str(replied.get("message_id", "")),
            attachments=attachments,
            has_unreadable=has_unreadable,
            chat_title=_title(message["chat"]),
        )

    def _press(self, press: Json) -> Message | None:
        if "message" not in press or "data" not in press:
            return None
        return Message(
            id=f"{self.bot_id}:press:{press['id']}",
            address=self._address(press["message"]),
            sender=_person(press),
            text=str(press["data"]),
            sent_at=time.time(),
            ref=str(press["message"]["message_id"]),
            addressed=True,
            press=str(press["id"]),
        )

    def _address(self, message: Json) -> Address:
        chat = message["chat"]
        # Reply chains have a thread id too, but only topics are conversations.
        topic = str(message["message_thread_id"]) if message.get("is_topic_message") else ""
        return Address(
            self.channel, "private" if chat["type"] == "private" else "group", str(int(chat["id"])), topic
        )

    def _mentions_us(self, message: Json) -> bool:
        units, entities = _written(message)
        return any(
            entity.get("user", {}).get("id") == self.bot_id
            or (entity["type"] == "mention" and _slice(units, entity).lower() == f"@{self.username.lower()}")
            for entity in entities
        )


def _title(chat: Json) -> str:
    return str(chat.get("title") or "")


def _person(holder: Json) -> Person:
    user, chat = holder.get("from", {}), holder.get("sender_chat")
    if chat or user["id"] in _SHARED_IDS:
        return Person(str((chat or user)["id"]), _title(chat or {}), anonymous=True)
    name = " ".join(filter(None, [user.get("first_name"), user.get("last_name")]))
    return Person(
        str(int(user["id"])), name, str(user.get("language_code", "")), is_bot=bool(user.get("is_bot"))
    )


def _origin(origin: Json) -> Person:
    if "sender_user" in origin:
        return _person({"from": origin["sender_user"]})
    chat = origin.get("sender_chat") or origin.get("chat") or {}
    return Person("", _title(chat) or str(origin.get("sender_user_name") or ""), anonymous=True)


def _attachments(message: Json, quoted: bool) -> list[Attachment]:
    field = next((field for field in _FILES if field in message), None)
    if field is None:
        return []
    file = message[field][-1] if field == "photo" else message[field]  # a photo's largest size comes last
    if field == "sticker" and (file.get("is_animated") or file.get("is_video")):
        file = file.get("thumbnail", file)
    name, size = str(file.get("file_name", "")), int(file.get("file_size", 0))
    return [Attachment(_FILES[field], str(file["file_id"]), name, size, quoted=quoted)]


def _replied(message: Json) -> Json:
    replied: Json = message.get("reply_to_message", {})
    return (
        {} if "forum_topic_created" in replied else replied
    )  # in a topic, every message replies to its opening


def _quote(message: Json) -> Quote | None:
    replied, part = _replied(message), message.get("quote", {}).get("text")
    if replied:
        return Quote(_person(replied), part or _text(replied))
    if part and (external := message.get("external_reply")):
        return Quote(_origin(external["origin"]), part)
    return None


def _written(message: Json) -> tuple[bytes, list[Json]]:
    text = message.get("text") or message.get("caption") or ""
    return text.encode("utf-16-le", "replace"), message.get("entities") or message.get(
        "caption_entities"
    ) or []


def _slice(units: bytes, entity: Json) -> str:
    return units[2 * entity["offset"] : 2 * (entity["offset"] + entity["length"])].decode(
        "utf-16-le", "replace"
    )


def _text(message: Json) -> str:
    """With what the app took out of the text put back: code marks, and the addresses behind links."""
    units, entities = _written(message)
    if len(entities) == 1 and _slice(units, entities[0]).startswith("/") and entities[0]["offset"] == 0:
        entities = []  # a command copied from our own message keeps its code style
    pieces, done = [], 0
    for entity in entities:
        forms = {"code": "`{}`", "pre": "```\n{}\n```", "text_link": "{} ({url})"}
        if entity["type"] in forms and 2 * entity["offset"] >= done:
            pieces.append(units[done : 2 * entity["offset"]].decode("utf-16-le", "replace"))
            pieces.append(forms[entity["type"]].format(_slice(units, entity), url=entity.get("url")))
            done = 2 * (entity["offset"] + entity["length"])
    return "".join(pieces) + units[done:].decode("utf-16-le", "replace")
