"""Rows of the table, and the stopwatch."""

import asyncio
import time
from dataclasses import dataclass
from statistics import median

import psutil

WARM_UP = 20


@dataclass
class Row:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self):
        is_over = self.at_most is not None and self.value > self.at_most
        return not is_over and (self.at_least is None or self.value >= self.at_least)

    def __str__(self):
        bounds = {"at most": self.at_most, "at least": self.at_least}
        target = "".join(f"{words} {_figure(bound)}" for words, bound in bounds.items() if bound is not None)
        figure = f"{_figure(self.value)} {self.unit}".strip()
        return f"| {self.name} | {figure} | {target}{'' if self.is_met else ' (missed)'} |"


def _figure(value):
    return f"{value:,.{1 if abs(value) < 100 and not isinstance(value, int) else 0}f}"


async def timed(work):
    began = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - began)


async def typical(begin, times=5, warm_up=0):
    """The median time of `begin(number)`."""
    return median([await timed(begin(number)) for number in range(warm_up + times)][warm_up:])


def rss(*pids):
    return sum(psutil.Process(pid).memory_info().rss for pid in pids) / 2**20


class Answers:
    """Wakes the asker the moment the Telegram stand-in gets the answer, with no polling."""

    def __init__(self, telegram):
        self._waiting = {}
        telegram.on_sent = self._on_sent

    async def turn(self, chat, text, **options):
        answered = asyncio.Future()
        self._waiting[chat.id] = (text, answered)
        chat.say(text, **options)
        await answered

    def _on_sent(self, message):
        ending, answered = self._waiting.get(message.chat_id, ("", None))
        if answered and not answered.done() and message.text.endswith(ending):
            answered.set_result(None)
