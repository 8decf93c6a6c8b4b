"""Cut Markdown into messages for platforms that render it themselves. Each part stands alone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from markdown_it import MarkdownIt

from dsh_switchboard.text.rich import RichText
from dsh_switchboard.text.split import Limit, split

_parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_CODE_OR_MARKUP = re.compile(
    r"(?<![`\\])(`+)(?!`)[^\n]*?[^`\n]\1(?!`)|<https?://[^\s<>]+>|\\?<(?=[\w/@!])|!+\["
)


@dataclass(frozen=True, slots=True)
class Dialect:
    live_tags: tuple[str, ...] = ()
    """The starts of tags that the platform acts on, such as "<at". They are defused even in code."""
    most_tables: int = 1_000


def split_markdown(markdown: str, limit: Limit, dialect: Dialect) -> Iterator[str]:
    """Tags stay text and images become links, so that nothing mentions everyone or is fetched."""
    part, size, tables = "", 0, 0
    for kind, block in _blocks(markdown):
        for piece in _fit(kind, _defuse(kind, block, dialect), limit):
            is_table, room = kind == "table_open", limit.measure(piece) + 2
            if part and (size + room > limit.size or tables + is_table > dialect.most_tables):
                yield part
                part, size, tables = "", 0, 0
            part, size, tables = f"{part}\n\n{piece}" if part else piece, size + room, tables + is_table
    if part:
        yield part


def _blocks(markdown: str) -> Iterator[tuple[str, str]]:
    lines = re.split(r"\r\n?|\n", markdown)
    starts = {0: ""} | {t.map[0]: t.type for t in _parser.parse(markdown) if t.level == 0 and t.map}
    edges = [*starts, len(lines)]
    for start, end in pairwise(edges):
        if (block := "\n".join(lines[start:end]).strip("\n").rstrip()).strip():
            yield starts[start], block


def _defuse(kind: str, block: str, dialect: Dialect) -> str:
    def defused(found: re.Match[str]) -> str:
        if found[0][0] == "!":
            return found[0][:-1] + " ["
        return "＜" if found[0].endswith("<") else found[0].removeprefix("<").removesuffix(">")

    if kind not in ("fence", "code_block"):
        block = _CODE_OR_MARKUP.sub(defused, block)
    for tag in dialect.live_tags:
        block = re.sub(rf"<(?=\s*/?\s*{re.escape(tag[1:])})", "＜", block, flags=re.IGNORECASE)
    return block


def _fit(kind: str, block: str, limit: Limit) -> Sequence[str]:
    """A code block's fences, and a table's head, are repeated in each piece."""
    lines, head, tail = block.split("\n"), "", ""
    if kind == "fence" and (fence := re.match(r"\s*(`+|~+)", lines[0])):
        is_closed = len(lines) > 1 and lines[-1].strip().startswith(fence[1])
        head, tail, body = lines[0] + "\n", "\n" + fence[1], "\n".join(lines[1 : -1 if is_closed else None])
        block = head + body + tail
    elif kind == "table_open":
        head, body = "\n".join(lines[:2]) + "\n", "\n".join(lines[2:])
    if limit.measure(block) <= limit.size:
        return [block]
    room = limit.size - limit.measure(head + tail)
    if not head or room < limit.size // 2:
        head, tail, body, room = "", "", block, limit.size
    return [head + piece.text + tail for piece in split(RichText(body), replace(limit, size=room))]
