"""What the core says."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.text.rich import Span

Purpose = Literal["answer", "error", "notice", "lead-in", "ask", "aside", "progress"]
"""An answer, an error or a notice is the last word on the message it replies to; the others are not."""


@dataclass(frozen=True, slots=True)
class Button:
    """Pressing it is the same as typing its command."""

    label: str
    command: str


Keyboard = tuple[tuple[Button, ...], ...]


@dataclass(frozen=True, slots=True)
class Outgoing:
    """Markdown of any length, before it is fitted to a platform."""

    markdown: str
    purpose: Purpose = "notice"
    buttons: Keyboard = ()
    reply_to: str = ""


@dataclass(frozen=True, slots=True)
class Part:
    """One platform message, within the platform's limits."""

    text: str
    spans: tuple[Span, ...] = ()
    purpose: Purpose = "notice"
    buttons: Keyboard = ()
    reply_to: str = ""
    more_follows: bool = False

    @property
    def is_quiet(self) -> bool:
        """It should not make a phone ring."""
        return self.purpose in ("aside", "progress")
