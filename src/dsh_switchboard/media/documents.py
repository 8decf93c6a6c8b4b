"""The text of a document."""

from __future__ import annotations

from pathlib import Path


async def read_text(path: Path) -> str:
    raise NotImplementedError
