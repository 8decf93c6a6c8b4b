"""Connecting, staying connected, and what was missed meanwhile."""

import asyncio
import socket
import time

import aiohttp
import pytest
from pydantic import ValidationError
from yarl import URL

from dsh_switchboard.channels import settings_model
from dsh_switchboard.channels.onebot import ONEBOT, inflow, link, sockets
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.model.channel import ChannelError, Misconfigured, OutcomeUnknown, Unreachable
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.net.proxy import Proxy, normalise_proxy
from dsh_switchboard.testing.platform import Place
from dsh_switchboard.testing.waiting import until
from tests.support import proxies
from tests.support.onebot import BOT, PROFILES, TOKEN, Host, OneBot, connected, reply, text

ANN, IN_GROUP, STRANGER = Place("11"), Place("11", "21"), Place("13")
PRIVATE = Address("qq", "private", "11")

every_profile = pytest.mark.parametrize("profile", PROFILES, ids=lambda profile: profile.app_name)
both_ways = pytest.mark.parametrize("reverse", [False, True], ids=["forward", "reverse"])


def settings(**table):
    return ONEBOT.settings.model_validate({"type": "onebot"} | table)


def stall(qq, action):
    release = asyncio.Event()
    qq.hooks[action] = lambda _params: release.wait()
    return release


async def first_failure(host):
    return (await until(lambda: host.failures, "the link to fail"))[0].problem.code


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"url": "ws://127.0.0.1:3001", "listen": 6199},
        {"url": "http://127.0.0.1:3000"},
        {"url": "ws://127.0.0.1:3001/?access_token=abc"},
        {"listen": "127.0.0.1"},
        {"listen": 70000},
        {"listen": 6199, "owners": ["ann"]},
    ],
)
def test_wrong_settings_are_refused(table):
    with pytest.raises(ValidationError):
        settings(**table)


def test_a_bare_port_is_on_loopback_and_set_up_asks_for_one_direction():
    assert settings(listen=6199).bot == "127.0.0.1:6199"
    assert list(ONEBOT.settings.questions({"url": "ws://127.0.0.1:3001"})) == ["url", "token"]
    assert list(ONEBOT.settings.questions({})) == ["url", "listen", "token"]


def test_the_token_is_optional_but_an_unset_variable_makes_the_channel_dormant(tmp_path):
    home, table = Home(tmp_path), 'type = "onebot"\nurl = "ws://127.0.0.1:3001"\n'
    home.config.write_text(f'[channels.a]\n{table}[channels.b]\n{table}token = "${{UNSET_QQ_TOKEN}}"\n')
    assert list(load_config(home, settings_model).missing) == ["b"]


@every_profile
async def test_the_check_names_the_account_or_says_that_the_token_is_wrong(profile):
    async with OneBot(profile).running() as qq:
        assert (await ONEBOT.check(settings(**qq.settings()), Proxy(), False)).name == f"Whale (QQ {BOT})"
        with pytest.raises(Misconfigured, match="CHANNEL_BAD_CREDENTIAL"):
            await ONEBOT.check(settings(**qq.settings(wrong_secret=True)), Proxy(), False)


async def test_the_check_of_a_listener(monkeypatch):
    async with OneBot(reverse=True).running() as qq:
        assert str(BOT) in (await ONEBOT.check(settings(**qq.settings()), Proxy(), False)).name
        for token, code in (("wrong", "CHANNEL_BAD_CREDENTIAL"), ("", "CHANNEL_NO_CREDENTIAL")):
            with pytest.raises(ChannelError, match=code):
                await ONEBOT.check(settings(listen=qq.port, token=token), Proxy(), False)
    monkeypatch.setattr(sockets, "DIAL_IN_WITHIN", 0.05)
    assert "dials in" in (await ONEBOT.check(settings(**qq.settings()), Proxy(), False)).name
    with socket.create_server(("127.0.0.1", qq.port)), pytest.raises(Unreachable, match="CHANNEL_PORT"):
        await ONEBOT.check(settings(**qq.settings()), Proxy(), False)


