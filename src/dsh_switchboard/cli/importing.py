"""switchboard import: show what moving in from the old bridges would write, and ask."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path

import typer

from dsh_switchboard.cli.process import has_terminal, read_config
from dsh_switchboard.cli.wizard import conclude
from dsh_switchboard.config.draft import drafting
from dsh_switchboard.config.home import Home
from dsh_switchboard.importer.move import Move
from dsh_switchboard.importer.sources import find
from dsh_switchboard.model.problem import SetupError


def import_bridges(sources: Sequence[Path], *, yes: bool, dry_run: bool) -> None:
    home, found = Home.locate(), find(sources)
    with drafting(home) as draft:
        move = Move(draft)
        for bridge, harness in found:
            move.take(bridge, harness)
        for bridge, _ in found:
            typer.secho(f"{bridge.title}, from {bridge.source}", bold=True)
            _list("Not carried over", bridge.left_behind)
            _list("Different now", bridge.differences)
            typer.echo()
        if not any(bridge.channel for bridge, _ in found):
            raise SetupError("Nothing could be imported.")
        if not (changes := list(move.preview())):
            typer.echo("Everything was imported already.")
            return
        typer.secho(f"To write in {home.path}", bold=True)
        typer.echo(textwrap.indent("\n".join(changes), "  ") + "\n")
        if dry_run or not (yes or _agrees()):
            typer.echo("Nothing was written.")
            return
        move.commit()
    typer.echo("Imported. Stop the old bridges first: a bot serves one program at a time.")
    if not (config := read_config()).has_model:
        typer.echo("No model key was carried over. Add one with: switchboard init")
    conclude(config, None)


def _list(heading: str, notes: Sequence[str]) -> None:
    if notes:
        typer.echo(f"  {heading}:")
    width = min(shutil.get_terminal_size().columns, 110)
    wrapper = textwrap.TextWrapper(width, "  - ", "    ", break_long_words=False, break_on_hyphens=False)
    for note in notes:
        typer.echo(wrapper.fill(note))


def _agrees() -> bool:
    if not has_terminal():
        raise SetupError("Nothing was written: there is no terminal to ask in. --yes writes it.")
    return typer.confirm("Write this?")
