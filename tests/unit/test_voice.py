"""Speech to text with a real model, its download, and the processes that do the work."""

import asyncio
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy
import psutil
import pytest
from yarl import URL

from dsh_switchboard.config.settings import VoiceSettings
from dsh_switchboard.media.audio import decode
from dsh_switchboard.media.voice import LONGEST_CLIP, Transcriber
from dsh_switchboard.media.workers import MOST_JOBS, Workers
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.rig import is_alive
from dsh_switchboard.testing.waiting import until
from tests.support import proxies, speech

speaks = pytest.mark.needs("espeak-ng")

FORMATS = {
    "opus": speech.opus,
    "silk with 0x02": speech.silk,
    "silk": lambda samples: speech.silk(samples, tencent=False),
    "amr": speech.amr_with_comfort_noise,
    "mp3": lambda samples: speech.encoded(samples, "mp3", "libmp3lame", 44_100),
    "wav": lambda samples: speech.encoded(samples, "wav", "pcm_s16le"),
    "m4a": lambda samples: speech.encoded(samples, "ipod", "aac"),
}
QUIET = FORMATS["wav"](speech.silence(1))
REPOSITORY = "Systran/faster-whisper-tiny"


@pytest.fixture(scope="module")
def model():
    return speech.tiny_model()


@pytest.fixture
async def hub(model, monkeypatch, tmp_path):
    async with speech.Hub(REPOSITORY, model).running() as hub:
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub-settings"))
        yield hub


def transcriber(folder, model, proxy="", **settings):
    return Transcriber(VoiceSettings(model=str(model), **settings), folder / "models", Proxy(proxy))


def saved(folder, content):
    (clip := folder / "voice.amr").write_bytes(content)  # the name says nothing
    return clip


async def hear(folder, model, content=QUIET, **settings):
    return await transcriber(folder, model, **settings).transcribe(saved(folder, content), [].append)


async def problem_of(attempt):
    with pytest.raises(ProblemError) as raised:
        await attempt
    return raised.value.problem


@speaks
@pytest.mark.parametrize(
    "kind", ["opus", "silk with 0x02", pytest.param("amr", marks=pytest.mark.needs("sox"))]
)
async def test_a_spoken_clip_is_transcribed(tmp_path, model, kind):
    text = await hear(tmp_path, model, FORMATS[kind](speech.spoken()), language="en")
    assert all(word in text.lower() for word in speech.KEY_WORDS), text


@speaks
@pytest.mark.parametrize("kind", ["silk", "mp3", "wav", "m4a"])
def test_the_other_formats_decode_to_the_same_sound(kind):
    original = numpy.frombuffer(samples := speech.spoken(), numpy.int16) / 32768
    decoded = decode(FORMATS[kind](samples), LONGEST_CLIP)
    assert len(decoded) == pytest.approx(len(original), rel=0.05)
    assert decoded.std() == pytest.approx(original.std(), rel=0.2)


@speaks
@pytest.mark.needs("sox")
def test_the_amr_clip_does_hold_frames_that_ffmpeg_refuses():
    decoded = decode(speech.amr_with_comfort_noise(samples := speech.spoken()), LONGEST_CLIP)
    assert len(decoded) < len(samples + speech.silence(1)) // 2


async def test_silence_gives_no_text(tmp_path, model):
    assert await hear(tmp_path, model, speech.opus(speech.silence(3))) == ""


async def test_a_long_clip_is_refused_before_the_model_is_loaded(tmp_path):
    clip = FORMATS["wav"](speech.silence(LONGEST_CLIP + 1))
    problem = await problem_of(hear(tmp_path, tmp_path / "no model", clip))
    assert problem == Problem("VOICE_FAILED", "it is longer than 5 minutes")


def test_the_limit_holds_for_silk():
    clip = speech.silk(speech.silence(2))
    assert len(decode(clip, 3)) == pytest.approx(2 * speech.RATE, rel=0.05)
    with pytest.raises(ProblemError, match="longer than"):
        decode(clip, 1)