async def test_other_callers_do_not_disturb_a_listener():
    async with connected(reverse=True) as (qq, host), aiohttp.ClientSession() as http:
        for token, headers, status in (
            ("", {}, 401),
            ("wrong", {"Authorization": "Bearer wrong"}, 401),
            (TOKEN, {"X-Self-ID": "5"}, 409),
            (TOKEN, {"X-Self-ID": str(BOT), "X-Client-Role": "Event"}, 400),
        ):
            with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
                await http.ws_connect(
                    f"ws://127.0.0.1:{qq.port}/onebot/v11/ws?access_token={token}", headers=headers
                )
            assert refusal.value.status == status
        await host.hears(ANN, text("still here"))
        assert not host.failures


@pytest.mark.parametrize("scheme", ["http", "socks"])
async def test_c9_the_socket_goes_through_the_proxy(scheme):
    async with (
        OneBot().running() as qq,
        proxies.Proxy(scheme, {"qq.test": URL(qq.url).port}).running() as proxy,
    ):
        async with Host(qq).running(Proxy(normalise_proxy(proxy.url)), url="ws://qq.test:3001") as host:
            await host.hears(ANN, text("by proxy"))
        assert proxy.asked_for == ["qq.test"]


@both_ways
async def test_missed_heartbeats_end_the_link_and_it_comes_back(reverse):
    async with connected(reverse=reverse) as (qq, host):
        await qq.heartbeat(20)
        assert await first_failure(host) == "CHANNEL_DEAF"
        await until(lambda: len(host.identities) == 2, "a new link")
        await host.hears(ANN, text("back"))


@pytest.mark.parametrize(("flag", "code"), [("good", "CHANNEL_DEAF"), ("online", "QQ_OFFLINE")])
async def test_a_client_that_reports_trouble_is_not_online_until_that_passes(flag, code):
    async with connected() as (qq, host):
        qq.status[flag] = False
        await qq.heartbeat(30_000)
        await until(lambda: len(host.failures) > 2, "more attempts")
        assert {failure.problem.code for failure in host.failures} == {code} and len(host.identities) == 1
        qq.status[flag] = True
        await until(lambda: len(host.identities) == 2, "a new link")


async def test_napcats_notice_of_being_logged_out_ends_the_link():
    async with connected() as (qq, host):
        await qq.send_frame('{"post_type": "notice", "notice_type": "bot_offline"}')
        assert await first_failure(host) == "QQ_OFFLINE"


async def test_a_client_that_stops_answering_is_deaf(monkeypatch):
    monkeypatch.setattr(link, "PROBE_EVERY", 0.01)
    async with connected() as (qq, host):
        monkeypatch.setattr(link, "ANSWER_WITHIN", 0.1)
        stall(qq, "get_status")
        assert await first_failure(host) == "CHANNEL_DEAF"


async def test_a_send_while_the_account_is_offline_is_not_given_up():
    async with connected() as (qq, host):
        qq.status["online"] = False
        with pytest.raises(Unreachable, match="QQ_OFFLINE"):
            await host.channel.send(PRIVATE, Part("wait for me"))


@both_ways
async def test_a_send_that_the_link_dies_under_is_unknown_and_a_later_one_is_not(reverse):
    async with connected(reverse=reverse) as (qq, host):
        qq.hooks["send_private_msg"] = lambda _params: qq.cut()
        for expected in (OutcomeUnknown, Unreachable):
            with pytest.raises(expected):
                await host.channel.send(PRIVATE, Part("hello"))


async def test_calls_work_while_the_core_is_busy_and_what_piled_up_is_one_batch():
    async with connected() as (qq, host):
        host.open.clear()
        await host.hears(ANN, text("first"))
        for number in range(20):
            await qq.post(ANN, text(str(number)))
        await host.channel.send(PRIVATE, Part("meanwhile"))
        host.open.set()
        await until(lambda: len(host.events) == 21)
        assert [event.text for event in host.batches[1]] == [str(number) for number in range(20)]


