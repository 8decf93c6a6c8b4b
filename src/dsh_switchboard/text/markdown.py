"""Markdown to text with spans. Markup may be dropped; what the author wrote may not."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from dsh_switchboard.text.rich import RichText, Span, Style

_MAX_NESTING = 40
_WIDEST_GRID = 56  # columns that a phone shows without wrapping, held sideways
_STYLES: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strike"}
_WEB_ADDRESS = re.compile(r"https?://[^\s/]+\.[^\s/]+(/\S*)?", re.IGNORECASE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")

# Link definitions are switched off because the parser swallows them.
_parser = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": _MAX_NESTING})
    .enable(["table", "strikethrough"])
    .disable("reference")
)


def render(markdown: str) -> RichText:
    tokens = _parser.parse(markdown)
    nested = (token for block in tokens for token in (block, *(block.children or ())))
    if any(token.level >= _MAX_NESTING - 2 for token in nested):
        return RichText(markdown)  # the parser drops what lies deeper
    writer = _Writer(re.split(r"\r\n?|\n", markdown))
    writer.blocks(Node(tokens).children, "\n\n")
    rendered = writer.result()
    return rendered if rendered.text.strip() else RichText(markdown)


class _Writer:
    def __init__(self, source_lines: Sequence[str] = ()) -> None:
        self._source_lines = source_lines
        self._pieces: list[str] = []
        self._length = 0
        self._spans: list[Span] = []
        self._open: list[Style] = []
        self._indent = ""

    def result(self) -> RichText:
        return RichText("".join(self._pieces), tuple(self._spans))

    def _write(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._length += len(text)

    @contextmanager
    def _styled(self, style: Style, value: str = "") -> Iterator[None]:
        start, place = self._length, len(self._spans)
        redundant = style in self._open or (style == "code" and "link" in self._open)
        self._open.append(style)
        yield
        self._open.pop()
        if self._length > start and not redundant:
            self._spans.insert(place, Span(style, start, self._length, value))

    def blocks(self, nodes: Sequence[Node], gap: str) -> None:
        for index, node in enumerate(nodes):
            if index:
                self._write(gap + ("" if node.type in ("fence", "code_block", "table") else self._indent))
            self._block(node)

    def _block(self, node: Node) -> None:
        match node.type:
            case "heading":
                with self._styled("bold"):
                    self.inline(node)
            case "fence" | "code_block":
                language, _, rest = node.info.strip().partition(" ")
                self._write(f"{rest}\n" if rest else "")
                self._preformatted(node.content.removesuffix("\n"), language)
            case "blockquote":
                with self._styled("quote"):
                    self.blocks(node.children, "\n\n")
            case "bullet_list" | "ordered_list":
                self.blocks(node.children, "\n")
            case "list_item":
                self._write(f"{node.info}{node.markup} " if node.info else "• ")
                self._indent += "   "
                self.blocks(node.children, "\n")
                self._indent = self._indent[:-3]
            case "table":
                self._table(node)
            case "hr":
                self._write("———")
            case _:
                self.inline(node)

    def _preformatted(self, text: str, language: str = "") -> None:
        with self._styled("pre", language):
            self._write(text)

    def _table(self, table: Node) -> None:
        from wcwidth import wcswidth  # 3 MiB that most answers do not need

        lines = self._source_lines[slice(*table.map or (0, 0))]
        rows = [row.children for section in table.children for row in section.children]
        if any(len(_CELL_BORDER.split(line.strip("> |"))) > len(rows[0]) for line in lines):
            self._preformatted("\n".join(lines))  # the parser drops surplus cells
            return
        cells = [[_plain(cell) for cell in row] for row in rows]
        widths = [max(map(wcswidth, column)) for column in zip(*cells, strict=True)]
        if len(rows) > 1 and sum(widths) + 2 * len(widths) > _WIDEST_GRID:
            self._records(cells[0], rows[1:])
            return
        cells.insert(1, ["─" * width for width in widths])
        padded = (
            (text + " " * (width - wcswidth(text)) for text, width in zip(row, widths, strict=True))
            for row in cells
        )
        self._preformatted("\n".join("  ".join(row).rstrip() for row in padded))

    def _records(self, titles: Sequence[str], rows: Sequence[Sequence[Node]]) -> None:
        gap = ""
        for row in rows:
            for title, cell in zip(titles, row, strict=True):
                self._write(gap)
                with self._styled("bold"):
                    self._write(f"{title}: " if title else "")
                self.inline(cell)
                gap = "\n"
            gap = "\n\n"

    def inline(self, parent: Node) -> None:
        for node in parent.children:
            match node.type:
                case "text":
                    self._write(node.content)
                case "softbreak" | "hardbreak":
                    self._write("\n" + self._indent)
                case "code_inline":
                    with self._styled("code"):
                        self._write(node.content)
                case "strong" | "em" | "s":
                    self._emphasis(node)
                case "link" | "image":
                    self._link(node)
                case _:
                    self.inline(node)

    def _emphasis(self, node: Node) -> None:
        before = self._pieces[-1][-1] if self._pieces else ""
        is_product = node.markup[0] == "*" and before.isascii() and before.isalnum()  # 2*3*4
        is_dunder = node.markup == "__" and re.fullmatch(r"[a-z_]+", _plain(node))  # __init__.py
        if is_product or is_dunder:
            self._write(node.markup)
            self.inline(node)
            self._write(node.markup)
        else:
            with self._styled(_STYLES[node.type]):
                self.inline(node)

    def _link(self, node: Node) -> None:
        address = str(node.attrs.get("href") or node.attrs.get("src") or "")
        readable = _parser.normalizeLinkText(address)
        if node.markup == "autolink":
            self.inline(node)
        elif _WEB_ADDRESS.fullmatch(address) and "link" not in self._open and _plain(node).strip():
            with self._styled("link", address):
                self.inline(node)
        else:
            self.inline(node)
            self._write(f" ({readable})" if readable else "")
        if title := node.attrs.get("title"):
            self._write(f" ({title})")


def _plain(node: Node) -> str:
    writer = _Writer()
    writer.inline(node)
    rich = writer.result()
    return rich.text + "".join(f" ({span.value})" for span in rich.spans if span.style == "link")
