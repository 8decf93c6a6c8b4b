"""One line of a doctor's report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.model.problem import Problem


@dataclass(frozen=True, slots=True)
class Finding:
    summary: str
    """What was looked at and what was seen, in Markdown and in the reader's language."""
    problem: Problem | None = None
    is_advice: bool = False
    """The problem stops nothing from working today."""

    @property
    def status(self) -> Literal["ok", "warning", "failed"]:
        return "ok" if self.problem is None else "warning" if self.is_advice else "failed"
