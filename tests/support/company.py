"""Self-paced chats under a clock that only the test moves, and a model whose turns the test lines up."""

import asyncio
import re
from collections import defaultdict, deque
from contextlib import asynccontextmanager

from dsh_switchboard.testing import ScriptedModel
from dsh_switchboard.testing.model import follow_script
from tests.support.gateway import stage

NOON = 1_800_014_400.0

# It runs in the gateway. Platform rates and typing pauses go by the real clock, so they are taken out.
CLOCK = """
import asyncio, dataclasses, os, pathlib
from dsh_switchboard.channels.telegram.channel import TelegramChannel as Telegram
from dsh_switchboard.social import bursts, clock, company, presence

no_rates = dict(private_rates=(), group_rates=(), overall_rates=())
Telegram.capabilities = dataclasses.replace(Telegram.capabilities, **no_rates)
bursts._LONGEST_PAUSE = 0
folder = pathlib.Path(os.environ["PYTHONPATH"])
now, waiting = float((folder / "now").read_text()), set()
clock.now = lambda: now

async def wait(event, until):
    if until > now:
        waiting.add(event)
        await event.wait()
        waiting.discard(event)

def start(self, start=company.Company.start):
    async def at_rest():
        running = lambda: (each for each in self if each._task and not each._task.done())
        while any(each._news.is_set() or each._news not in waiting for each in running()):
            await asyncio.sleep(0.001)

    async def step(reader, writer):
        global now
        then = float(await reader.readline())
        await at_rest()
        now = then
        for event in waiting:
            event.set()
        await at_rest()
        writer.close()

    port = int((folder / "port").read_text())
    self.server = asyncio.ensure_future(asyncio.start_server(step, "127.0.0.1", port))
    company.Company.start = start
    start(self)

clock.wait, company.Company.start = wait, start
"""


class Clock:
    def __init__(self, gateway):
        self.now, self._gateway, self._port = NOON, gateway, gateway.free_port()
        (gateway.folder / "now").write_text(str(self.now))
        (gateway.folder / "port").write_text(str(self._port))
        gateway.customise(CLOCK)

    async def move(self, seconds):
        """Returns when every machine has heard all that was said, and has acted on the new time."""
        await self._gateway.telegram.all_confirmed()
        self.now += seconds
        (self._gateway.folder / "now").write_text(str(self.now))
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(f"{self.now}\n".encode())
        await reader.read()
        writer.close()

    async def passes(self, seconds=10):
        """And the turns that this begins have ended."""
        await self.move(seconds)
        await self._gateway.settled()


class Turns:
    """`turns.on("word", step, step)` is what the model does in the next turn whose prompt holds that word."""

    def __init__(self):
        self._lined_up, self._taken = defaultdict(deque), {}

    def on(self, word, *steps):
        self._lined_up[word].append(steps)

    def __call__(self, request):
        if request.step == 0:
            word = next(
                (word for word, turns in self._lined_up.items() if turns and word in request.prompt), None
            )
            self._taken[request.session_id] = self._lined_up[word].popleft() if word else None
        steps = self._taken.get(request.session_id)
        if steps is None:
            return {"text": "[SILENT]"} if request.prompt.endswith("⟧") else follow_script(request)
        step = steps[request.step] if request.step < len(steps) else {"text": "[SILENT]"}
        return step(request) if callable(step) else step


def number_of(words, text):
    """Of the line that holds these words, in what the model was given."""
    return int(re.search(rf"⟦#(\d+) [^⟧]*⟧ [^\n]*{re.escape(words)}", text)[1])


def results(request):
    """Those of this turn's tool calls."""
    blocks = [b for m in request.body["messages"] if isinstance(m["content"], list) for b in m["content"]]
    found = [b["content"] for b in blocks if b["type"] == "tool_result"][-request.step :]
    return [
        each if isinstance(each, str) else "".join(part.get("text", "") for part in each) for each in found
    ]


@asynccontextmanager
async def company(folder, respond=None, **config):
    async with stage(folder, model=ScriptedModel(respond or Turns())) as gateway:
        gateway.clock, gateway.turns = Clock(gateway), gateway.model.respond
        quiet = {"chance": 0, "openers": False, "learn_slang": False}
        gateway.configure(**{"timezone": "UTC", "social": quiet} | config)
        yield gateway


async def group_in(gateway, mode, *names):
    """An owner's view of a fresh group in that mode, then each member's."""
    owner = gateway.owner(gateway.group())
    await owner.ask(f"/mode {mode}", f"in {mode} mode")
    return owner, *(gateway.stranger(owner.id, first_name=name) for name in names)
