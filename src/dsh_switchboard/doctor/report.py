"""The findings, for a person and for a script."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dsh_switchboard import __version__
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.text.markdown import render
from dsh_switchboard.text.secrets import Secrets

MARKS = {"ok": "✓", "warning": "!", "failed": "✗"}


@dataclass(frozen=True, slots=True)
class Report:
    findings: Mapping[str, Sequence[Finding]]
    """By check."""
    say: Texts
    secrets: Secrets

    @property
    def is_well(self) -> bool:
        return all(finding.status != "failed" for _, finding in self._each())

    def as_markdown(self) -> str:
        return "\n".join(self._paragraph(finding) for _, finding in self._each())

    def as_json(self) -> dict[str, Any]:
        rows = [self._row(check, finding) for check, finding in self._each()]
        return {"ok": self.is_well, "version": __version__, "findings": rows}

    def _each(self) -> Iterator[tuple[str, Finding]]:
        return ((check, finding) for check, found in self.findings.items() for finding in found)

    def _paragraph(self, finding: Finding) -> str:
        line = f"{MARKS[finding.status]} {finding.summary}"
        if finding.problem:
            line += f"\n{self.say.problem(finding.problem)}"
        return f"{line}\n" if "\n" in line else line  # a blank line ends a list or a quote

    def _row(self, check: str, finding: Finding) -> dict[str, str]:
        row = {"check": check, "status": finding.status, "summary": render(finding.summary).text}
        if problem := finding.problem:
            cause, fix = (render(self.say(f"{part}.{problem.code}")).text for part in ("cause", "fix"))
            row |= {"code": problem.code, "cause": cause, "fix": fix, "detail": problem.detail}
        return {key: self.secrets.mask(value) for key, value in row.items()}
