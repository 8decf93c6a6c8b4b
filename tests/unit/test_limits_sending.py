"""The limits on sending, reconnecting and alerts, from both sides. The figures are the manual's."""

import asyncio
import itertools
import random
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import pytest

from dsh_switchboard.channels.telegram.channel import TelegramChannel
from dsh_switchboard.core.alerts import Alerts
from dsh_switchboard.core.courier import Route, deliver
from dsh_switchboard.core.lane import Lane
from dsh_switchboard.core.links import Connection, Link
from dsh_switchboard.model.channel import ChannelState, Misconfigured, RateLimited, Unreachable
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.rates import Pacer
from dsh_switchboard.model.records import Bubble, Parcel
from tests.support.parts import (
    DAY,
    GROUP,
    HOUR,
    MINUTE,
    PRIVATE,
    config_in,
    said,
    services_with,
)
from tests.support.virtual_time import comes_at, on_virtual_time


@pytest.fixture
def services(tmp_path):
    return services_with(config_in(tmp_path))


def route_to(services, **methods):
    link = Link("c", SimpleNamespace(capabilities=TelegramChannel.capabilities, **methods), paced=True)
    hooks = (AsyncMock(), MagicMock(), MagicMock())
    return Route(link, Pacer(()), services.database, {}, lambda chat: chat, *hooks, lambda _chat: False)


@on_virtual_time
async def test_a_send_is_retried_for_seven_days(services):
    route = route_to(services, send=AsyncMock(side_effect=Unreachable("CHANNEL_NETWORK")))
    parcel = Parcel(PRIVATE, Part("answer"), time.time())
    await asyncio.sleep(7 * DAY - 1)
    with pytest.raises(Unreachable):
        await deliver(route, parcel)
    await asyncio.sleep(2)
    assert await deliver(route, parcel) == []
    route.on_failed.assert_called_once_with(parcel, Problem("CHANNEL_NETWORK"))


@on_virtual_time
async def test_a_rate_limit_pauses_the_chat_for_the_time_stated(services):
    lane = Lane(route_to(services, send=AsyncMock(side_effect=[RateLimited(17), "ref"])), PRIVATE)
    lane.add(Parcel(PRIVATE, Part("answer"), time.time()))
    services.tasks.spawn(lane.run())
    await comes_at(17, lambda: lane.is_empty)


@on_virtual_time
async def test_progress_takes_half_of_a_groups_20_messages_a_minute(services):
    route = route_to(services, send=(send := AsyncMock(return_value="")))
    lane = Lane(route, GROUP)
    for bubble in (Bubble(GROUP, "") for _ in range(11)):
        route.bubbles[bubble.key] = bubble
        lane.preview(bubble, Part("working"))
    services.tasks.spawn(lane.run())
    await asyncio.sleep(30)
    assert send.await_count == 10
    await comes_at(30, lambda: send.await_count == 11)


@pytest.mark.parametrize(
    ("failure", "state", "seconds"),
    [
        (Misconfigured("CHANNEL_BAD_CREDENTIAL"), ChannelState.DORMANT, 5 * MINUTE),
        (Misconfigured("WECOM_KICKED"), ChannelState.DORMANT, 5 * MINUTE),
        (Unreachable("CHANNEL_NETWORK"), ChannelState.RECONNECTING, 10),
    ],
)
@on_virtual_time
async def test_a_channel_that_is_down_tries_again_at_its_pace(monkeypatch, failure, state, seconds):
    async def listen(_host):
        tries.append(time.monotonic())
        raise failure

    monkeypatch.setattr(random, "uniform", max)
    tries, link = [], Link("c", SimpleNamespace(listen=listen), paced=True)
    connection = Connection(link, {}, AsyncMock(), MagicMock(), None, None)
    await asyncio.wait([asyncio.create_task(connection.keep_listening())], timeout=HOUR)
    pauses = [later - earlier for earlier, later in itertools.pairwise(tries)]
    assert link.state is state and max(pauses) == pytest.approx(seconds, abs=0.01)
    assert pauses[0 if state is ChannelState.DORMANT else -1] == pytest.approx(seconds, abs=0.01)


@on_virtual_time
async def test_the_owner_is_told_once_an_hour_of_a_code_in_a_chat(services):
    alerts = Alerts(services.config, services.directory, {}, services.delivery.post, services.tasks)
    for seconds, told in ((0, 1), (HOUR - 0.1, 1), (0.2, 2)):
        await asyncio.sleep(seconds)
        alerts.tell(Problem("NETWORK"), GROUP.key)
        assert len(said(services)) == told
