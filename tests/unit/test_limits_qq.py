"""QQ's limits, from both sides. The figures are the manual's."""

import asyncio
import json
import time
from collections import Counter
from contextlib import asynccontextmanager
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import pytest
from aiohttp import WSMsgType

from dsh_switchboard.channels import settings_model
from dsh_switchboard.channels.onebot import sockets
from dsh_switchboard.channels.onebot.channel import check
from dsh_switchboard.channels.onebot.client import Client, Quirks
from dsh_switchboard.channels.onebot.link import Link
from dsh_switchboard.channels.onebot.lookups import Lookups
from dsh_switchboard.channels.onebot.memory import Memory
from dsh_switchboard.channels.onebot.outflow import Outflow
from dsh_switchboard.channels.onebot.recovery import recover
from dsh_switchboard.model.channel import OutcomeUnknown, Unreachable
from dsh_switchboard.model.outbound import Part
from tests.support.parts import PRIVATE, message
from tests.support.virtual_time import comes_at, ends_at, on_virtual_time


def client_answering(call):
    return Client(SimpleNamespace(call=call, failure=None), "1", "Bot", Quirks())


def running_link(*frames):
    """Its client says these, and then nothing."""
    heard = asyncio.Queue()
    for frame in frames:
        heard.put_nowait(SimpleNamespace(type=WSMsgType.TEXT, data=json.dumps(frame)))
    link = Link(socket := AsyncMock(receive=heard.get))
    return link, socket, asyncio.create_task(link.run())


@pytest.mark.parametrize("admitted", [200, 201])
async def test_history_is_read_in_200_admitted_groups_and_200_admitted_friends(admitted):
    read = Counter()

    async def call(action, _params=None):
        if action.endswith("_list"):
            return [{"user_id": number, "group_id": number} for number in range(900, 1_000 + admitted)]
        read[action] += 1
        return {}

    host = SimpleNamespace(admits=lambda chat: int(chat.id) >= 1_000)
    await recover("c", client_answering(call), host, 0, lambda _found: None)
    assert read == {"get_group_msg_history": 200, "get_friend_msg_history": 200}


@pytest.mark.parametrize("interval", [1, 5])
@on_virtual_time
async def test_three_missed_heartbeats_end_the_link(interval):
    beat = {"post_type": "meta_event", "meta_event_type": "heartbeat", "interval": interval * 1_000}
    link, _, running = running_link(beat)
    await ends_at(3 * interval, running, within=0.3)
    assert link.failure.problem.code == "CHANNEL_DEAF"


@on_virtual_time
async def test_a_status_call_comes_after_30_s_and_has_15_s_to_be_answered():
    link, socket, running = running_link()
    await comes_at(30, lambda: socket.send_frame.called, within=0.01)
    await ends_at(15, running)
    assert b"get_status" in socket.send_frame.call_args.args[0]
    assert link.failure.problem.code == "CHANNEL_DEAF"


@pytest.mark.parametrize(("seconds", "verdict"), [(19.9, Unreachable), (20.1, OutcomeUnknown)])
@on_virtual_time
async def test_a_send_is_looked_for_until_20_s_after_the_attempt(seconds, verdict):
    outflow, tried_at = Outflow(client_answering(AsyncMock(return_value={})), Memory()), time.time()
    await asyncio.sleep(seconds)
    with pytest.raises(verdict):
        await outflow.find_sent(PRIVATE, Part("hello"), tried_at)


@on_virtual_time
async def test_set_up_waits_12_s_for_the_clients_call(monkeypatch):
    @asynccontextmanager
    async def no_port(*_where):
        yield

    monkeypatch.setattr(sockets, "serve", no_port)
    settings = settings_model("onebot")(type="onebot", listen="6199", token="secret-token")
    assert "dials in" in (await ends_at(12, check(settings, MagicMock(), False))).name


async def quote_of(forwards):
    """Each forward is a list of texts, and of the numbers of the forwards in it. The first is opened."""

    def node(said):
        kind, data = ("text", {"text": said}) if isinstance(said, str) else ("forward", {"id": str(said)})
        return {"sender": {"nickname": "Bo"}, "message": [{"type": kind, "data": data}]}

    async def call(_action, params):
        return {"messages": list(map(node, forwards[int(params["id"])]))}

    unresolved = message(unresolved=json.dumps({"forwards": ["0"], "mentions": []}))
    return (await Lookups(client_answering(call), Memory(), PRIVATE).complete(unresolved)).quote.text


@pytest.mark.parametrize(
    ("make", "most", "mark"),
    [
        (
            lambda levels: [["鲸", level + 1][: 1 + (level + 1 < levels)] for level in range(levels)],
            3,
            "not opened",
        ),
        (lambda forwards: [["鲸", *[1] * (forwards - 1)], ["鲸"]], 10, "not opened"),
        (lambda messages: [["鲸"] * messages], 200, "left out"),
    ],
    ids=["levels", "forwards", "messages"],
)
async def test_a_merged_forward_is_opened_so_far_and_the_rest_is_marked(make, most, mark):
    whole, cut = await quote_of(make(most)), await quote_of(make(most + 1))
    assert whole.count("鲸") == cut.count("鲸") == most
    assert mark not in whole and mark in cut
