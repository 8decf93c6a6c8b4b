"""Failures that people are told about, each with a stable code."""

from __future__ import annotations

import errno
from dataclasses import dataclass

DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True, slots=True)
class Problem:
    """The cause and the fix are looked up by `code` in the reader's language."""

    code: str
    detail: str = ""
    """What the other side said, untranslated."""
    is_repeat: bool = False
    """The chat has been told, and is not told again."""


class ProblemError(Exception):
    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(f"{code}: {detail}" if detail else code)
        self.problem = Problem(code, detail)


class SetupError(Exception):
    """Switchboard cannot start as it is set up. The message names the cause and the fix."""
