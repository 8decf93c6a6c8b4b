"""switchboard doctor"""

from __future__ import annotations

import json
import logging
import textwrap

import typer

from dsh_switchboard.cli.process import run_until_signal
from dsh_switchboard.config.home import Home
from dsh_switchboard.doctor.report import MARKS
from dsh_switchboard.terminal.paint import harmless
from dsh_switchboard.upkeep.checkup import check_up

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def doctor(as_json: bool) -> bool:
    """False if a check failed."""
    logging.disable()  # what the scratch gateway has to say is in the report
    if (report := run_until_signal(check_up(Home.locate()))) is None:
        return False
    written = report.as_json()
    if as_json:
        typer.echo(json.dumps(written, ensure_ascii=False, indent=2))
    else:
        for row in written["findings"]:
            _print(row)
    return report.is_well


def _print(row: dict[str, str]) -> None:
    lines = [row["summary"]]
    if "code" in row:
        lines += filter(None, [f"{row['code']}: {row['cause']}", row["detail"], f"→ {row['fix']}"])
    mark = typer.style(MARKS[row["status"]], fg=_COLOURS[row["status"]])
    typer.echo(f"{mark} {textwrap.indent(harmless(chr(10).join(lines)), '    ').lstrip()}")
