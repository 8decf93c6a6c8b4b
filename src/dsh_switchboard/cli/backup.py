"""switchboard backup"""

import time
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup


class _CreatesByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = args and args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if is_named else ["create", *args])


app = typer.Typer(
    cls=_CreatesByDefault,
    rich_markup_mode=None,
    help="Save the home in one file, or restore it.\n\nWith no command, it is `create`.",
)


@app.command()
def create(
    target: Annotated[
        Path | None, typer.Argument(help="A new file, or a folder. The default is backups/ in the home.")
    ] = None,
) -> None:
    """Save the home, also while Switchboard runs. Prints the file's path."""
    from rich.filesize import decimal

    from dsh_switchboard.config.home import Home
    from dsh_switchboard.upkeep.backup import back_up

    home = Home.locate()
    typer.echo(file := back_up(home, target))
    typer.echo(f"{decimal(file.stat().st_size)}. It holds your secrets: keep it private.", err=True)
    _name_what_lies_elsewhere()


@app.command("restore")
def _restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    replace: Annotated[
        bool, typer.Option("--replace", help="Move what the home holds into its backups/ first.")
    ] = False,
) -> None:
    """Put a backup into SWITCHBOARD_HOME. It may be another folder or machine."""
    import asyncio

    from dsh_switchboard.config.home import Home
    from dsh_switchboard.upkeep.restore import restore

    home = Home.locate()
    done = asyncio.run(restore(home, file, replace=replace))
    made = time.strftime("%Y-%m-%d %H:%M", time.localtime(done.manifest.made_at))
    typer.echo(f"Restored the backup of {made} into {home.path}.")
    if done.set_aside:
        typer.echo(f"What was there is in {done.set_aside}.")
    for folder in done.new_folders:
        typer.echo(f"Sessions work in {folder}, which was not here. Put its files there.")
    if _is_on_postgres():
        typer.echo("Point database in config.toml at an empty one, then run: switchboard database move")
    typer.echo("Check it with: switchboard doctor")


def _is_on_postgres() -> bool:
    from dsh_switchboard.cli.process import read_config
    from dsh_switchboard.model.problem import SetupError

    try:
        return bool(read_config().database_url)
    except SetupError:  # the doctor will say why
        return False


def _name_what_lies_elsewhere() -> None:
    from dsh_switchboard.cli.process import read_config
    from dsh_switchboard.model.problem import SetupError

    try:
        config = read_config()
    except SetupError:  # it was saved as it is
        return
    for folder in (config.harness_home, config.files_folder):
        if not folder.is_relative_to(config.home.path):
            typer.echo(f"{folder} is outside the home, so it is not in the backup.", err=True)
