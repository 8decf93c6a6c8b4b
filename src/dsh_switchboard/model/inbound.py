"""What a channel hears."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.model.chat import Address, Person

LONGEST_MESSAGE = 200_000


@dataclass(frozen=True, slots=True)
class Quote:
    """Words that the sender passed on: a message replied to, or forwarded ones."""

    author: Person
    text: str


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: Literal["image", "file", "voice", "video"]
    handle: str = ""
    """Whatever the channel needs to download it, also after a restart."""
    name: str = ""
    size: int = 0
    """Bytes, if the platform says."""
    transcript: str = ""
    """Of a voice message. With one from the platform, nothing is downloaded."""
    quoted: bool = False
    """It belongs to the quote, not to the sender."""
    # The core fills in the rest.
    path: str = ""
    picture_path: str = ""
    failure: str = ""
    copy: str = ""
    """The key of its copy in the database, which it has while a standby may need it."""

    @property
    def is_pending(self) -> bool:
        return not (self.path or self.failure or (self.quoted and self.transcript))


@dataclass(frozen=True, slots=True)
class Assignment:
    """What a task's session is set up with."""

    folder: str
    instructions: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    """Unique in the channel, and the same when the platform delivers the message again."""
    address: Address
    sender: Person
    text: str
    sent_at: float
    ref: str = ""
    """The platform's handle for replying to the message, or for the one that held a pressed button."""
    addressed: bool = False
    """It mentions or quotes the bot."""
    quote: Quote | None = None
    replying_to: str = ""
    """The handle of the message that it replies to, as `send` returned it if that was ours."""
    attachments: tuple[Attachment, ...] = ()
    has_unreadable: bool = False
    """It holds something that we cannot pass on, such as a poll."""
    is_poke: bool = False
    unresolved: str = ""
    """Set if the channel has more to look up, such as a quote's text: its own notes for `complete`."""
    press: str = ""
    """Set when `text` is the command of a pressed button: the platform's handle for the press."""
    patient: bool = False
    """It wants a turn of its own, so it neither steers nor interrupts a running one."""
    chat_title: str = ""
    assignment: Assignment | None = None
    is_wake: bool = False
    """The gateway wrote it, to show the agent a chat: its text goes to the model as it is."""

    @property
    def key(self) -> str:
        return f"{self.address.channel}:{self.id}"

    @property
    def is_empty(self) -> bool:
        usable = any(not attachment.failure for attachment in self.attachments)
        return not (self.text or self.quote or self.is_poke or self.unresolved or usable)


@dataclass(frozen=True, slots=True)
class BotAdded:
    address: Address
    by: Person
    chat_title: str = ""


@dataclass(frozen=True, slots=True)
class ChatMoved:
    """The platform gave a chat a new id."""

    old: Address
    new: Address


@dataclass(frozen=True, slots=True)
class Recalled:
    """A message was taken back. Where the platform does not say from which chat, `address` may be any."""

    address: Address
    message_id: str
    ref: str


Event = Message | BotAdded | ChatMoved | Recalled
