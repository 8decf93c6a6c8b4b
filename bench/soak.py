"""10,000 turns, after which nothing may have grown."""

import asyncio
import signal

import psutil

from bench.table import Answers, Row, rss
from dsh_switchboard.testing.waiting import until

_CHATS, _ROUNDS, _SETTLED_BY = 50, 200, 40
_POOLS_VARY_BY = 8  # idle connections, to Telegram and from the plugin

# It runs in the gateway.
_COUNT_TASKS = """
import asyncio, os, pathlib, signal
file = pathlib.Path(os.environ["PYTHONPATH"], "tasks")
signal.signal(signal.SIGUSR2, lambda *_: file.write_text(str(len(asyncio.all_tasks()))))
"""


async def soak(gateway):
    gateway.customise(_COUNT_TASKS)
    await gateway.start()
    answers, readings, harness_peak = Answers(gateway.telegram), [], 0
    chats = [gateway.member() for _ in range(_CHATS - 10)] + [gateway.owner() for _ in range(10)]
    for number in range(1, _ROUNDS + 1):
        await asyncio.gather(*(answers.turn(chat, f"q{number}") for chat in chats))
        harness_peak = max(harness_peak, rss((await until(gateway.harness)).pid))
        if number in (_SETTLED_BY, _ROUNDS):
            readings.append(await _read(gateway))
        elif number % 20 == 5:
            await asyncio.gather(*(chat.ask("/new", "") for chat in chats))
        gateway.telegram.sent.clear()
        gateway.telegram.calls.clear()
    for (name, unit, most), early, late in zip(
        (("RSS", "MiB", 5), ("tasks", "", 0), ("open files", "", _POOLS_VARY_BY)), *readings, strict=True
    ):
        yield Row(f"From turn 2,000 to 10,000, growth in the gateway's {name}", late - early, unit, most)
    yield Row("The Harness's highest RSS in those turns", harness_peak, "MiB")


async def _read(gateway):
    await gateway.settled()
    await asyncio.sleep(20)  # for idle connections to close
    (file := gateway.folder / "tasks").write_text("")
    gateway.process.send_signal(signal.SIGUSR2)
    tasks = int(await until(file.read_text))
    return rss(gateway.process.pid), tasks, psutil.Process(gateway.process.pid).num_fds()
