"""The limits on logs, the disk, stopping and standing by, from both sides. The figures are the manual's."""

import asyncio
import logging
import shutil
import signal
import sys
import threading
import time
from functools import partial
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import psutil
import pytest
from aiohttp import web
from cachetools import TTLCache
from typer.testing import CliRunner

from dsh_switchboard.cli import app, process
from dsh_switchboard.console import keys
from dsh_switchboard.core import pairing
from dsh_switchboard.core.reloading import follow_config
from dsh_switchboard.doctor.exam import Exam
from dsh_switchboard.doctor.home import disk
from dsh_switchboard.harness.process import HarnessProcess
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store import postgres
from dsh_switchboard.upkeep.service.runner import Runner
from dsh_switchboard.wiring import Gateway
from tests.support.parts import MIB, MINUTE, MemoryDatabase, config_in, services_with
from tests.support.virtual_time import comes_at, ends_at, for_ever, on_virtual_time


@pytest.fixture
def log(tmp_path, monkeypatch):
    """Gives the log a size, writes a line, and returns the sizes of its files, the newest first."""
    monkeypatch.setattr(logging, "basicConfig", configure := MagicMock())
    monkeypatch.setattr(logging.getLogger("dsh_switchboard"), "setLevel", MagicMock())
    process.start_logging(config := config_in(tmp_path), logging.ERROR)
    handler, path = configure.call_args.kwargs["handlers"][0], config.home.log

    def write(size, text):
        with path.open("ab") as file:
            file.truncate(size)
        handler.handle(logging.makeLogRecord({"msg": text, "levelname": "INFO"}))
        return [each.stat().st_size for each in sorted(path.parent.iterdir())]

    yield write
    handler.close()


def test_the_log_is_four_files_of_5_mib_at_most(log):
    [line] = log(0, "hello")
    assert log(5 * MIB - line - 1, "hello") == [5 * MIB - 1]
    full = 5 * MIB - line + 1
    assert [log(full, "hello") for _ in range(4)] == [[line, *[full] * older] for older in (1, 2, 3, 3)]
    assert max(log(5 * MIB - 2_000, "鲸" * 1_000)) <= 5 * MIB


@pytest.mark.parametrize("count", [50, 51])
def test_the_logs_command_shows_50_lines(tmp_path, count):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "switchboard.log").write_text("line\n" * count)
    assert CliRunner().invoke(app, ["logs"], env={"SWITCHBOARD_HOME": str(tmp_path)}).stdout == "line\n" * 50


def test_the_services_output_starts_afresh_past_1_mib(tmp_path):
    runner, sizes = Runner(config_in(tmp_path).home), []
    with pytest.MonkeyPatch.context() as patch:
        for name in ("stdout", "stderr"):
            patch.setattr(sys, name, getattr(sys, name))
        with runner.running(watch=False), sys.stdout as output:
            for text in ("x" * MIB, "x", "x"):
                output.write(text)
                sizes.append(runner.output.stat().st_size)
    assert sizes == [MIB, MIB + 1, 1]


@pytest.mark.parametrize(
    ("free", "code", "status"),
    [
        (1 << 30, None, "ok"),
        ((1 << 30) - 1, "DISK_LOW", "warning"),
        (MIB, "DISK_LOW", "warning"),
        (MIB - 1, "DISK_FULL", "failed"),
    ],
)
async def test_the_doctor_warns_under_1_gib_and_fails_under_1_mib(tmp_path, monkeypatch, free, code, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=free))
    [finding] = [each async for each in disk(Exam(config_in(tmp_path), None, Texts("en")))]
    assert (finding.problem and finding.problem.code, finding.status) == (code, status)


@on_virtual_time
async def test_a_stop_gives_turns_3_s_and_unsent_messages_2_s_more():
    session = AsyncMock(running=SimpleNamespace(is_waiting=False))
    services = AsyncMock(links={}, database=SimpleNamespace(lost=asyncio.Event()))
    services.delivery.is_empty = False
    gateway = AsyncMock(_services=services, _sessions=lambda: [session])
    stopping = asyncio.create_task(Gateway._stop(gateway))
    await comes_at(3, lambda: session.abandon.called, within=0.03)
    await comes_at(2, lambda: services.delivery.close.called)
    await stopping


@on_virtual_time
async def test_a_stop_gives_the_harness_4_s(tmp_path, monkeypatch):
    child = MagicMock(wait=for_ever, returncode=0)
    monkeypatch.setattr(asyncio, "create_subprocess_exec", AsyncMock(return_value=child))

    async def run_and_stop():
        async with HarnessProcess.start(["dsh"], {}, tmp_path):
            pass

    await ends_at(4, run_and_stop())
    assert child.kill.called


