"""What is kept on disk between a message's arrival and its answer's departure."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass, field
from typing import Literal

from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.turn import Origin

Attempt = Literal["fresh", "again", "continue"]


def new_ticket() -> str:
    return secrets.token_hex(6)


@dataclass(slots=True, eq=False)
class Entry:
    """A message in the inbox. It is pending until its answer is in the outbox."""

    message: Message
    due_at: float
    """When it was last asked for: sent, confirmed or retried."""
    ticket: str = field(default_factory=new_ticket)
    """Names one attempt, to the Harness and on a Retry button. Each attempt gets a new one."""
    origin: Origin = Origin.CHAT
    session_id: str = ""
    """Set when it belongs to one session rather than to the conversation's current one."""
    manner: Attempt = "fresh"
    reruns: int = 0
    id: int = 0

    @property
    def is_prompted(self) -> bool:
        """Its sender asked for it just now, and so pays for it."""
        return self.origin is Origin.CHAT and (self.message.addressed or not self.message.is_wake)

    def renew(self, manner: Attempt) -> None:
        self.ticket, self.manner = new_ticket(), manner


@dataclass(slots=True, eq=False)
class SessionRecord:
    id: str
    address: Address
    restricted: bool
    folder: str
    creator: Person
    preset: str
    title: str
    settled_turn: int = 0
    """The last turn whose outcome is in the outbox."""
    instructions: str = ""
    used_at: float = field(default_factory=time.time)
    begun_at: float = field(default_factory=time.time)
    host: str = "default"


@dataclass(slots=True, eq=False)
class Parcel:
    """A part in the outbox."""

    address: Address
    part: Part
    queued_at: float
    opens: str = ""
    """The bubble that this message becomes."""
    closes: str = ""
    """The bubble that this message replaces for good."""
    tried_at: float = 0.0
    """When a send began whose outcome is not known."""
    id: int = 0
    faults: int = 0
    is_next: bool = False
    """It will go at once, so it is stored as tried, which saves a commit."""


@dataclass(slots=True, eq=False)
class Bubble:
    """A message that will be replaced: progress, an approval or a question."""

    address: Address
    epitaph: str
    """What it says if Switchboard restarts before it is closed."""
    key: str = field(default_factory=new_ticket)
    ref: str = ""
    shown_at: float = 0.0
    """When a send began that may have put it in front of a person."""


@dataclass(frozen=True, slots=True)
class TaskRecord:
    id: str
    address: Address
    digest: str
    """Of the request, to tell a repeat from a reused idempotency key."""
    workspace: str
    chat_id: str | int | None
    status: str | None = None
    """None until it has ended."""
    result: str | None = None
    error: str | None = None
    code: str | None = None
