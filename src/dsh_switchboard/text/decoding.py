"""Read a text file in whichever encoding it was saved."""

from __future__ import annotations

# Given every encoding to choose from, the library takes a short GBK file for Korean.
_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("gb18030", "big5", "cp932", "cp1251", "koi8_r", "cp1252"),
]


def decoded(content: bytes) -> str | None:
    """None if it is not text."""
    import charset_normalizer

    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
    return None if text is None or "\0" in str(text) else str(text)
