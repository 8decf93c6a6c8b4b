"""Text with styled ranges: the form between Markdown and a platform's own markup."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Style = Literal["bold", "italic", "strike", "code", "pre", "link", "quote"]


@dataclass(frozen=True, slots=True)
class Span:
    """`start` and `end` index the Python string."""

    style: Style
    start: int
    end: int
    value: str = ""
    """A link's address or a code block's language."""

    def moved(self, by: int) -> Span:
        return Span(self.style, self.start + by, self.end + by, self.value)


@dataclass(frozen=True, slots=True)
class RichText:
    text: str
    spans: tuple[Span, ...] = ()
    """Ordered by start, outer before inner."""
