import gc
import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from dsh_switchboard.store.database import open_database
from tests.support import postgres as postgresql
from tests.support.gateway import Gateway, stage

# Collecting garbage at the usual pace, among all that these libraries load, would take seconds.
gc.set_threshold(50_000)
pytest.register_assert_rewrite("dsh_switchboard.testing.contract")
# How long an example takes says more about a busy machine than about the code.
settings.register_profile("patient", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("patient")
# A background job inherits "ignore Ctrl-C", and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if not shutil.which(program := mark.args[0]):
            lacking(program)


def lacking(program):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the program {program} is not installed")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="give gateways PostgreSQL in place of SQLite")


@pytest.fixture(scope="session")
def postgres():
    if not postgresql.find_programs():
        lacking("initdb")
    with postgresql.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
async def database(tmp_path, request):
    url = request.getfixturevalue("postgres").new_schema() if request.param == "postgres" else ""
    async with open_database(tmp_path / "db", url) as opened:
        yield opened


@pytest.fixture(scope="session", autouse=True)
def _chosen_database(request):
    if request.config.getoption("--postgres"):
        Gateway.server = request.getfixturevalue("postgres")


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    """One running gateway for a module. Tests keep apart by using fresh people and groups."""
    async with stage(tmp_path_factory.mktemp("shared")) as gateway:
        await gateway.start()
        yield gateway


@pytest.fixture
async def lent(shared):
    """The module's gateway, for one test to edit, restart or kill. It saves a start, which takes seconds."""
    await shared.ready()
    await shared.settled()
    shared.model.requests.clear()
    config, respond = shared.config, shared.model.respond
    yield shared
    shared.model.respond, shared.telegram.before, shared.telegram.on_sent = respond, None, None
    if shared.process.returncode is not None:
        await shared.start()
    if shared.config != config:
        shared.config = config
        await shared.edit()


@pytest.fixture
async def own(tmp_path):
    """A gateway for one test to configure, start and break."""
    async with stage(tmp_path) as gateway:
        yield gateway
