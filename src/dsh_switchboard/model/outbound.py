"""What the core says."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.text.rich import Span

_MOST_BUTTONS = 12
_LONGEST_COMMAND = 64  # bytes

Purpose = Literal["answer", "error", "notice", "remark", "ask", "aside", "progress", "draft"]
"""An answer, an error or a notice is the last word on the message it replies to; the others are not.
A draft is an answer that is still being written."""


@dataclass(frozen=True, slots=True)
class Button:
    """Pressing it is the same as typing its command."""

    label: str
    command: str


Keyboard = tuple[tuple[Button, ...], ...]


@dataclass(frozen=True, slots=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Manner:
    """How a message is said, where the agent chooses that."""

    is_casual: bool = False
    """As a person would send it: no card, and a picture as a sticker."""
    quotes: bool = False
    """It shows what it replies to, even in private."""
    mentions: Person | None = None
    is_voice: bool = False
    """Its file is a sound, to be played in the chat."""
    pause: float = 0.0
    """Seconds after the message before it."""


PLAIN = Manner()


@dataclass(frozen=True, slots=True)
class Outgoing:
    """Markdown of any length, or a file, before it is fitted to a platform."""

    markdown: str
    purpose: Purpose = "notice"
    buttons: Keyboard = ()
    reply_to: str = ""
    code: str = ""
    """Why it is not an answer, for programs."""
    file: File | None = None
    pinned: bool = False
    manner: Manner = PLAIN
    is_screened: bool = True
    """False for an owner's words, and for ours to an owner: only known secrets are masked in those."""

    @classmethod
    def listing(cls, markdown: str, buttons: Sequence[Button], purpose: Purpose = "notice") -> Outgoing:
        """With a button a row, as far as every platform takes them; the text says what to type."""
        fitting = [
            button for button in buttons if len(button.command.encode(errors="replace")) <= _LONGEST_COMMAND
        ]
        return cls(markdown, purpose, buttons=tuple((button,) for button in fitting[:_MOST_BUTTONS]))


@dataclass(frozen=True, slots=True)
class Part:
    """One platform message, within the platform's limits."""

    text: str
    spans: tuple[Span, ...] = ()
    purpose: Purpose = "notice"
    buttons: Keyboard = ()
    """A channel may leave them out: the text always says what to type."""
    reply_to: str = ""
    code: str = ""
    key: str = ""
    """The same at each attempt to send it, for platforms that take an idempotency key."""
    is_live: bool = False
    """It is progress or a draft, and edits will follow; the last of them is not live."""
    more_follows: bool = False
    pages: tuple[str, ...] = ()
    """A long text's parts, to send as one bundle in place of `text`. If refused, each is sent alone."""
    file_name: str = ""
    """Set for `send_file`. The text is then empty, or a mark that must show with the file."""
    is_image: bool = False
    pinned: bool = False
    manner: Manner = PLAIN

    def quoted_in(self, address: Address) -> str:
        """The message that it should show as a quote. In private, what it answers is plain enough."""
        return self.reply_to if address.is_group or self.manner.quotes else ""

    @property
    def is_quiet(self) -> bool:
        """It should not make a phone ring."""
        return self.purpose in ("aside", "progress")

    @property
    def is_last_word(self) -> bool:
        return self.purpose in ("answer", "error", "notice") and not self.more_follows
