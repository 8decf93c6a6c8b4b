"""What a channel hears."""

from __future__ import annotations

from dataclasses import dataclass

from dsh_switchboard.model.chat import Address, Person


@dataclass(frozen=True, slots=True)
class Quote:
    author: Person
    text: str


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
    press: str = ""
    """Set when `text` is the command of a pressed button: the platform's handle for the press."""
    has_attachment: bool = False
    patient: bool = False
    """It wants a turn of its own, so it neither steers nor interrupts a running one."""
    chat_title: str = ""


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


Event = Message | BotAdded | ChatMoved
