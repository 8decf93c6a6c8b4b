"""Where a message belongs and who sent it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

ChatKind = Literal["private", "group"]


@dataclass(frozen=True, slots=True)
class Address:
    """A chat, or one topic in it. A private chat's id is the id of the person in it."""

    channel: str
    kind: ChatKind
    id: str
    topic: str = ""

    @classmethod
    def parse(cls, key: str) -> Address:
        match key.split(":", 2):
            case [channel, kind, rest] if channel and kind in ("private", "group") and rest:
                chat_id, _, topic = rest.partition("/")
                return cls(channel, "private" if kind == "private" else "group", chat_id, topic)
        raise ValueError("write it as <channel>:private:<id> or <channel>:group:<id>")

    @property
    def key(self) -> str:
        chat = f"{self.channel}:{self.kind}:{self.id}"
        return f"{chat}/{self.topic}" if self.topic else chat

    @property
    def chat(self) -> Address:
        return replace(self, topic="") if self.topic else self

    @property
    def is_task(self) -> bool:
        """A task is a conversation of its own inside a chat or topic, which the platform knows nothing of."""
        return "~" in self.topic

    @property
    def is_backstage(self) -> bool:
        """A conversation about a chat, of which nothing shows there. Its topic is "!" and its mode."""
        return self.topic.startswith("!")

    @property
    def shown_in(self) -> Address:
        return replace(self, topic=self.topic.partition("~")[0]) if self.is_task else self

    def of_person(self, person_id: str) -> Address:
        """Their private chat on this channel, which also stands for them."""
        return Address(self.channel, "private", person_id)

    def task(self, name: str) -> Address:
        return replace(self, topic=f"{self.shown_in.topic}~{name}")

    @property
    def is_group(self) -> bool:
        return self.kind == "group"


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str = ""
    language: str = ""
    anonymous: bool = False
    """The id is shared or borrowed, as when a group's admin posts as the group."""
    is_bot: bool = False
    at_console: bool = False
    """They have logged in to the console, and so own every channel."""

    @property
    def label(self) -> str:
        return self.name or self.id


class Role(IntEnum):
    """Each role may do all that the lower ones may."""

    DENIED = -1
    STRANGER = 0
    MEMBER = 1
    OPERATOR = 2
    OWNER = 3

    @property
    def word(self) -> str:
        return self.name.lower()
