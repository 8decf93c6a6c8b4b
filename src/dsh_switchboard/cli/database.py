"""switchboard database"""

import typer

app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, help="Move from SQLite to PostgreSQL.")


@app.command()
def move() -> None:
    """Copy this home's SQLite database into the empty PostgreSQL one that config.toml names."""
    from dsh_switchboard.cli.process import read_config
    from dsh_switchboard.upkeep.move_database import move_database

    count, old = move_database(read_config())
    typer.echo(f"Moved {count:,} rows. The old database is kept as {old}.")
