"""Switchboard beside nanobot and the bare Harness. The sides take turns, so that noise falls on all."""

import asyncio
import re
import signal
import time
from collections import Counter, defaultdict
from statistics import median

from bench.direct import direct_harness, headless_turn
from bench.peer import nanobot
from bench.table import WARM_UP, Answers, Row, rss, timed, typical
from dsh_switchboard.testing.waiting import until

_TURNS = 100
_IDLE = 20  # seconds


def _echo(request):
    """nanobot adds lines of its own after the message."""
    return {"text": "echo: " + re.findall(r"\bping[\d.]+", request.prompt)[-1]}


async def race(gateway):
    gateway.model.respond = _echo
    async with nanobot(gateway.folder / "nanobot", gateway.model) as peer:
        async for row in _start_up(gateway, peer):
            yield row
        async with direct_harness(gateway.folder / "direct", gateway) as open_direct:
            for measure in (_warm_turns, _many_chats):
                async for row in measure(gateway, peer, open_direct):
                    yield row
        headless = await typical(lambda _: headless_turn(gateway.folder / "headless", gateway), 3, warm_up=1)
        yield Row("A turn in a headless Harness of its own", headless, "ms")


async def _start_up(gateway, peer):
    yield Row("`switchboard --help`", await typical(lambda _: gateway.run("--help")), "ms", 200)
    polls, readies = defaultdict(list), []
    for _ in range(6):  # the first makes databases and caches
        for side in (peer, gateway):
            await peer.stop()
            await gateway.stop()
            side.telegram.calls.clear()
            began = time.monotonic()
            if side is peer:
                await peer.start()
            else:
                await gateway.start(ready=False)
                await gateway.ready(look_every=0.01)
                readies.append(1000 * (time.monotonic() - began))
            poll = next(at for method, _, at in side.telegram.calls if method == "getUpdates")
            polls[side].append(1000 * (poll - began))
    theirs = median(polls[peer][1:])
    yield Row("Start to the first poll, nanobot", theirs, "ms")
    yield Row("Start to the first poll, Switchboard", median(polls[gateway][1:]), "ms")
    yield Row("Start to ready, Switchboard with its Harness", median(readies[1:]), "ms", theirs)
    await peer.start()
    await asyncio.sleep(_IDLE)
    yield Row("Idle RSS, nanobot", rss(peer.process.pid), "MiB")
    yield Row("Idle RSS, the gateway", rss(gateway.process.pid), "MiB", 80)
    yield Row("Idle RSS, with the Harness", rss(gateway.process.pid, gateway.harness().pid), "MiB", 260)


async def _warm_turns(gateway, peer, open_direct):
    ours, theirs = Answers(gateway.telegram), Answers(peer.telegram)
    for mode, chat in (("agent", gateway.owner()), ("chat", gateway.member())):
        session, their_chat = await open_direct(mode), peer.member()
        floors, owns, peer_times = [], [], []
        for number in range(WARM_UP + _TURNS):
            text = f"ping{number}"
            turns = [(floors, session.turn(text)), (owns, ours.turn(chat, text))]
            if number % 5 == 0:  # any sooner, it would join nanobot's wait after the message before
                turns.append((peer_times, theirs.turn(their_chat, text)))
            for taken, turn in turns:
                took = await timed(turn)
                taken.extend([took] * (number >= WARM_UP))
                await asyncio.sleep(0.03)  # one side's tidying up must not run into another's turn
        floor, own, peers = map(median, (floors, owns, peer_times))
        yield Row(f"Warm turn beside `{mode}`, nanobot", peers, "ms")
        yield Row(f"Warm turn, `{mode}`, Switchboard", own, "ms", peers / 4)
        yield Row(f"Warm turn, `{mode}`, the Harness directly", floor, "ms")
        yield Row(f"Warm turn, `{mode}`, added by Switchboard", own - floor, "ms", 10)


async def _many_chats(gateway, peer, open_direct):
    def turn_in(side):
        answers, chat = answers_of[side], side.member()
        return lambda text: answers.turn(chat, text)

    answers_of = {side: Answers(side.telegram) for side in (gateway, peer)}
    sides = [[turn_in(side) for _ in range(50)] for side in (gateway, peer)]
    sides.append([(await open_direct("chat")).turn for _ in range(50)])
    times = ([], [], [])
    for number in range(6):
        for taken, turns in zip(times, sides, strict=True):
            taken.append(await timed(asyncio.gather(*(turn(f"ping{number}") for turn in turns))))
            await asyncio.sleep(1)
    own, peers, floor = (50_000 / median(taken[1:]) for taken in times)
    yield Row("50 warm chats at once, nanobot", peers, "turns/s")
    yield Row("50 warm chats at once, Switchboard", own, "turns/s", at_least=2 * peers)
    yield Row("50 warm chats at once, the Harness directly", floor, "turns/s")


async def kills(gateway):
    """200 messages in 40 chats, a model that takes a second, and four times `kill -9` while it works."""
    gateway.model.respond = lambda request: _echo(request) | {"delay": 0.5}
    async with nanobot(gateway.folder / "nanobot", gateway.model) as peer:
        for name, side, most in (("nanobot", peer, None), ("Switchboard", gateway, 0)):
            await side.start()
            chats = [side.member() for _ in range(40)]
            for wave in range(5):
                for chat in chats:
                    chat.say(f"ping{chat.id}.{wave}")
                await asyncio.sleep(1.5)
                if wave < 4:
                    await side.stop(signal.SIGKILL)
                    await side.start()
                await _silence(side.telegram)
            await side.stop()
            texts = [message.text for message in side.telegram.sent if "echo: ping" in message.text]
            answered = {text.split()[-1] for text in texts}
            yield Row(f"Never answered, of 200, with four `kill -9`, {name}", 200 - len(answered), "", most)
    repeats = sum(count - 1 for count in Counter(text for text in texts if "↻" not in text).values())
    yield Row("Answered twice with no `↻`, Switchboard", repeats, "", 0)


async def _silence(telegram, seconds=3):
    began = time.monotonic()
    await until(lambda: time.monotonic() - max([began, *(m.at for m in telegram.sent[-1:])]) > seconds)
