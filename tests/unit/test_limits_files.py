"""The limits on files, documents and voice, from both sides. The figures are the manual's."""

import asyncio
import io
import json
import os
import time
import wave
import zipfile
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import psutil
import pytest
from PIL import Image

from dsh_switchboard.channels.feishu.channel import FeishuChannel
from dsh_switchboard.channels.onebot.channel import OneBotChannel
from dsh_switchboard.channels.telegram.channel import TelegramChannel
from dsh_switchboard.channels.wecom.channel import WeComChannel
from dsh_switchboard.config.settings import VoiceSettings
from dsh_switchboard.core import forgetting
from dsh_switchboard.core.backlog import Backlog
from dsh_switchboard.core.files import file_message
from dsh_switchboard.core.reception import Reception
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.settle import settle
from dsh_switchboard.media import document_job, job, pictures
from dsh_switchboard.media.documents import read_text
from dsh_switchboard.media.shelf import Shelf
from dsh_switchboard.media.voice import Transcriber
from dsh_switchboard.model.inbound import Attachment
from dsh_switchboard.model.outbound import File
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.turn import Ending, Input, Origin, Reply, Turn
from dsh_switchboard.net.proxy import Proxy
from tests.support.parts import ANN, DAY, HOUR, MIB, MINUTE, PRIVATE, config_in, message, said, services_with
from tests.support.virtual_time import ends_at, on_virtual_time


def sending(tmp_path, size, channel=TelegramChannel, toml=""):
    """The agent's folder holds a file of that size, under every name."""
    services, path = services_with(config_in(tmp_path, toml)), str(tmp_path / "work" / "a.bin")
    services.delivery.capabilities.return_value = channel.capabilities
    holdings = services.hosts["any"].holdings
    holdings.locate_file = AsyncMock(return_value=(path, size))
    holdings.read_file = AsyncMock(return_value=(path, bytes(size)))
    return services, Scene(PRIVATE, "session", False, str(tmp_path / "work"), ANN)


@pytest.mark.parametrize(
    ("channel", "setting", "most"),
    [
        (TelegramChannel, "", 20 * MIB),
        (TelegramChannel, "largest_out_mib = 200", 50_000_000),
        (OneBotChannel, "largest_out_mib = 200", 30 * MIB),
        (FeishuChannel, "largest_out_mib = 200", 30_000_000),
        (WeComChannel, "largest_out_mib = 200", 20 * MIB),
    ],
    ids=["default", "telegram", "qq", "feishu", "wecom"],
)
async def test_the_largest_file_is_sent_and_one_byte_more_is_refused(tmp_path, channel, setting, most):
    fitting = await file_message(*sending(tmp_path, most, channel, f"[files]\n{setting}"), "a.bin")
    assert len(fitting.file.content) == most
    with pytest.raises(ProblemError, match="FILE_TOO_LARGE"):
        await file_message(*sending(tmp_path, most + 1, channel, f"[files]\n{setting}"), "a.bin")


@pytest.mark.parametrize("count", [10, 11])
async def test_ten_presented_files_are_sent(tmp_path, count):
    services, scene = sending(tmp_path, 1)
    (backlog := Backlog(services, PRIVATE)).add(entry := Entry(message(), 0))
    turn = Turn(1, 0, [Input("1", entry.ticket, Origin.CHAT, "", 0)], replies=[Reply("")])
    turn.presented, turn.ending = dict.fromkeys(map(str, range(count)), ""), Ending.COMPLETED
    await settle(services, backlog, scene, turn, None, MagicMock())
    assert [bool(each.file) for each in said(services)] == [True] * 10 + [False] * (count > 10)


async def received(tmp_path, attachments, size):
    services = services_with(config_in(tmp_path))
    services.links["c"].channel.download = AsyncMock(return_value=File("a.mp4", bytes(size)))
    entry = Entry(message(attachments=tuple(attachments)), 0)
    reception = Reception(services, Backlog(services, PRIVATE).replies(entry))
    return [each.failure for each in (await reception.received()).attachments], len(reception.remarks)


@pytest.mark.parametrize(("count", "remarks"), [(20, 0), (21, 1)])
async def test_20_files_of_a_message_are_fetched(tmp_path, count, remarks):
    assert await received(tmp_path, [Attachment("video")] * count, 1) == ([""] * 20, remarks)


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize(
    ("size", "outcome"), [(20 * MIB, ([""], 0)), (20 * MIB + 1, (["FILE_TOO_LARGE"], 1))]
)
async def test_a_received_file_may_have_20_mib(tmp_path, is_declared, size, outcome):
    declared, real = (size, 1) if is_declared else (0, size)
    assert await received(tmp_path, [Attachment("video", size=declared)], real) == outcome


@on_virtual_time
async def test_a_received_file_is_kept_for_30_days(tmp_path):
    services = services_with(config_in(tmp_path))
    services.shelf = Shelf(tmp_path / "files")
    paths = [services.shelf.put(PRIVATE, "a", b"") for _ in range(2)]
    for path, age in zip(paths, (30 * DAY - 1, 30 * DAY + 1), strict=True):
        os.utime(path.parent, (time.time() - age,) * 2)
    await forgetting.sweep(services, [])
    assert [path.exists() for path in paths] == [True, False]