async def test_a_slow_look_up_holds_up_its_own_chat_only():
    async with connected() as (qq, host):
        release = stall(qq, "get_msg")
        await qq.post(IN_GROUP, reply(qq.record(IN_GROUP, text("old"), author=BOT)), text("slow"))
        await qq.post(IN_GROUP, text("behind it"))
        await host.hears(ANN, text("elsewhere"))
        release.set()
        await until(lambda: len(host.events) == 3)
        assert host.texts == ["elsewhere", "slow", "behind it"] and host.events[1].addressed


async def test_a_quote_whose_look_up_is_cut_off_still_addresses_the_bot():
    async with connected() as (qq, host):
        release = stall(qq, "get_msg")
        await qq.post(IN_GROUP, reply(qq.record(IN_GROUP, text("old"), author=BOT)), text("why?"))
        await until(lambda: qq.called("get_msg"))
        await qq.cut()
        release.set()
        assert [event.addressed for event in await until(lambda: host.events)] == [True]


async def test_what_overflows_the_queue_comes_from_history(monkeypatch):
    monkeypatch.setattr(link, "MOST_QUEUED", 5)
    async with connected() as (qq, host):
        host.open.clear()
        await host.hears(ANN, text("0"))
        for number in range(1, 20):
            await qq.post(ANN, text(str(number)))
        await until(lambda: not qq.sockets, "the link to be dropped")
        host.open.set()
        await until(lambda: len(host.events) >= 20)
        assert host.texts == [str(number) for number in range(20)]


@every_profile
async def test_what_was_missed_while_down_is_recovered_in_order_from_admitted_chats(profile):
    async with OneBot(profile).running() as qq:
        qq.record(ANN, text("before the first start"), time=int(time.time()) - 60)
        qq.history["private", 12] = []
        async with Host(qq, strangers=["13"]).running() as host:
            await host.hears(ANN, text("heard"))
            assert not qq.called("get_friend_msg_history")
        missed = [str(number) for number in range(120)]
        for words in missed:
            qq.record(IN_GROUP, text(words))
        qq.record(ANN, text("ours"), author=BOT)
        qq.record(ANN, text("missed"))
        qq.record(STRANGER, text("let me in"))
        async with host.running():
            await host.hears(IN_GROUP, text("new"))
        assert [event.text for event in host.events if event.address == PRIVATE] == ["heard", "missed"]
        in_group = {event.id: event.text for event in host.events if event.address.is_group}
        assert list(in_group.values()) == [*missed, "new"]
        assert {params["user_id"] for params in qq.called("get_friend_msg_history")} == {11, 12}
        assert qq.violations == []


async def test_slow_history_does_not_hold_up_new_messages_and_is_not_skipped(monkeypatch):
    monkeypatch.setattr(inflow, "HEAD_START", 0.05)
    async with OneBot().running() as qq:
        host, now = Host(qq), int(time.time())
        host.states.append({"account": str(BOT), "since": now - 3 * 86_400, "heard": {}, "temporary": {}})
        qq.record(IN_GROUP, text("too old"), time=now - 2 * 86_400)
        qq.record(IN_GROUP, text("missed"), time=now - 600)
        release = stall(qq, "get_group_msg_history")
        async with host.running():
            await host.hears(ANN, text("new"))
            await qq.cut()
            await first_failure(host)
            release.set()
            await until(lambda: "missed" in host.texts)
        assert set(host.texts) == {"new", "missed"}


async def test_chatter_is_not_written_down_message_by_message():
    async with connected() as (_, host):
        for number in range(20):
            await host.hears(IN_GROUP, text(str(number)))
        assert len(host.states) == 2
    assert len(host.states[-1]["heard"]) == 20


@pytest.mark.parametrize(("missed", "is_whole"), [(190, True), (201, False)])
async def test_about_200_missed_messages_of_a_chat_are_recovered(missed, is_whole):
    async with OneBot().running() as qq:
        async with Host(qq).running() as host:
            await host.hears(ANN, text("heard"))
        for number in range(missed):
            qq.record(IN_GROUP, text(str(number)))
        async with host.running():
            await until(lambda: str(missed - 1) in host.texts)
        assert str(missed - 190) in host.texts and ("0" in host.texts) == is_whole
