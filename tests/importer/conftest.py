import os

import pytest

from dsh_switchboard.cli.importing import import_bridges
from dsh_switchboard.cli.process import read_config
from dsh_switchboard.config.home import Home


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("DEEPSEEK_", "DSH_", "WECOM_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SWITCHBOARD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    return Home.locate()


@pytest.fixture
def move_in(home):
    """Imports, and gives the settings that result."""

    def run(*sources):
        import_bridges(sources, yes=True, dry_run=False)
        return read_config(home).settings

    return run


@pytest.fixture
def said(capsys):
    return lambda: " ".join(capsys.readouterr().out.split())
