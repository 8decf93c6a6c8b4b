"""Cut long text into messages that a platform takes, at the places where a reader would."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.text.rich import RichText, Span

_BOUNDARIES = (("\n\n",), ("\n",), (". ", "! ", "? ", "。", "！", "？"), (" ", "，", "；"))
_JOINER = "\u200d"


@dataclass(frozen=True, slots=True)
class Limit:
    """The most that one message holds, in code units of `encoding`."""

    size: int
    encoding: Literal["utf-16-le", "utf-8"] = "utf-16-le"
    spans: int = 100

    def measure(self, text: str) -> int:
        return len(text.encode(self.encoding)) // self._unit

    def longest_prefix(self, text: str) -> str:
        kept = text[: self.size].encode(self.encoding)[: self.size * self._unit]
        return kept.decode(self.encoding, "ignore")

    @property
    def _unit(self) -> int:
        return 2 if self.encoding == "utf-16-le" else 1


def split(rich: RichText, limit: Limit) -> Iterator[RichText]:
    """Only whitespace at the cuts is dropped. A code block is cut only if no message could hold it."""
    text, start, passed = rich.text, 0, 0
    spans: list[Span] = []
    while start < len(text):
        end = start + len(limit.longest_prefix(text[start : start + limit.size]))
        spans = [span for span in spans if span.end > start]
        while passed < len(rich.spans) and rich.spans[passed].start < end:
            spans.append(rich.spans[passed])
            passed += 1
        if len(spans) > limit.spans:
            end = min(end, max(spans[limit.spans].start, start + 1))
        if end < len(text):
            end = _best_cut(text, start, end, spans, limit)
        piece = text[start:end].rstrip()
        if piece:
            yield RichText(piece, _clip(spans, start, start + len(piece))[: limit.spans])
        start = end
        while text.startswith("\n", start):
            start += 1


def _best_cut(text: str, start: int, end: int, spans: Sequence[Span], limit: Limit) -> int:
    cut = _last_boundary(text, start, end)
    for span in spans:
        if span.style in ("pre", "code", "link") and span.start < cut < span.end:
            if span.end <= end:
                return span.end
            if span.start > start and limit.measure(text[span.start : span.end]) <= limit.size:
                return span.start
    return cut


def _last_boundary(text: str, start: int, end: int) -> int:
    halfway = (start + end) // 2
    for marks in _BOUNDARIES:
        cuts = [at + len(mark) for mark in marks if (at := text.rfind(mark, halfway, end)) >= 0]
        if cuts:
            return max(cuts)
    return next((cut for cut in range(end, halfway, -1) if not _is_inside_symbol(text, cut)), end)


def _is_inside_symbol(text: str, cut: int) -> bool:
    return _JOINER in text[cut - 1 : cut + 1] or unicodedata.category(text[cut]) in ("Mn", "Me", "Sk")


def _clip(spans: Sequence[Span], start: int, end: int) -> tuple[Span, ...]:
    return tuple(
        Span(span.style, max(span.start, start) - start, min(span.end, end) - start, span.value)
        for span in spans
        if span.start < end and span.end > start
    )
