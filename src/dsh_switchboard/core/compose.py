"""Fit Markdown to a platform."""

from __future__ import annotations

from dataclasses import replace

from dsh_switchboard.model.channel import Capabilities
from dsh_switchboard.model.outbound import Outgoing, Part
from dsh_switchboard.text.inert import well_formed
from dsh_switchboard.text.markdown import render
from dsh_switchboard.text.rich import RichText
from dsh_switchboard.text.secrets import Secrets
from dsh_switchboard.text.split import split

_REPEAT_MARK = "↻ "


def compose(outgoing: Outgoing, capabilities: Capabilities, secrets: Secrets) -> list[Part]:
    """The first part is the reply, and the last has the buttons."""
    markdown = secrets.mask(well_formed(outgoing.markdown))
    rich = render(markdown) if capabilities.markup == "spans" else RichText(markdown)
    # Again, because escapes may have hidden a secret from the first look.
    spans = tuple(
        replace(span, value=secrets.mask(span.value)) if span.value else span for span in rich.spans
    )
    rich = RichText(secrets.mask(rich.text), spans)
    limit = capabilities.limit
    pieces = list(split(rich, replace(limit, size=limit.size - limit.measure(_REPEAT_MARK))))
    buttons = tuple(
        tuple(replace(b, label=secrets.mask(well_formed(b.label))) for b in row) for row in outgoing.buttons
    )
    return [
        Part(
            piece.text,
            piece.spans,
            outgoing.purpose,
            buttons if piece is pieces[-1] else (),
            outgoing.reply_to if piece is pieces[0] else "",
        )
        for piece in pieces
    ]


def as_repeat(part: Part) -> Part:
    spans = tuple(span.moved(len(_REPEAT_MARK)) for span in part.spans)
    return replace(part, text=_REPEAT_MARK + part.text, spans=spans)
