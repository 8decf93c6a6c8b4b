"""Put someone else's text inside ours so that it stays text."""

from __future__ import annotations

import re
import unicodedata

_MARKUP = re.compile(r"[\\`*\[\]<>~|&#]|(?<![^\W_])_|_(?![^\W_])")  # within a word, _ is no markup
_OUR_BRACKETS = str.maketrans("⟦⟧〚〛", "[][]")
# The tag that the Harness wraps its own notes in, and the start of a model's control token.
_SYSTEM_MARKUP = re.compile(r"<(?=\s*+/?\s*+system[-_ ]?reminder|[|｜])", re.IGNORECASE)
_SKILL_CALL = re.compile(r"(?<![^\s\ufeff])/(?=[a-z0-9-]+(?![^\s\ufeff]))")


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


def unbracketed(text: str) -> str:
    """For the model: text that cannot pose as a line of ours, or of the Harness's."""
    return _SYSTEM_MARKUP.sub("＜", well_formed(text).translate(_OUR_BRACKETS))


def foreign(text: str) -> str:
    """For the model: text that the sender did not write, which must not call a skill either."""
    return _SKILL_CALL.sub("∕", unbracketed(text))


def in_quotes(text: str, longest: int) -> str:
    """For the model: someone's words within a line of ours, which they cannot step out of."""
    return '"' + foreign(one_line(text, longest).replace('"', "'")) + '"'