@pytest.mark.parametrize("content", [b"", b"just words", b"#!AMR\n", b"\x02#!SILK_V3\x40\x00cut", QUIET[:20]])
async def test_what_is_not_audio_is_refused(tmp_path, model, content):
    problem = await problem_of(hear(tmp_path, model, content))
    assert problem == Problem("VOICE_FAILED", "it is damaged, or not in a known audio format")


def test_a_playlist_opens_no_file_and_no_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(QUIET)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/part.mp3"
        for playlist in (
            "ffconcat version 1.0\nfile private.wav\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
        ):
            with pytest.raises(ProblemError, match="not in a known audio format"):
                decode(playlist.encode(), LONGEST_CLIP)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_a_bad_model_folder_or_language_is_named_without_its_path(tmp_path, model):
    problem = await problem_of(hear(tmp_path, tmp_path / "missing"))
    assert problem == Problem("VOICE_MODEL", "the model's folder has no model.bin")
    (tmp_path / "model.bin").write_bytes(b"")
    problem = await problem_of(hear(tmp_path, tmp_path))
    assert problem == Problem("VOICE_MODEL", "the model's folder has no tokenizer.json")
    (tmp_path / "tokenizer.json").write_bytes(b"")
    problem = await problem_of(hear(tmp_path, tmp_path))
    assert problem == Problem("VOICE_MODEL", "its files are damaged, or not in CTranslate2's format")
    problem = await problem_of(hear(tmp_path, model, language="english"))
    assert (problem.code, "'english'" in problem.detail) == ("VOICE_MODEL", True)


async def test_the_model_is_downloaded_once_and_all_who_wait_see_the_progress(tmp_path, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "stand-in-token")
    hub.flowing.clear()
    voice, clip, first, second = transcriber(tmp_path, "tiny"), saved(tmp_path, QUIET), [], []
    both = asyncio.gather(voice.transcribe(clip, first.append), voice.transcribe(clip, second.append))
    await until(lambda: first and first[-1] > 0.4, "half of the model")
    assert first[-1] < 0.6
    hub.flowing.set()
    assert await both == ["", ""]
    assert first == second == sorted(set(first)) and first[-1] == 1
    assert hub.weights_asked_from == [0]
    assert hub.requests[0].headers["Authorization"] == "Bearer stand-in-token"
    assert not (tmp_path / "models/tiny/README.md").exists()
    hub.requests.clear()
    assert await hear(tmp_path, "tiny") == ""
    assert hub.requests == []


async def test_a_download_goes_on_from_where_it_was_stopped_or_broke(tmp_path, hub):
    hub.flowing.clear()
    shares = []
    stopped = asyncio.create_task(transcriber(tmp_path, REPOSITORY).transcribe(tmp_path, shares.append))
    await until(lambda: shares and shares[-1] > 0.4, "half of the model")
    stopped.cancel()
    await asyncio.wait([stopped])
    hub.flowing.set()
    hub.breaks = 1
    assert await hear(tmp_path, REPOSITORY) == ""
    start, after_stop, after_break = hub.weights_asked_from
    assert start < after_stop < after_break


async def test_a_damaged_download_is_not_kept(tmp_path, hub):
    hub.weights = hub.weights[::-1]
    assert await problem_of(hear(tmp_path, "tiny")) == Problem("VOICE_MODEL", "model.bin arrived damaged")
    assert not list(tmp_path.glob("models/*/model.bin"))


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_the_download_goes_through_the_proxy(tmp_path, hub, monkeypatch, scheme):
    monkeypatch.setenv("HF_ENDPOINT", "http://hub.test")
    async with proxies.Proxy(scheme, {"hub.test": URL(hub.url).port}).running() as proxy:
        assert await hear(tmp_path, "tiny", proxy=proxy.url) == ""
    assert set(proxy.asked_for) == {"hub.test"}


