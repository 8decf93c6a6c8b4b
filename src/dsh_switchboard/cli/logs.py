"""switchboard logs"""

from __future__ import annotations

from contextlib import suppress

import typer

from dsh_switchboard.config.home import Home
from dsh_switchboard.store.logbook import Logbook, log_filter
from dsh_switchboard.text.inert import reveal


def logs(typed_filter: str, count: int, follow: bool) -> None:
    log = Home.locate().log
    logbook, wanted = Logbook(log), log_filter(typed_filter)
    lines = logbook.last(count, wanted)
    if lines:
        typer.echo("\n".join(map(reveal, lines)))
    elif not follow:
        typer.echo(f"There are no such lines in {log}.", err=True)
    with suppress(KeyboardInterrupt):
        for line in logbook.follow(wanted) if follow else ():
            typer.echo(reveal(line))
