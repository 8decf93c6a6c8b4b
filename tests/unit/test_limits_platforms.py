"""The limits of Telegram, Feishu and WeCom, from both sides. The figures are the manual's."""

import asyncio
import itertools
import json
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from unittest.mock import AsyncMock, MagicMock

import pytest

from dsh_switchboard.channels import settings_model
from dsh_switchboard.channels.feishu.api import OpenApi
from dsh_switchboard.channels.feishu.channel import FeishuChannel
from dsh_switchboard.channels.feishu.connection import Connection
from dsh_switchboard.channels.telegram.albums import Albums
from dsh_switchboard.channels.telegram.api import BotApi
from dsh_switchboard.channels.telegram.channel import TelegramChannel
from dsh_switchboard.channels.wecom import media
from dsh_switchboard.channels.wecom.cards import Cards
from dsh_switchboard.channels.wecom.channel import WeComChannel
from dsh_switchboard.channels.wecom.wire import Socket, Wire
from dsh_switchboard.model.channel import OutcomeUnknown
from dsh_switchboard.model.outbound import Button, File, Part
from tests.support.parts import MIB, MINUTE, PRIVATE, message
from tests.support.virtual_time import comes_at, ends_at, for_ever, on_virtual_time

PICTURE = Part("", file_name="a.png", is_image=True)
ASK = Part("Which?", purpose="ask", buttons=((Button("Yes", "/approve AB12"),),))


def telegram(proxy, **settings):
    return TelegramChannel("c", settings_model("telegram")(type="telegram", token="1:a", **settings), proxy)


def feishu():
    settings = settings_model("feishu")(type="feishu", app_id="a", app_secret="s")
    return FeishuChannel("c", settings, MagicMock())


def wecom():
    return WeComChannel("c", settings_model("wecom")(type="wecom", bot_id="b", secret="s"), MagicMock())


@pytest.mark.parametrize(("size", "method"), [(10_000_000, "sendPhoto"), (10_000_001, "sendDocument")])
async def test_a_telegram_picture_over_10_mb_goes_as_a_file(monkeypatch, size, method):
    monkeypatch.setattr(BotApi, "call", call := AsyncMock(return_value={"message_id": 1}))
    await telegram(MagicMock()).send_file(PRIVATE, PICTURE, bytes(size))
    assert [each.args[0] for each in call.call_args_list] == [method]


@pytest.mark.parametrize(
    ("settings", "seconds"), [({}, 25 + 10), ({"poll_seconds": 5}, 5 + 10), ({"poll_seconds": 4}, 4 + 8)]
)
@on_virtual_time
async def test_a_telegram_poll_that_hangs_10_s_longer_is_dropped(settings, seconds):
    @asynccontextmanager
    async def post(url, json, timeout, **_options):
        async with asyncio.timeout(timeout.total):
            if json.get("timeout"):
                await for_ever()
        result = '{"id": 1, "username": "bot"}' if url.endswith("getMe") else "[]"
        yield MagicMock(read=AsyncMock(return_value=f'{{"ok": true, "result": {result}}}'))

    proxy, host = MagicMock(), MagicMock(receive=AsyncMock(), menus={"en": []})
    proxy.client_for.return_value.post = post
    assert isinstance(await ends_at(seconds, telegram(proxy, **settings).listen(host)), OutcomeUnknown)


def test_an_album_is_taken_a_second_after_its_last_part():
    albums, parts = Albums(), [{"update_id": n, "message": {"media_group_id": "a"}} for n in (1, 2)]
    assert albums.ripe(parts[:1], 0) == albums.ripe(parts, 0.5) == albums.ripe(parts, 1.49) == []
    assert albums.ripe(parts, 1.5) == [parts]


@on_virtual_time
async def test_while_an_album_is_held_back_polls_are_between_half_a_second_and_0_6_s_apart(monkeypatch):
    async def call(_api, method, *_request):
        if method != "getUpdates":
            return {"id": 1, "username": "bot"}
        polls.append(time.monotonic())
        return [{"update_id": n, "message": {"media_group_id": "a"}} for n in range(1, len(polls) + 1)]

    polls, host = [], MagicMock(receive=AsyncMock(), menus={"en": []})
    monkeypatch.setattr(BotApi, "call", call)
    await asyncio.wait([asyncio.create_task(telegram(MagicMock()).listen(host))], timeout=1)
    assert 0.5 < polls[2] - polls[1] <= 0.6


