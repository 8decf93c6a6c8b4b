"""Read a text file in whichever encoding it was saved."""

from __future__ import annotations

import re
from contextlib import suppress

# Given every encoding to choose from, the library takes a short GBK file for Korean.
_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("gb18030", "big5", "cp932", "cp1251", "koi8_r", "cp1252"),
]
# A few words are too few for the library's statistics, so the first of these that fits is taken.
_SHORT = 100
_PREFERRED = {
    "gb2312": rb"([\s -~]|[\xa1\xa3\xb0-\xd7][\xa1-\xfe])*",  # punctuation and the common characters
    # An accented letter in a Latin word, and never three in a row.
    "cp1252": rb"(?=.*([A-Za-z][a-z][\xc0-\xfc]|[\xc0-\xfc][a-z]{2}))([\x80-\xfc]{0,2}([\s -~]|\Z))*",
    "cp1251": rb"([\xc0-\xdf]?[\xe0-\xff\xb8]*([\s!-@]|\Z))*",  # words in lower case, or with a capital
}


def decoded(content: bytes) -> str | None:
    """None if it is not text."""
    with suppress(UnicodeDecodeError):  # little else is valid UTF-8 by chance, yet the library may doubt it
        if b"\0" not in content:
            return content.decode("utf_8_sig")
    for encoding, looks in _PREFERRED.items():
        if len(content) <= _SHORT and re.fullmatch(looks, content, re.DOTALL):
            with suppress(UnicodeDecodeError):
                return content.decode(encoding)
    import charset_normalizer

    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
    return None if text is None or "\0" in str(text) else str(text)
