import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.gateway import stage

pytest.register_assert_rewrite("dsh_switchboard.testing.contract")
# How long an example takes says more about a busy machine than about the code.
settings.register_profile("patient", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("patient")
# A background job inherits "ignore Ctrl-C", and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if not shutil.which(program := mark.args[0]):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the program {program} is not installed")


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    """One running gateway for a module. Tests keep apart by using fresh people and groups."""
    async with stage(tmp_path_factory.mktemp("shared")) as gateway:
        await gateway.start()
        yield gateway


@pytest.fixture
async def own(tmp_path):
    """A gateway for one test to configure, start and break."""
    async with stage(tmp_path) as gateway:
        yield gateway
