"""Reading the log, across the files that it rotates through."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

LARGEST_FILE, OLDER_FILES = 5 << 20, 3
_TROUBLE = re.compile(r"\S+ \S+ (WARNING|ERROR|CRITICAL) ")
_LOOK_EVERY = 0.1


def log_filter(typed: str) -> Callable[[str], bool]:
    wanted = typed.casefold()
    return lambda line: bool(_TROUBLE.match(line)) if wanted == "errors" else wanted in line.casefold()


class Logbook:
    """It holds no file open, which on Windows would keep the gateway from rotating it."""

    def __init__(self, log: Path) -> None:
        self._files = [log, *(log.with_name(f"{log.name}.{age + 1}") for age in range(OLDER_FILES))]
        self._read_to: tuple[int, int] | None = None  # the newest file's inode, and a place in it

    def last(self, count: int, wanted: Callable[[str], bool]) -> list[str]:
        """Up to `count` of the lines that were written since the last call, oldest first."""
        lines: list[str] = []
        for written in self._unread():
            lines[:0] = filter(wanted, written.decode(errors="replace").splitlines())
            if len(lines) >= count:
                break
        return lines[max(len(lines) - count, 0) :]

    def follow(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        while True:
            time.sleep(_LOOK_EVERY)
            yield from self.last(LARGEST_FILE, wanted)

    def _unread(self) -> Iterator[bytes]:
        """Whole lines, file by file, the newest file first."""
        (known, place), is_newest = self._read_to or (None, 0), True
        for path in self._files:
            with suppress(FileNotFoundError), path.open("rb") as file:
                found = os.fstat(file.fileno())
                start = file.seek(place if found.st_ino == known and place <= found.st_size else 0)
                written = file.read()
                written = written[: written.rfind(b"\n") + 1]
                if is_newest:
                    self._read_to, is_newest = (found.st_ino, start + len(written)), False
                yield written
                if found.st_ino == known:
                    return
