"""The text of a document."""

from __future__ import annotations

import asyncio
from pathlib import Path

from dsh_switchboard.media.workers import Workers
from dsh_switchboard.model.problem import ProblemError

MOST_CHARACTERS = 500_000
_CUT_AFTER_SECONDS = 20
_REMEMBERED = 4

_readers = Workers(
    "dsh_switchboard.media.document_job", "FILE_UNREADABLE", at_once=2, seconds=60, memory_mib=1024
)
_recent: dict[tuple[Path, int, int], str] = {}


async def read_text(path: Path) -> str:
    """The last few are remembered, because a long text is read a page at a time."""
    try:
        status = await asyncio.to_thread(path.stat)
    except OSError as error:
        raise ProblemError("FILE_UNREADABLE", error.strerror or "") from None
    version = (path, status.st_mtime_ns, status.st_size)
    text = _recent.pop(version, None) or await _readers.run(
        {"path": str(path), "most_characters": MOST_CHARACTERS, "seconds": _CUT_AFTER_SECONDS}
    )
    _recent[version] = text
    if len(_recent) > _REMEMBERED:
        del _recent[next(iter(_recent))]
    return text
