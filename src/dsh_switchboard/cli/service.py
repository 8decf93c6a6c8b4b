"""switchboard service"""

import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    rich_markup_mode=None, no_args_is_help=True, help="Run in the background, and again after a crash."
)


@app.command()
def install(
    save_secrets: Annotated[
        bool, typer.Option("--save-secrets", help="Copy the variables that only this shell has into .env.")
    ] = False,
) -> None:
    """Install the service and start it. Run it again after moving or reinstalling Python."""
    from dsh_switchboard.cli import service_control

    service_control.install(save_secrets)


@app.command()
def uninstall() -> None:
    """Stop the service and remove it. The home stays."""
    from dsh_switchboard.cli import service_control

    service_control.uninstall()


@app.command()
def status() -> None:
    """Say how it is, with its last output. The status is 0 if it is running or standing by."""
    from dsh_switchboard.cli import service_control

    service_control.status()


@app.command()
def start() -> None:
    """Start it, and wait until it is ready."""
    from dsh_switchboard.cli import service_control

    service_control.start(afresh=False)


@app.command()
def stop() -> None:
    """Stop it, letting running turns finish for a moment."""
    from dsh_switchboard.cli import service_control

    service_control.stop()


@app.command()
def restart() -> None:
    """Check config.toml, then stop it and start it."""
    from dsh_switchboard.cli import service_control

    service_control.start(afresh=True)


@app.command("run", hidden=True)
def _run(
    home: Path,
    watch: Annotated[bool, typer.Option("--watch")] = False,
    variables: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    """What the service manager runs."""
    from dsh_switchboard.config.home import Home
    from dsh_switchboard.upkeep.service.runner import Runner

    os.environ.update((each.partition("=")[::2] for each in variables or ()), SWITCHBOARD_HOME=str(home))
    with Runner(Home.locate()).running(watch=watch):
        from dsh_switchboard.cli.run import run

        run()
