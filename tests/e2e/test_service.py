"""switchboard service, with stand-ins for the system's managers that really run the gateway."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from dsh_switchboard.store.postgres import connect_to_server, take_lock
from dsh_switchboard.testing import script
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.waiting import until
from tests.support.telegram import TOKEN

STAND_IN = Path(__file__).parents[1] / "support" / "service_manager.py"


@pytest.fixture
def system(own):
    """The folder with the stand-ins and their state."""
    (folder := own.folder / "system").mkdir()
    for program in ("systemctl", "loginctl", "launchctl", "schtasks"):
        command = shlex.join([sys.executable, str(STAND_IN), str(folder), program])
        (folder / program).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / program).chmod(0o700)
    own.home = own.folder / '家 50% "$HOME" & co'
    own.env |= {"SWITCHBOARD_HOME": str(own.home), "PATH": f"{folder}{os.pathsep}{own.env['PATH']}"}
    own.env["XDG_CONFIG_HOME"] = f"{own.env['HOME']}/.config"
    own.configure()
    yield folder
    with suppress(FileNotFoundError, psutil.Error):
        if "dsh_switchboard" in (left := service_process(folder)).cmdline():
            left.kill()


def service_process(system):
    return psutil.Process(int((system / "pid").read_text()))


def use(gateway, platform):
    gateway.customise(
        "import sys\n"
        "if 'run' not in sys.orig_argv and 'service' in sys.orig_argv:\n"
        "    from dsh_switchboard.upkeep.service import MANAGERS\n"
        f"    MANAGERS[sys.platform] = MANAGERS[{platform!r}]\n"
    )


async def test_under_systemd_it_gets_this_shells_secrets_and_path_and_runs_once(own, system):
    use(own, "linux")
    refused = await own.run("service", "install")
    assert refused.returncode == 1 and "DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL, TELEGRAM_TOKEN" in refused.stderr
    assert not (system / "calls").exists()

    installed = await own.run("service", "install", "--save-secrets")
    assert installed.returncode == 0 and ": running\n" in installed.stdout, installed
    assert "sudo loginctl enable-linger" in installed.stdout
    (unit,) = Path(own.env["XDG_CONFIG_HOME"]).glob("systemd/user/switchboard-*.service")
    first = service_process(system)
    visible = f"{unit.read_text()} {first.cmdline()} {installed.stdout} {refused.stderr}"
    assert KEY not in visible and TOKEN not in visible
    assert first.environ()["PATH"] == own.env["PATH"]
    await own.owner().ask("hello")

    own.configure(language="klingon")
    assert "language" in (await own.run("service", "restart")).stderr and service_process(system) == first
    own.configure(language="en")
    assert (await own.run("service", "restart")).returncode == 0 and service_process(system) != first
    assert (await own.run("service", "uninstall")).returncode == 0
    assert not unit.exists() and not (own.home / "gateway.json").exists()
    assert "has no service" in (await own.run("service", "status")).stderr


async def test_one_that_stands_by_is_installed_and_says_so(own, system, postgres):
    use(own, "linux")
    host = {"url": "http://127.0.0.1:1", "home": "/far", "key": "unused-key"}
    own.configure(database=(url := postgres.new_database()), standby=True, harnesses={"far": host})
    with connect_to_server(url) as active:
        assert take_lock(active)
        installed = await own.run("service", "install", "--save-secrets")
        assert installed.returncode == 0 and ": standing by\n" in installed.stdout, installed
        assert (await own.run("service", "uninstall")).returncode == 0
    assert not (own.home / "gateway.waiting").exists()


@pytest.mark.parametrize("platform", ["darwin", "win32"])
async def test_elsewhere_it_is_installed_and_a_stop_lets_a_turn_finish(own, system, platform):
    use(own, platform)
    installed = await own.run("service", "install", "--save-secrets")
    assert installed.returncode == 0 and ": running\n" in installed.stdout, installed
    member = own.member()
    member.say(script({"text": "the last word", "delay": 0.4}))
    await own.model_hears("the last word")
    assert (await own.run("service", "uninstall")).returncode == 0
    assert member.texts == ["the last word"]
    await until(lambda: not (own.home / "gateway.json").exists(), "a clean stop")
