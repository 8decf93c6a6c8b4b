"""What the `switchboard service` commands do and say."""

from __future__ import annotations

import urllib.request
from contextlib import suppress

import typer

from dsh_switchboard.cli.process import read_config
from dsh_switchboard.config.edit import save_secret
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.lock import STANDING_BY, is_running, why_waiting
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store.logbook import Logbook
from dsh_switchboard.terminal.wire import CONTACT
from dsh_switchboard.text.inert import reveal
from dsh_switchboard.upkeep.service import environment, manager_of
from dsh_switchboard.upkeep.service.manager import Manager
from dsh_switchboard.upkeep.service.runner import Runner, wait_until

_READY_WITHIN, _LAST_LINES = 60, 15


def install(save_secrets: bool) -> None:
    config = read_config()
    home, manager = config.home, manager_of(config.home)
    _require_no_other_gateway(home)
    plain, unsaved = environment.plain_variables(config), environment.only_in_this_shell(config)
    if unsaved and not save_secrets:
        raise SetupError(
            f"The service would not see this shell's {', '.join(unsaved)}, so nothing was installed. "
            f"With --save-secrets, they are written to {home.dotenv} first."
        )
    home.create()
    for name, value in unsaved.items():
        save_secret(home, name, value)
    if advice := manager.install(plain):
        typer.secho(advice, fg="yellow")
    _await_start(manager)


def uninstall() -> None:
    manager = manager_of(Home.locate())
    if manager.is_installed:
        manager.uninstall()
        typer.echo(f"Removed the service {manager.name}. {manager.home.path} is as it was.")
    else:
        typer.echo("It was not installed.")


def status() -> None:
    raise typer.Exit(0 if _show(_installed()) else 1)


def start(*, afresh: bool) -> None:
    manager = _installed()
    read_config()  # a restart into a mistake would leave nothing running
    _require_no_other_gateway(manager.home)
    if afresh:
        manager.stop()
    manager.start()
    _await_start(manager)


def stop() -> None:
    _installed().stop()
    typer.echo("Stopped. `switchboard service start` starts it again.")


def _installed() -> Manager:
    manager = manager_of(Home.locate())
    if not manager.is_installed:
        raise SetupError(f"{manager.home.path} has no service. Make one with: switchboard service install")
    return manager


def _require_no_other_gateway(home: Home) -> None:
    if is_running(home) and not Runner(home).is_running():
        raise SetupError(f"Switchboard is running on {home.path}, but not as the service. Stop it first.")


def _await_start(manager: Manager) -> None:
    home, runner = manager.home, Runner(manager.home)
    if wait_until(runner.is_running, _READY_WITHIN):
        # An attached Harness may well be off, so listening is enough.
        expected = (200, 503) if read_config().is_attached else (200,)
        wait_until(
            lambda: not runner.is_running() or bool(why_waiting(home)) or _health(home) in expected,
            _READY_WITHIN,
        )
    raise typer.Exit(0 if _show(manager) else 1)


def _show(manager: Manager) -> bool:
    """False unless it is running or standing by."""
    runner = Runner(manager.home)
    state, is_well = _state(manager.home) if runner.is_running() else ("not running", False)
    typer.echo(f"{manager.name}: {state}")
    typer.echo(f"Defined in {manager.file}")
    if lines := Logbook(runner.output).last(_LAST_LINES, bool):
        typer.echo("\n".join(["", *map(reveal, lines)]))
    return is_well


def _state(home: Home) -> tuple[str, bool]:
    if reason := why_waiting(home):
        return ("standing by", True) if reason == STANDING_BY else ("waiting for its database", False)
    states, health = {0: "starting, or not answering", 200: "running"}, _health(home)
    return states.get(health, "running, but its Harness is not ready"), bool(health)


def _health(home: Home) -> int:
    """The status of /healthz, or 0."""
    with suppress(OSError):
        address = f"{CONTACT.validate_json(home.contact.read_bytes()).url}/healthz"
        direct = urllib.request.OpenerDirector()  # with no proxy, and no exception for a 503
        direct.add_handler(urllib.request.HTTPHandler())
        with direct.open(address, timeout=5) as reply:
            return int(reply.status)
    return 0
