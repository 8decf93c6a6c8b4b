"""What the model sees, and how soon. The Harness's own reaction is part of each time."""

import asyncio
import json
from statistics import median

from bench.table import Row, timed
from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import hold, shell_with_approval

_QUEUED = 50


async def controls(gateway):
    usual, heard = gateway.model.respond, asyncio.Queue()
    gateway.model.respond = lambda request: heard.put_nowait(request) or usual(request)
    gateway.configure(busy="queue")
    await gateway.start()
    for mode, most in (("chat", 4_000), ("autonomous", 12_000)):
        owner, requests = gateway.owner(gateway.group()), []
        await owner.ask(f"/mode {mode}", f"in {mode} mode")
        for _ in range(3):
            gateway.member(owner.id).say("hello", mention=True)
            requests.append(await heard.get())
            await gateway.settled()
        prefixes = {json.dumps([each.body["system"], each.body["tools"]]) for each in requests}
        yield Row(f"First request to the model, `{mode}`", requests[0].size, "bytes", most)
        yield Row(f"Changes of its prefix in three turns, `{mode}`", len(prefixes) - 1, "", 0)

    stops, approvals = [], []
    for _ in range(11):
        owner = gateway.owner()
        await owner.ask(script(shell_with_approval("true"), hold("for ever")), "Allow")
        for number in range(_QUEUED):
            owner.say(f"waiting {number}")
        await gateway.telegram.all_confirmed()
        while not heard.empty():
            heard.get_nowait()
        owner.say("/reject")
        approvals.append(await timed(heard.get()))
        await asyncio.sleep(0.1)  # for the request to reach its hold
        owner.say("/stop")
        stops.append(await timed(gateway.model.hung_up.get()))
        await gateway.settled()
    yield Row(
        f"An approval's answer to the next model request, {_QUEUED} queued", median(approvals), "ms", 20
    )
    yield Row(f"/stop to the model's request being dropped, {_QUEUED} queued", median(stops), "ms", 20)
