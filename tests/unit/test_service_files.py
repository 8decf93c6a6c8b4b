"""What each service manager is given, read by a parser that we did not write."""

import os
import plistlib
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.upkeep import STOP_WITHIN
from dsh_switchboard.upkeep.service import Launchd, Systemd, TaskScheduler, environment

AWKWARD = "家 50%h 'a' & $b"
VARIABLES = {"PATH": f"/opt/{AWKWARD}/bin"}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", f"/opt/{AWKWARD}/python")
    return Home(tmp_path / AWKWARD)


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
@pytest.mark.needs("systemd-analyze")
def test_systemd_reads_the_unit_as_it_was_meant(home, tmp_path):
    (unit := tmp_path / "switchboard.service").write_text(Systemd(home).definition(VARIABLES))

    def verify(level):
        env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "SYSTEMD_LOG_LEVEL": level}
        command = ["systemd-analyze", "--user", "verify", unit]
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=True)

    assert unit.name not in verify("info").stderr
    understood = verify("debug").stdout
    assert f"Environment: PATH={VARIABLES['PATH']}\n" in understood
    assert understood.count("50%h 'a' & \\$\\$b") == 2  # $$ becomes $ when it runs
    for line in ("Restart: always", "KillMode: mixed", f"TimeoutStopSec: {STOP_WITHIN + 5}s"):
        assert line in understood


def test_the_launchd_job_is_a_property_list(home):
    job = plistlib.loads(Launchd(home).definition(VARIABLES).encode())
    assert job["ProgramArguments"][0] == sys.executable and job["ProgramArguments"][-1] == str(home.path)
    assert job["EnvironmentVariables"] == VARIABLES and job["KeepAlive"] and job["ExitTimeOut"] > STOP_WITHIN


def test_the_scheduled_task_is_xml_and_refuses_a_path_that_windows_would_expand(home):
    task = ElementTree.fromstring(TaskScheduler(home).definition(VARIABLES).encode("utf-16"))
    assert f'"{home.path}" --watch "--set=PATH={VARIABLES["PATH"]}"' in task.findtext(".//{*}Arguments")
    assert task.findtext(".//{*}MultipleInstancesPolicy") == "IgnoreNew"
    with pytest.raises(SetupError, match="%PATH%"):
        TaskScheduler(Home(home.path / "%PATH%")).definition({})


def test_a_definition_of_someone_elses_is_left_alone(home):
    manager = TaskScheduler(home)
    manager.file.parent.mkdir(parents=True)
    manager.file.write_text("mine")
    with pytest.raises(SetupError, match="not Switchboard's own"):
        manager.install({})
    assert manager.file.read_text() == "mine"


def test_a_proxy_is_carried_over_unless_it_has_a_password(home, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:7890")
    config = load_config(home, settings_model)
    assert environment.plain_variables(config)["HTTPS_PROXY"] == "http://127.0.0.1:7890"
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter22@127.0.0.1:7890")
    with pytest.raises(SetupError, match=r'proxy = "\${HTTPS_PROXY}"'):
        environment.plain_variables(config)
