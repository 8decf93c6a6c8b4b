"""What is kept of a chat's talk: its log, and what the agent has made of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.model.inbound import Message

MemoryKind = Literal["topic", "thought", "impression", "note"]
TermStatus = Literal["candidate", "confirmed", "rejected"]


@dataclass(frozen=True, slots=True)
class Line:
    """A message in a chat's log. One of the agent's own has a sender with no id."""

    number: int
    message: Message

    @property
    def is_own(self) -> bool:
        return not self.message.sender.id


@dataclass(frozen=True, slots=True)
class Heard:
    """As much of a line as it takes to decide whether the agent should look."""

    number: int
    sender: str
    text: str
    is_direct: bool = False
    """A mention, a quote of the agent, or a private message."""
    is_poke: bool = False


@dataclass(frozen=True, slots=True)
class Memory:
    kind: MemoryKind
    text: str
    at: float
    about: str = ""
    """The id of the person concerned."""
    id: int = 0


@dataclass(frozen=True, slots=True)
class Term:
    term: str
    meaning: str = ""
    example: str = ""
    """A message that used it."""
    said_by: str = ""
    status: TermStatus = "candidate"
    count: int = 1
    research: str | None = None
    """What the web says of it; None until it has been looked up."""


@dataclass(frozen=True, slots=True)
class Sticker:
    id: int
    chat: str
    """The key of the chat where the agent kept it; empty for the owner's, which every chat may use."""
    note: str
    uses: int


@dataclass(frozen=True, slots=True)
class Jotting:
    """A line of a chat's journal, which is for its owner."""

    at: float
    kind: Literal["wake", "tool", "feedback"]
    title: str
    text: str = ""
