"""The command line. Each command imports its work when it runs, so that --help is instant."""

import atexit
import gc
import io
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from dsh_switchboard import __version__
from dsh_switchboard.cli import backup, database, harness, init, mail, service
from dsh_switchboard.model.problem import DISK_IS_FULL, SetupError

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def _switchboard(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Put a DeepSeek Harness agent into your chats. With no command, it runs.

    Settings and data live in SWITCHBOARD_HOME, by default your platform's user data folder.
    """
    if version:
        typer.echo(f"switchboard {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        _run()


@app.command("run")
def _run() -> None:
    """Start. The first run in a terminal asks for what is missing."""
    from dsh_switchboard.cli.run import run

    run()


@app.command("chat")
def _chat(
    text: Annotated[list[str] | None, typer.Argument(help="Print one answer to this, and exit.")] = None,
) -> None:
    """Talk to the agent in the terminal."""
    from dsh_switchboard.cli.chat import chat

    raise typer.Exit(0 if chat(" ".join(text or ())) else 1)


@app.command("demo")
def _demo() -> None:
    """See it work on a scripted model: no key, no account."""
    from dsh_switchboard.cli.demo import demo

    raise typer.Exit(0 if demo() else 1)


app.command()(init.init)


@app.command("import")
def _import(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            help="qq-bridge's folder, dsh-tg-bridge's config.json, a Harness's home or a patch file. "
            "The default is ~/.dsh.",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Write without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be written.")] = False,
) -> None:
    """Move in from the old bridges. Their files are only read."""
    from dsh_switchboard.cli.importing import import_bridges

    import_bridges(sources or (), yes=yes, dry_run=dry_run)


@app.command("send")
def _send(
    chat: Annotated[str, typer.Argument(help="A chat's key, as /id shows it, or: owner.")],
    text: Annotated[str, typer.Argument(help="Markdown; - reads it from standard input.")] = "",
    file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A file to send too.")
    ] = None,
) -> None:
    """Post to a chat through the outbox."""
    from dsh_switchboard.cli.send import send

    send(chat, text, file)


@app.command("doctor")
def _doctor(as_json: Annotated[bool, typer.Option("--json", help="Report for a script.")] = False) -> None:
    """Check everything, and change nothing. The status is 1 if a check fails."""
    from dsh_switchboard.cli.doctor import doctor

    raise typer.Exit(0 if doctor(as_json) else 1)


@app.command("logs")
def _logs(
    text: Annotated[str, typer.Argument(help="Only lines that hold this; errors shows all trouble.")] = "",
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, help="How many to show.")] = 50,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on showing new lines.")] = False,
) -> None:
    """Show the log's last lines."""
    from dsh_switchboard.cli.logs import logs

    logs(text, lines, follow)


@app.command("console")
def _console() -> None:
    """Open the console, logged in. With no browser here, print the link."""
    from dsh_switchboard.cli.console import open_console

    open_console()


@app.command("spend")
def _spend(
    days: Annotated[int, typer.Option(min=1, max=400, help="Today and the days before it.")] = 30,
    by: Literal["chat", "person", "model", "day", "request"] = "chat",
    output: Annotated[Literal["table", "json", "csv"], typer.Option("--format")] = "table",
) -> None:
    """Show what the models have cost."""
    from dsh_switchboard.cli.spend import spend

    spend(days, by, output)


app.add_typer(service.app, name="service")
app.add_typer(backup.app, name="backup")
app.add_typer(harness.app, name="harness")
app.add_typer(database.app, name="database")
app.add_typer(mail.app, name="mail")


def main() -> None:
    # Whatever the locale, pipes carry UTF-8, and no character can make printing fail.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    atexit.register(gc.freeze)  # a last collection would only delay the exit
    try:
        app(prog_name="switchboard")
    except SetupError as error:
        sys.exit(f"switchboard: {error}")
    except PermissionError as error:
        sys.exit(f"switchboard: {error}")
    except OSError as error:
        if error.errno not in DISK_IS_FULL:
            raise
        sys.exit(f"switchboard: The disk is full ({error}). Make room, and try again.")
