"""Fit what the core says to a platform."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from secrets import token_hex

from dsh_switchboard.media.pictures import is_picture
from dsh_switchboard.model.channel import Capabilities
from dsh_switchboard.model.outbound import Button, Outgoing, Part
from dsh_switchboard.text.inert import escape, well_formed
from dsh_switchboard.text.markdown import render
from dsh_switchboard.text.markup import split_markdown
from dsh_switchboard.text.rich import RichText
from dsh_switchboard.text.split import split

_REPEAT_MARK = "↻ "
_MARK_ROOM = _REPEAT_MARK + "\n\n"


def compose(outgoing: Outgoing, capabilities: Capabilities, mask: Callable[[str], str]) -> list[Part]:
    """The first part is the reply, and the last has the buttons."""
    manner, markdown = outgoing.manner, outgoing.markdown
    if (person := manner.mentions) and not capabilities.mentions:
        manner, markdown = replace(manner, mentions=None), f"@{escape(person.label)} {markdown}"
    blank = Part("", purpose=outgoing.purpose, code=outgoing.code, manner=replace(manner, mentions=None))
    pieces = list(_pieces(mask(well_formed(markdown)), capabilities, mask))
    if capabilities.bundle and len(pieces) >= capabilities.bundle.start and not outgoing.buttons:
        texts, size = tuple(piece.text for piece in pieces), capabilities.bundle.stop - 1
        parts = [replace(blank, pages=texts[at : at + size]) for at in range(0, len(texts), size)]
    else:
        parts = [replace(blank, text=piece.text, spans=piece.spans) for piece in pieces]
    if file := outgoing.file:
        parts.append(replace(blank, file_name=mask(file.name), is_image=is_picture(file.content)))
    if parts:
        rows = outgoing.buttons
        buttons = tuple(tuple(Button(mask(well_formed(b.label)), b.command) for b in row) for row in rows)
        parts[0] = replace(parts[0], reply_to=outgoing.reply_to, pinned=outgoing.pinned, manner=manner)
        parts[-1] = replace(parts[-1], buttons=buttons)
    return [replace(part, key=token_hex(12)) for part in parts]


def _pieces(markdown: str, capabilities: Capabilities, mask: Callable[[str], str]) -> Iterator[RichText]:
    limit = replace(capabilities.limit, size=capabilities.limit.size - capabilities.limit.measure(_MARK_ROOM))
    if capabilities.markup == "markdown":
        return map(RichText, split_markdown(markdown, limit, capabilities.dialect))
    if capabilities.markup == "source":
        return split(RichText(markdown), limit)
    rich = render(markdown)
    if capabilities.markup == "plain":
        rich = rich.with_links_spelled_out()
    # Again, because escapes may have hidden a secret from the first look.
    spans = tuple(replace(span, value=mask(span.value)) if span.value else span for span in rich.spans)
    pieces = split(RichText(mask(rich.text), spans), limit)
    return (RichText(piece.text) for piece in pieces) if capabilities.markup == "plain" else pieces


def as_repeat(part: Part, capabilities: Capabilities) -> Part:
    if part.pages:
        return replace(part, pages=(_REPEAT_MARK + part.pages[0], *part.pages[1:]))
    opens_a_block = capabilities.markup in ("markdown", "source") and not part.text[:1].isalpha()
    mark = _MARK_ROOM if opens_a_block and part.text else _REPEAT_MARK
    return replace(part, text=mark + part.text, spans=tuple(span.moved(len(mark)) for span in part.spans))


def unbundle(part: Part) -> list[Part]:
    return [
        replace(
            part, text=page, pages=(), key=f"{part.key}{number}", reply_to="" if number else part.reply_to
        )
        for number, page in enumerate(part.pages)
    ]
