"""A mail's bytes as text: by their label where the parser knows it, and otherwise by their looks."""

from __future__ import annotations

import re
from email.errors import HeaderParseError
from email.header import decode_header

from fast_mail_parser import parse_email

from dsh_switchboard.text.decoding import decoded

_LONGEST_HEADER = 8_000
_LABEL = re.compile(r"(?!(us-)?ascii$)[\w.:-]{1,40}", re.ASCII)  # 8-bit text that claims ASCII has no label
_JIS_SEAM = b"\x1b(B\x1b$B"  # where two ISO-2022-JP words meet; the decoder takes it for damage


def text_in(content: bytes, label: str | None) -> str:
    if label and _LABEL.fullmatch(label):
        labelled = parse_email(f"Content-Type: text/plain; charset={label}\r\n\r\n".encode() + content)
        if not any(warning.kind == "charset-fallback" for warning in labelled.warnings):
            return "".join(labelled.text_plain)
    return (not content.isascii() and decoded(content)) or content.decode(errors="replace")


def header_text(value: str) -> str:
    """From its bytes as Latin-1. Encoded words are joined first, as mailers split a character between two."""
    try:
        pieces = decode_header(re.sub(r"\r?\n", "", value[:_LONGEST_HEADER]))
    except HeaderParseError:
        return value
    raw = ((piece.encode("latin-1") if isinstance(piece, str) else piece, label) for piece, label in pieces)
    return "".join(text_in(piece.replace(_JIS_SEAM, b""), label) for piece, label in raw)


def redecoded(name: str, raw: bytes) -> str:
    """The parser reads a name's bare 8-bit bytes as Latin-1, unless they are UTF-8."""
    if name.isascii() or max(name) > "\xff" or name.encode("latin-1") not in raw:
        return name
    return text_in(name.encode("latin-1"), None)