@pytest.mark.parametrize(
    ("name", "offline", "cause"),
    [
        ("huge", "0", "huge is not one of the sizes"),
        ("some/other", "0", "some/other could not be downloaded: HTTP 404"),
        ("tiny", "0", "is not a faster-whisper model: it has no tokenizer.json"),
        ("tiny", "1", "HF_HUB_OFFLINE is set"),
    ],
)
async def test_a_model_that_cannot_be_had_is_explained(tmp_path, hub, monkeypatch, name, offline, cause):
    monkeypatch.setenv("HF_HUB_OFFLINE", offline)
    del hub.files["tokenizer.json"]
    problem = await problem_of(hear(tmp_path, name))
    assert problem.code == "VOICE_MODEL" and cause in problem.detail


def test_the_gateway_imports_no_heavy_library():
    source = "import sys, dsh_switchboard.wiring; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True)
    heavy = {"faster_whisper", "av", "numpy", "pysilk", "huggingface_hub", "pypdf", "docx", "openpyxl"}
    assert {"dsh_switchboard.media.voice", "dsh_switchboard.media.documents"} <= set(loaded.stdout.split())
    assert not (heavy | {"charset_normalizer"}) & set(loaded.stdout.split())


JOB = """
import os, threading
from dsh_switchboard.media.job import report_progress, serve

def job(task):
    print("noise")
    report_progress(os.getpid())
    if task == "look":
        return "你好 " + " ".join(os.environ)
    if task == "crash":
        os._exit(7)
    if task == "open":
        open(__file__ + ".missing")
    held = b"x" * (200 << 20 if task == "grow" else 1)
    threading.Event().wait()

serve(job)
"""


@pytest.fixture
def workers(tmp_path, monkeypatch):
    (tmp_path / "sample_job.py").write_text(JOB, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}.")
    return Workers("sample_job", "VOICE_FAILED", at_once=1, seconds=30, memory_mib=100)


async def test_a_job_gets_no_secret_and_nothing_from_the_current_directory(workers, tmp_path, monkeypatch):
    (here := tmp_path / "here").mkdir()
    (here / "psutil.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(here)
    monkeypatch.setenv("TELEGRAM_TOKEN", "secret")
    monkeypatch.setenv("LC_ALL", "C")
    greeting, *variables = (await workers.run({"task": "look"})).split()
    assert greeting == "你好" and "PATH" in variables and "TELEGRAM_TOKEN" not in variables


@pytest.mark.parametrize(
    ("task", "seconds", "detail"),
    [
        ("hang", 0.5, "it took more than 0.5 s"),
        ("grow", 30, "it needs more than 100 MiB of memory"),
        ("crash", 30, "its process ended with status 7"),
        ("open", 30, "No such file or directory"),
    ],
)
async def test_a_job_that_goes_wrong_is_ended_and_explained(workers, task, seconds, detail):
    before = psutil.Process().children()
    problem = await problem_of(replace(workers, seconds=seconds).run({"task": task}))
    assert problem == Problem("VOICE_FAILED", detail)
    assert psutil.Process().children() == before


async def test_jobs_take_turns_in_a_bounded_queue_and_die_when_cancelled(workers):
    started, before = [], len(psutil.Process().children())
    jobs = [asyncio.create_task(workers.run({"task": "hang"}, started.append)) for _ in range(MOST_JOBS)]
    await until(lambda: started, "the first job")
    assert len(psutil.Process().children()) == before + 1
    assert (await problem_of(workers.run({"task": "look"}))).detail == "too many others are waiting"
    jobs[0].cancel()
    await until(lambda: len(started) == 2, "the second job")
    assert not psutil.pid_exists(started[0])
    for job in jobs:
        job.cancel()
    await asyncio.wait(jobs)
    assert len(psutil.Process().children()) == before


@pytest.mark.usefixtures("workers")
async def test_a_job_ends_by_itself_when_the_gateway_is_killed():
    source = (
        "import asyncio; from dsh_switchboard.media.workers import Workers;"
        "asyncio.run(Workers('sample_job', '', 1, 60, 100).run({'task': 'hang'}, print))"
    )
    gateway = await asyncio.create_subprocess_exec(sys.executable, "-uc", source, stdout=subprocess.PIPE)
    job = psutil.Process(int(await gateway.stdout.readline()))
    gateway.kill()
    await gateway.wait()
    await until(lambda: not is_alive(job), "the job to end")
