"""What may use a chat's rate limit."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

from dsh_switchboard.channels.telegram.channel import TelegramChannel
from dsh_switchboard.core import lane
from dsh_switchboard.model.channel import Rate
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.rates import Pacer
from dsh_switchboard.model.records import Bubble, Parcel
from dsh_switchboard.testing.waiting import until

GROUP = Address("tg", "group", "1")


async def test_progress_takes_half_of_a_rate_and_a_bubble_still_closes_at_once(monkeypatch):
    sent = []

    async def show(_route, _key, part):
        sent.append(part.text)

    async def deliver(_route, parcel):
        sent.append(parcel.part.text)
        return []

    monkeypatch.setattr(lane, "show", show)
    monkeypatch.setattr(lane, "deliver", deliver)
    capabilities = replace(TelegramChannel.capabilities, group_rates=(Rate(6, 3600),))
    route = SimpleNamespace(
        link=SimpleNamespace(channel=SimpleNamespace(capabilities=capabilities), paced=True),
        database=SimpleNamespace(backend=SimpleNamespace(is_held=True)),
        overall=Pacer(()),
        bubbles={},
    )
    chat, bubbles = lane.Lane(route, GROUP), [Bubble(GROUP, "") for _ in range(5)]
    for bubble in bubbles:
        chat.preview(bubble, Part("working", purpose="progress"))
    running = asyncio.create_task(chat.run())
    await until(lambda: len(sent) >= 3)
    chat.add(Parcel(GROUP, Part("done", purpose="progress"), 0, closes=bubbles[0].key))
    chat.add(Parcel(GROUP, Part("answer", purpose="answer"), 0))
    await until(lambda: chat.is_empty, "the bubble to close")
    running.cancel()
    assert sent == ["working"] * 3 + ["answer", "done"]