@pytest.mark.parametrize("width", [2_048, 2_049])
def test_a_picture_is_shrunk_past_2048_pixels(width):
    Image.new("RGB", (width, 8)).save(file := io.BytesIO(), "PNG")
    shown = pictures.for_model(file.getvalue()).content
    assert (Image.open(io.BytesIO(shown)).width, shown == file.getvalue()) == (2_048, width == 2_048)


@pytest.fixture
def orders(monkeypatch):
    """What each job's process was told. None is started, and none answers."""

    async def start(*_command, **_options):
        stdin = MagicMock(write=lambda order: given.append(json.loads(order)))
        return MagicMock(stdin=stdin, stdout=asyncio.StreamReader(), communicate=AsyncMock())

    given = []
    monkeypatch.setattr(asyncio, "create_subprocess_exec", start)
    return given


def reading(folder, content=b"text"):
    (path := folder / "file").write_bytes(content)
    return read_text(path)


def hearing(folder, model=None):
    settings = VoiceSettings(model=model or str(folder))
    return Transcriber(settings, folder, Proxy()).transcribe(folder / "file", MagicMock())


async def order_for(work, orders):
    await asyncio.wait([task := asyncio.ensure_future(work)], timeout=0.01)
    task.cancel()
    return orders[-1]


@pytest.mark.parametrize(
    ("start", "seconds"),
    [(reading, 60), (hearing, 10 * MINUTE), (lambda folder: hearing(folder, "small"), 6 * HOUR)],
    ids=["document", "transcription", "download"],
)
@on_virtual_time
async def test_a_job_is_ended_when_its_time_is_up(tmp_path, orders, start, seconds):
    assert "took more than" in (await ends_at(seconds, start(tmp_path))).problem.detail


@pytest.mark.parametrize(("start", "most"), [(reading, 1 << 30), (hearing, 8 << 30)])
@on_virtual_time
async def test_a_job_is_ended_one_byte_past_its_memory(tmp_path, orders, monkeypatch, start, most):
    order, sizes = await order_for(start(tmp_path), orders), iter([most, most + 1])
    process = MagicMock(memory_info=lambda: SimpleNamespace(rss=next(sizes)))
    monkeypatch.setattr(job, "psutil", MagicMock(Process=lambda: process, NoSuchProcess=psutil.NoSuchProcess))
    for unwanted in ("os", "time"):
        monkeypatch.setattr(job, unwanted, MagicMock())
    monkeypatch.setattr(job, "_report", report := MagicMock())
    job._watch(process, order["memory_mib"])
    assert list(sizes) == [] and "memory" in report.call_args.kwargs["detail"] and job.os._exit.called


@on_virtual_time
async def test_one_clip_is_heard_while_31_wait(tmp_path, orders):
    transcriber = Transcriber(VoiceSettings(model=str(tmp_path)), tmp_path, Proxy())
    clips = [asyncio.create_task(transcriber.transcribe(tmp_path, MagicMock())) for _ in range(33)]
    refused, _ = await asyncio.wait(clips, timeout=1)
    assert len(orders) == 1 and refused == {clips[32]} and "too many" in clips[32].exception().problem.detail


@on_virtual_time
async def test_a_clip_may_last_five_minutes(tmp_path, orders):
    from dsh_switchboard.media.voice_job import transcribe

    order = await order_for(hearing(tmp_path), orders)
    for more, stopped_by in ((0, "no model.bin"), (1, "longer than 5 minutes")):
        with wave.open(str(tmp_path / "file"), "wb") as clip:
            clip.setparams((1, 2, 16_000, 0, "NONE", ""))
            clip.writeframes(bytes(2 * (5 * MINUTE * 16_000 + more)))
        with pytest.raises(ProblemError, match=stopped_by):
            transcribe(**order["arguments"])


@pytest.mark.parametrize("length", [500_000, 500_001])
@on_virtual_time
async def test_a_document_is_cut_past_500000_characters(tmp_path, orders, length):
    order = await order_for(reading(tmp_path, b"7" * length), orders)
    text = document_job.read(**order["arguments"])
    assert (text.count("7"), "Cut here" in text) == (500_000, length > 500_000)


@pytest.mark.parametrize(("seconds", "is_cut"), [(19.9, False), (20.1, True)])
@on_virtual_time
async def test_a_document_is_cut_after_20_s(tmp_path, orders, monkeypatch, seconds, is_cut):
    def slow_pages(_content):
        yield "first"
        clock.monotonic.return_value = seconds
        yield "second"

    order = await order_for(reading(tmp_path, b"%PDF-"), orders)
    monkeypatch.setattr(document_job, "_pdf", slow_pages)
    monkeypatch.setattr(document_job, "time", clock := MagicMock(**{"monotonic.return_value": 0}))
    text = document_job.read(**order["arguments"])
    assert ("second" not in text, "Cut here" in text) == (is_cut, is_cut)


@pytest.mark.parametrize(("size", "most"), [(1_000, 16 * MIB), (MIB, 100 * MIB), (5 * MIB, 400 * MIB)])
def test_an_office_file_may_unpack_to_100_times_its_size_between_16_and_400_mib(tmp_path, size, most):
    for unpacked, stopped_by in ((most, "not a Word or Excel file"), (most + 1, "it would unpack")):
        with zipfile.ZipFile(path := tmp_path / "file", "w") as archive:
            archive.writestr("a", bytes(size - 100))  # the rest is the archive's own
            archive.getinfo("a").file_size = unpacked
        assert path.stat().st_size == size
        with pytest.raises(ProblemError, match=stopped_by):
            document_job.read(str(path), 1_000, 1)
