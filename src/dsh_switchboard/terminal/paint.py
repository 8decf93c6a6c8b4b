"""Markdown for a terminal."""

from __future__ import annotations

import re

from rich.syntax import Syntax
from rich.text import Text

from dsh_switchboard.model.outbound import Part
from dsh_switchboard.text.markdown import render

_STYLES = {"code": "cyan", "pre": "cyan", "link": "underline", "quote": "dim"}
_TONES = {"error": "yellow", "aside": "dim", "progress": "dim"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """An escape sequence in an answer must not drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def paint(part: Part) -> Text:
    rich = render(part.text)
    text = Text(harmless(rich.text), _TONES.get(part.purpose, ""))
    for span in rich.spans:
        if span.style == "pre" and span.value:
            code = Syntax("", span.value, theme="ansi_dark", tab_size=1).highlight(
                text.plain[span.start : span.end]
            )
            for start, end, style in code.spans:
                text.stylize(style, span.start + start, min(span.start + end, span.end))
        else:
            text.stylize(_STYLES.get(span.style, span.style), span.start, span.end)
    for link in (span.value for span in rich.spans if span.style == "link"):
        text.append(f"\n{harmless(link)}", "dim")
    return text