@pytest.mark.parametrize(("later", "is_changed"), [(999, True), (1_000, False)])
async def test_feishu_takes_the_buttons_off_its_last_1000_messages(monkeypatch, later, is_changed):
    numbers, methods = itertools.count(), []

    async def call(_api, method, *_request):
        methods.append(method)
        return {"message_id": next(numbers)}

    monkeypatch.setattr(OpenApi, "call", call)
    channel = feishu()
    ref = await channel.send(PRIVATE, ASK)
    for _ in range(later):
        await channel.send(PRIVATE, Part("more"))
    await channel.acknowledge(message(ref=ref, press="p"), "", spent=True)
    assert ("PATCH" in methods) is is_changed


@on_virtual_time
async def test_a_feishu_repeat_is_safe_for_55_minutes():
    channel, tried_at = feishu(), time.time()
    await asyncio.sleep(55 * MINUTE - 0.1)
    assert await channel.find_sent(PRIVATE, Part("once"), tried_at) is None
    await asyncio.sleep(0.2)
    with pytest.raises(OutcomeUnknown):
        await channel.find_sent(PRIVATE, Part("once"), tried_at)


@pytest.mark.parametrize("offered", [{}, {"PingInterval": 120}])
@on_virtual_time
async def test_a_feishu_link_may_be_silent_for_30_s_after_a_ping(offered):
    class Silent:
        send_bytes, __anext__ = AsyncMock(), for_ever

        def __aiter__(self):
            return self

    failure = await ends_at(30, Connection(Silent(), 1, offered).read(MagicMock()))
    assert failure.problem.code == "CHANNEL_DEAF"


@on_virtual_time
async def test_wecom_pings_after_30_s_and_waits_15_s_for_the_receipt():
    socket = Socket(wire := AsyncMock(), MagicMock())
    beating = asyncio.create_task(socket.beat())
    await comes_at(30, lambda: wire.send_json.called, within=0.01)
    await comes_at(15, socket.failure.done)
    assert socket.failure.result().problem.code == "CHANNEL_DEAF"
    beating.cancel()


@pytest.mark.parametrize(("size", "kind"), [(10 * MIB, "image"), (10 * MIB + 1, "file")])
async def test_a_wecom_picture_over_10_mib_goes_as_a_file(monkeypatch, size, kind):
    monkeypatch.setattr(Wire, "call", call := AsyncMock(return_value=defaultdict(str)))
    await wecom().send_file(PRIVATE, PICTURE, bytes(size))
    assert call.call_args.args[1]["msgtype"] == kind


@pytest.mark.parametrize(("size", "name"), [(4, "a.txt.zip"), (5, "a.txt")])
async def test_a_wecom_file_under_5_bytes_is_zipped(size, name):
    wire = MagicMock(call=AsyncMock(return_value=defaultdict(str)))
    await media.upload(wire, "file", File("a.txt", bytes(size)))
    assert wire.call.call_args_list[0].args[1]["filename"] == name


@pytest.mark.parametrize(("seconds", "is_changed"), [(4.9, True), (5.1, False)])
@on_virtual_time
async def test_a_wecom_card_changes_within_5_s_of_a_press(seconds, is_changed):
    cards = Cards(wire := AsyncMock())
    [card] = cards.draw("handle", ASK)
    cards.note_press(message(press=json.dumps(["request", card["template_card"]["task_id"]])))
    await asyncio.sleep(seconds)
    await cards.revise("handle", Part("Approved"))
    assert wire.call.called is is_changed


@on_virtual_time
async def test_2000_wecom_messages_wait_to_be_stored(monkeypatch):
    @asynccontextmanager
    async def subscribed(_wire, hear):
        for number in range(1, 2_002):
            body = {"msgid": str(number), "chattype": "single", "from": {"userid": "ann"}}
            body |= {"aibotid": "b", "msgtype": "text", "text": {"content": str(number)}}
            hear({"cmd": "aibot_msg_callback", "headers": {"req_id": "r"}, "body": body})
        yield MagicMock(failure=asyncio.Future())

    async def receive(events):
        stored.extend(event.text for event in events)

    stored = []
    monkeypatch.setattr(Wire, "subscribed", subscribed)
    await asyncio.wait([asyncio.create_task(wecom().listen(MagicMock(receive=receive)))], timeout=1)
    assert (len(stored), stored[-1]) == (2_000, "2000")
