"""Short names made from text. They are stored, so the recipe must not change."""

from __future__ import annotations

import hashlib


def digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
