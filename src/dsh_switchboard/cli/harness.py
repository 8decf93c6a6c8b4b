"""switchboard harness: put our plugin into a Harness that you run yourself."""

from pathlib import Path
from typing import Annotated

import typer

from dsh_switchboard.model.problem import SetupError

app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, help="Use a Harness that you run yourself.")

Profile = Annotated[str, typer.Option(help="The Harness's profile: web, or desktop for its app.")]
HarnessHome = Annotated[
    Path | None, typer.Option(help="The Harness's home, if config.toml does not name it.")
]
Autostart = Annotated[bool, typer.Option("--autostart", help="Have the Harness start Switchboard.")]


@app.command()
def install(profile: Profile = "web", autostart: Autostart = False, home: HarnessHome = None) -> None:
    """Add Switchboard's plugin and preset to the Harness in harness.home."""
    from dsh_switchboard.harness import bundle

    ours, harness_home = _homes(home)
    bundle.install(harness_home, profile, ours if autostart else None)
    typer.echo(f"Installed in {harness_home}. If an older version was there, restart the Harness.")


@app.command()
def uninstall(profile: Profile = "web", home: HarnessHome = None) -> None:
    """Take them out again, leaving everything else as it was."""
    from dsh_switchboard.harness import bundle

    harness_home = _homes(home)[1]
    typer.echo(
        f"Removed from {harness_home}."
        if bundle.uninstall(harness_home, profile)
        else "It was not installed."
    )


@app.command("bundle")
def write_bundle(folder: Path, autostart: Autostart = False) -> None:
    """Write the same files to FOLDER, for `dsh plugin add`."""
    from dsh_switchboard.config.home import Home
    from dsh_switchboard.harness import bundle

    if (
        folder.exists()
        and not (folder / "autostart.mjs").exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise SetupError(f"{folder} holds other things. Name a new folder.")
    bundle.write_bundle(folder, Home.locate().path if autostart else None)
    typer.echo(f"Add it with: dsh plugin --profile web add file:{folder.resolve()}")


@app.command()
def key(home: HarnessHome = None) -> None:
    """Print the signing key, for a gateway on another machine. Whoever has it controls the Harness."""
    from dsh_switchboard.harness.login import signing_key
    from dsh_switchboard.harness.presets import ENDPOINT_FILE

    harness_home = _homes(home)[1]
    if not (secret := signing_key(harness_home)):
        raise SetupError(f"{harness_home} has no key. Start that Harness once, or check --home.")
    (harness_home / ENDPOINT_FILE).unlink(
        missing_ok=True
    )  # or its plugin would go on looking on this machine
    typer.echo(secret)


def _homes(named: Path | None) -> tuple[Path, Path]:
    from dsh_switchboard.cli.process import read_config

    config = read_config()
    if named:
        return config.home.path, named.expanduser().resolve()
    if config.harness_home == config.home.harness:
        raise SetupError(
            f'Set url under [harness] in {config.home.config} first, such as "http://127.0.0.1:3080", '
            "or name the Harness's home with --home."
        )
    return config.home.path, config.harness_home
