"""Feishu's events, in the shared vocabulary."""

from __future__ import annotations

import time
from dataclasses import dataclass

from dsh_switchboard.channels.feishu.api import Json
from dsh_switchboard.channels.feishu.cards import Cards
from dsh_switchboard.channels.feishu.content import read_content
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import BotAdded, Message, Recalled
from dsh_switchboard.text.inert import well_formed


@dataclass(frozen=True, slots=True)
class Reader:
    channel: str
    bot_id: str
    cards: Cards

    def read(self, envelope: Json) -> Message | BotAdded | Recalled | None:
        event = envelope["event"]
        match envelope["header"]["event_type"]:
            case "im.message.receive_v1":
                return self._message(event["message"], event["sender"])
            case "im.message.recalled_v1":
                chat, ref = Address(self.channel, "group", event["chat_id"]), event["message_id"]
                return Recalled(chat, f"{self.bot_id}:{ref}", ref)
            case "card.action.trigger":
                return self._press(envelope["header"]["event_id"], event)
            case "im.chat.member.bot.added_v1":
                group = Address(self.channel, "group", event["chat_id"])
                return BotAdded(group, Person(event["operator_id"]["open_id"]), event.get("name") or "")
        return None

    def _message(self, message: Json, sender: Json) -> Message:
        ref, mentions = _id(message["message_id"]), message.get("mentions") or []
        person = Person(_id(sender["sender_id"]["open_id"]), is_bot=sender["sender_type"] != "user")
        own_keys = [mention["key"] for mention in mentions if mention["id"].get("open_id") == self.bot_id]
        content = read_content(ref, message["message_type"], message["content"], mentions, own_keys)
        # Reply chains have a root too, but only threads are conversations. A thread is named after its
        # root, not its own id, because a reply to the root is the way into it.
        topic = _id(message.get("root_id") or ref) if message.get("thread_id") else ""
        return Message(
            id=f"{self.bot_id}:{ref}",
            address=(
                Address(self.channel, "private", person.id, topic)
                if message["chat_type"] == "p2p"
                else Address(self.channel, "group", _id(message["chat_id"]), topic)
            ),
            sender=person,
            text=content.text,
            sent_at=int(message["create_time"]) / 1000,
            ref=ref,
            addressed=bool(own_keys),
            replying_to=well_formed(message.get("parent_id") or ""),
            attachments=content.attachments,
            has_unreadable=content.is_unreadable,
        )

    def _press(self, event_id: str, press: Json) -> Message:
        address, command = self.cards.read_button(press["action"]["value"])
        person, context = Person(press["operator"]["open_id"]), press["context"]
        if address.id != (context["open_chat_id"] if address.is_group else person.id):
            raise ValueError("the button was made for another chat")
        return Message(
            id=f"{self.bot_id}:press:{event_id}",
            address=address,
            sender=person,
            text=command,
            sent_at=time.time(),
            ref=context["open_message_id"],
            addressed=True,
            press=event_id,
        )


def _id(given: str) -> str:
    """A stored message with any other could not be read back at the next start."""
    if not given:
        raise ValueError("an id is empty")
    return well_formed(given)
