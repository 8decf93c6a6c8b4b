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

    def with_links_spelled_out(self) -> RichText:
        """For where nothing can be styled. Code blocks keep their spans, so that they are still cut whole."""
        links = [
            span
            for span in self.spans
            if span.style == "link" and self.text[span.start : span.end] != span.value
        ]
        pieces, blocks, done, added = [], [], 0, 0
        for span in sorted(
            [*links, *(span for span in self.spans if span.style == "pre")], key=lambda s: s.end
        ):
            if span.style == "pre":
                blocks.append(span.moved(added))
            else:
                pieces += [self.text[done : span.end], f" ({span.value})"]
                done, added = span.end, added + len(pieces[-1])
        return RichText("".join(pieces) + self.text[done:], tuple(blocks))
