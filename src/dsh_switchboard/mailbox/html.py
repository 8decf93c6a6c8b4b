"""HTML as the text that a reader would see. Nothing is fetched."""

from __future__ import annotations

import re
from collections.abc import Mapping

from lxml import etree

_LONGEST = 2 << 20
_DEEPEST_QUOTE = 5
_UNSEEN = frozenset({"head", "script", "style", "template", "title"})
_PARAGRAPHS = frozenset({"p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "table", "hr"})
_BLOCKS = _PARAGRAPHS | {"div", "tr", "li", "dt", "dd", "pre", "blockquote", "section", "header", "footer"}
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)


def text_of(html: str) -> str:
    parser = etree.HTMLParser(target=_Reader(), no_network=True, encoding="utf-8")
    parser.feed(html[:_LONGEST].encode(errors="replace") or b" ")
    return str(parser.close())


class _Reader:
    """lxml calls it with balanced tags, however broken the source is."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._line: list[str] = []
        self._links: list[str] = []
        self._hidden = self._quoted = self._verbatim = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        is_unseen = tag in _UNSEEN or "hidden" in attributes or _HIDING.search(attributes.get("style", ""))
        if self._hidden or is_unseen:
            self._hidden += 1
            return
        if tag in _BLOCKS or tag == "br":
            self._end_line(even_if_empty=tag == "br")
        self._quoted += tag == "blockquote"
        self._verbatim += tag == "pre"
        if tag == "a":
            self._links.append(attributes.get("href", ""))
        self._line.append({"li": "- ", "td": " ", "th": " ", "img": attributes.get("alt", "")}.get(tag, ""))

    def end(self, tag: str) -> None:
        if self._hidden:
            self._hidden -= 1
            return
        link = self._links.pop() if tag == "a" else ""
        if link.startswith(("http://", "https://")) and link not in self._line[-1:]:
            self._line.append(f" ({link})")
        if tag in _BLOCKS:
            self._end_line()
        if tag in _PARAGRAPHS:
            self._end_line(even_if_empty=True)
        self._quoted -= tag == "blockquote"
        self._verbatim -= tag == "pre"

    def data(self, text: str) -> None:
        if not self._hidden:
            self._line.append(text)

    def close(self) -> str:
        self._end_line()
        return re.sub(r"\n{3,}", "\n\n", "\n".join(self._lines)).strip()

    def _end_line(self, *, even_if_empty: bool = False) -> None:
        text, self._line = "".join(self._line), []
        lines = text.splitlines() if self._verbatim else [" ".join(text.split())]
        mark = "> " * min(self._quoted, _DEEPEST_QUOTE)
        if any(lines) or even_if_empty:
            self._lines += [(mark + line).rstrip() for line in lines]