@on_virtual_time
async def test_whatever_is_stuck_the_process_ends_20_s_after_a_signal(monkeypatch):
    def timer(seconds, action):
        return SimpleNamespace(
            ident=None, start=partial(asyncio.get_running_loop().call_later, seconds, action)
        )

    async def stuck():
        try:
            await for_ever()
        finally:
            await asyncio.sleep(MINUTE)

    monkeypatch.setattr(process, "threading", MagicMock(threading, Timer=timer))
    monkeypatch.setattr(process, "signal", signals := MagicMock(signal))
    monkeypatch.setattr(process, "os", system := SimpleNamespace(_exit=MagicMock()))
    monkeypatch.setattr(asyncio, "run", asyncio.create_task)
    process.run_until_signal(stuck())
    await asyncio.sleep(MINUTE)
    signals.signal.call_args.args[1](signal.SIGTERM, None)
    await comes_at(20, lambda: system._exit.called)


@pytest.mark.parametrize(("size", "is_renewed"), [(600 * MIB, False), (600 * MIB + 1, True)])
async def test_the_harness_is_renewed_past_600_mib(tmp_path, monkeypatch, size, is_renewed):
    above = config_in(tmp_path).settings.harness.renew_above_mib
    monkeypatch.setattr(psutil.Process, "children", lambda _process: [])
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _process: SimpleNamespace(rss=size))
    assert HarnessProcess(SimpleNamespace(pid=None)).is_worth_renewing(above) is is_renewed


@on_virtual_time
async def test_an_edit_at_the_worst_moment_applies_after_two_seconds(tmp_path):
    config = config_in(tmp_path)
    following = asyncio.create_task(follow_config(services_with(config), MagicMock()))
    await asyncio.sleep(0.01)
    config.home.config.write_text("max_parallel = 3")
    await comes_at(2, lambda: config.settings.max_parallel == 3, within=0)
    following.cancel()


@on_virtual_time
async def test_a_pairing_code_lasts_15_minutes():
    database = MemoryDatabase()
    for seconds, role in ((15 * MINUTE - 0.1, Role.OWNER), (15 * MINUTE + 0.1, None)):
        code = await pairing.issue_code(database, "c", Role.OWNER)
        await asyncio.sleep(seconds)
        assert await pairing.spend_code(database, "c", code) is role


@pytest.mark.parametrize(("seconds", "works"), [(10 * MINUTE - 0.1, True), (10 * MINUTE + 0.1, False)])
@on_virtual_time
async def test_a_console_link_works_once_within_ten_minutes(tmp_path, monkeypatch, seconds, works):
    monkeypatch.setattr(keys, "TTLCache", partial(TTLCache, timer=time.monotonic))
    code = (console := keys.Keys(config_in(tmp_path))).new_link_code()
    await asyncio.sleep(seconds)
    assert [console.accepts(code, "peer") for _ in range(2)] == [works, False]


@on_virtual_time
async def test_after_ten_wrong_tokens_in_five_minutes_an_address_must_wait(tmp_path):
    console = keys.Keys(config_in(tmp_path))
    assert not any(console.accepts("wrong", "peer") for _ in range(10))
    await asyncio.sleep(5 * MINUTE - 0.1)
    with pytest.raises(web.HTTPTooManyRequests):
        console.accepts("wrong", "peer")
    await asyncio.sleep(0.2)
    assert not console.accepts("wrong", "peer")


@pytest.fixture
def server(monkeypatch):
    """The connection to every PostgreSQL server. It is new enough, and its lock is free."""
    connection = MagicMock(invalidated=False, **{"dialect.server_version_info": (15, 0)})
    engine = MagicMock(connect=lambda: connection)
    monkeypatch.setattr(postgres.sqlalchemy, "create_engine", lambda *_url, **_options: engine)
    monkeypatch.setattr(postgres, "_driver", lambda _connection: MagicMock(**{"info.encoding": "utf-8"}))
    monkeypatch.setattr(postgres, "revision_of", lambda _db: postgres.REVISION)
    for name in ("migrate", "event"):
        monkeypatch.setattr(postgres, name, MagicMock())
    return connection


def test_postgresql_must_be_14_or_newer(server):
    server.dialect.server_version_info = (14, 0)
    postgres.connect_to_server("postgresql:///bot")
    server.dialect.server_version_info = (13, 99)
    with pytest.raises(SetupError, match="14 or newer"):
        postgres.connect_to_server("postgresql:///bot")


@on_virtual_time
async def test_a_gateway_may_send_for_3_s_after_its_last_word_and_a_standby_waits_that_out(
    tmp_path, server, monkeypatch
):
    monkeypatch.setattr(time, "sleep", wait := MagicMock())
    (backend := postgres.Postgres("postgresql:///bot", tmp_path / "db", "standby")).connect()
    await comes_at(3, lambda: not backend.is_held)
    wait.assert_called_once_with(3)
