"""Each measure yields rows of the table."""

import asyncio
import time
from dataclasses import dataclass
from statistics import median

import psutil

from dsh_switchboard.terminal.client import connect
from dsh_switchboard.terminal.wire import Contact
from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import ask, hold, question
from dsh_switchboard.testing.waiting import until

WARM_UP, TURNS = 20, 100
IDLE = 20  # seconds


@dataclass
class Row:
    name: str
    value: float
    unit: str
    at_most: float | None = None

    @property
    def is_met(self):
        return self.at_most is None or self.value <= self.at_most

    def __str__(self):
        target = "" if self.at_most is None else f"at most {self.at_most}{'' if self.is_met else ' (missed)'}"
        return f"| {self.name} | {self.value:,.{1 if self.value < 100 else 0}f} {self.unit} | {target} |"


async def timed(work):
    began = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - began)


class Answers:
    """Wakes the asker the moment the stand-in gets the answer, with no polling."""

    def __init__(self, telegram):
        self._waiting = {}
        telegram.on_sent = self._on_sent

    async def turn(self, chat, text, ending=None):
        answered = asyncio.Future()
        self._waiting[chat.id] = (ending or text, answered)
        chat.say(text)
        await answered

    def _on_sent(self, message):
        ending, answered = self._waiting.get(message.chat_id, ("", None))
        if answered and not answered.done() and message.text.endswith(ending):
            answered.set_result(None)


async def start_up(gateway):
    yield Row(
        "`switchboard --help`", median([await timed(gateway.run("--help")) for _ in range(5)]), "ms", 200
    )
    await gateway.start()  # the first start makes the database and the compile cache
    starts = []
    for _ in range(3):
        await gateway.stop()
        starts.append(await timed(gateway.start()))
    yield Row("Start to ready", median(starts), "ms")
    await asyncio.sleep(IDLE)
    ours, harness = (
        p.memory_info().rss / 2**20 for p in (psutil.Process(gateway.process.pid), gateway.harness())
    )
    yield Row("Idle RSS, gateway", ours, "MiB", 80)
    yield Row("Idle RSS, with the Harness", ours + harness, "MiB", 260)


async def warm_turns(gateway, open_direct):
    answers = Answers(gateway.telegram)
    for mode, chat in (("agent", gateway.owner()), ("chat", gateway.member())):
        session, ours, floor = await open_direct(mode), [], []
        for number in range(WARM_UP + TURNS):
            for times, turn in (
                (floor, session.turn(f"q{number}")),
                (ours, answers.turn(chat, f"q{number}")),
            ):
                times.append(await timed(turn))
                await asyncio.sleep(0.02)  # one side's tidying up must not run into the other's turn
        ours, floor = median(ours[WARM_UP:]), median(floor[WARM_UP:])
        yield Row(f"Warm turn, `{mode}`, the Harness directly", floor, "ms")
        yield Row(f"Warm turn, `{mode}`, Telegram in to Telegram out", ours, "ms")
        yield Row(f"Warm turn, `{mode}`, added by Switchboard", ours - floor, "ms", 10)


async def many_chats(gateway, open_direct):
    answers, chats = Answers(gateway.telegram), [gateway.member() for _ in range(50)]
    sessions, ours, floor = [await open_direct("chat") for _ in chats], [], []
    for number in range(6):
        floor.append(await timed(asyncio.gather(*(session.turn(f"r{number}") for session in sessions))))
        ours.append(await timed(asyncio.gather(*(answers.turn(chat, f"r{number}") for chat in chats))))
    yield Row("50 warm chats at once, the Harness directly", 50_000 / median(floor[1:]), "turns/s")
    yield Row("50 warm chats at once, Switchboard", 50_000 / median(ours[1:]), "turns/s")


async def controls(gateway):
    """Timed until the model sees the effect, so the Harness's own reaction is included."""
    usual, owner, heard = gateway.model.respond, gateway.owner(), asyncio.Queue()
    gateway.model.respond = lambda request: heard.put_nowait(request) or usual(request)
    await gateway.member().ask("hello")
    yield Row("First request to the model, `chat`", (await heard.get()).size, "bytes", 4000)
    stops, replies = [], []
    for _ in range(11):
        await owner.ask(script(ask(question("Go?", "Yes"))), "Go?")
        await heard.get()
        owner.say("1")
        replies.append(await timed(heard.get()))
        await owner.expect("result:")
        owner.say(script(hold("for ever")))
        await heard.get()
        owner.say("/stop")
        stops.append(await timed(gateway.model.hung_up.get()))
        await gateway.settled()
    gateway.model.respond = usual
    yield Row("/stop, to the model's request being dropped", median(stops), "ms", 20)
    yield Row("A question's answer, to the next model request", median(replies), "ms")


async def large_inputs(gateway):
    answers, usual = Answers(gateway.telegram), gateway.model.respond
    text = (
        "Some **bold** words, `code` and a [link](https://a.example).\n\n```py\nx = 1\n```\n\n" * 2560
        + "The end"
    )
    gateway.model.respond = lambda _request: {"text": text}
    yield Row(
        "A 200 kB answer, all its parts", await timed(answers.turn(gateway.owner(), "go", "The end")), "ms"
    )
    gateway.model.respond = usual

    async with connect(Contact(**gateway.contact)) as client:

        async def terminal_turn():
            await client.say("hello")
            while not (await client.read()).part.is_last_word:
                pass

        yield Row(
            "Warm turn in the terminal", median([await timed(terminal_turn()) for _ in range(30)]), "ms"
        )
    once = median([await timed(gateway.run("chat", "hi")) for _ in range(3)])
    yield Row("`switchboard chat TEXT`, gateway running", once, "ms")

    chatter = gateway.member(gateway.group())
    for number in range(5000):
        chatter.say(f"not for the bot {number}")
    took = await timed(until(lambda: not gateway.telegram.unconfirmed))
    yield Row("Unaddressed group messages passed over", 5_000_000 / took, "a second")
