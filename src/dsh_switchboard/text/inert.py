"""Put someone else's text inside ours so that it stays text."""

from __future__ import annotations

import re
import unicodedata

_MARKUP = re.compile(r"[\\`*_\[\]<>~|&#]")


class Markdown(str):
    """Text that is meant as Markdown, and so is not escaped."""

    __slots__ = ()


def escape(text: str) -> Markdown:
    """One line of Markdown that renders as `text`."""
    return Markdown(_MARKUP.sub(r"\\\g<0>", one_line(text)))


def code_block(text: str, language: str = "") -> Markdown:
    """A fence that `text` cannot close, with nothing in it hidden from the reader."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return Markdown(f"{fence}{language}\n{reveal(text)}\n{fence}")


def reveal(text: str) -> str:
    """Spell out the characters that are invisible, or that move or reorder what is around them."""
    return re.sub(r"[^\n\t -~]", lambda found: _spelled(found[0]), text)


def _spelled(character: str) -> str:
    hidden = unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp")
    return character.encode("unicode_escape").decode() if hidden else character


def one_line(text: str, longest: int | None = None) -> str:
    line = " ".join(text.split())
    return line if longest is None or len(line) <= longest else line[: longest - 1] + "…"


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no encoder accepts."""
    return text.encode(errors="replace").decode()
