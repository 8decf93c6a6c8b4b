"""Send a reply as a person would: a few short messages, with time to type each."""

from __future__ import annotations

import re
from collections.abc import Sequence
from random import Random

from dsh_switchboard.model.chat import Person
from dsh_switchboard.model.outbound import Manner, Outgoing

LONGEST_BURST = 5
_SILENT = re.compile(r"\\?[\[［【]\s*SILENT\s*\\?[\]］】]", re.IGNORECASE)
_OUR_LINE = re.compile(r"⟦[^⟦⟧\n]*⟧ ?")  # models copy the form of what they read
# A fenced block, a list or table with the line that brings it in, or else one line.
_PIECE = re.compile(
    r"^ *(`{3,}|~{3,}).*?(?:^ *\1 *$|\Z)|^[^\n]*\S[^\n]*(?:\n(?: *(?:[-*+]|\d+[.)]) |\|)[^\n]*)*",
    re.MULTILINE | re.DOTALL,
)
_TO_BEGIN, _PER_CHARACTER, _LONGEST_PAUSE = (0.8, 2.0), 0.04, 6.0


def split_burst(text: str, most: int) -> list[str]:
    """At line breaks and nowhere else. Past `most`, the rest stays together in the last."""
    if _SILENT.search(text):
        return []
    text = _OUR_LINE.sub("", text.replace("\r\n", "\n"))
    starts = [piece.start() for piece in _PIECE.finditer(text)][: max(1, min(most, LONGEST_BURST))]
    return [text[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=False)]


def burst(
    texts: Sequence[str],
    random: Random,
    reply_to: str = "",
    *,
    quotes: bool = False,
    mentions: Person | None = None,
) -> list[Outgoing]:
    """Only the first quotes or mentions."""
    first = [
        Outgoing(text, "answer", reply_to=reply_to, manner=Manner(True, quotes, mentions))
        for text in texts[:1]
    ]
    pauses = (
        min(random.uniform(*_TO_BEGIN) + _PER_CHARACTER * len(text), _LONGEST_PAUSE) for text in texts[1:]
    )
    return first + [
        Outgoing(text, "answer", manner=Manner(is_casual=True, pause=round(pause, 2)))
        for text, pause in zip(texts[1:], pauses, strict=True)
    ]
