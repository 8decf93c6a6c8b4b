"""The long connection, the token and the way to the platform."""

import asyncio
import sys

import pytest
from lark_channel.ws.pb.pbbp2_pb2 import Frame
from yarl import URL

from dsh_switchboard.channels.feishu import FEISHU
from dsh_switchboard.model.channel import Misconfigured, RateLimited, Refused, Unreachable
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.waiting import until
from tests.support import proxies
from tests.support.feishu import TICKET, Feishu
from tests.support.feishu_api import APP_ID, SECRET, Denied
from tests.support.feishu_bench import ANN, GROUP, PRIVATE, WITH_ANN, on_bench

OFFICIAL_CLIENT = """
import sys
from lark_channel import EventDispatcherHandler, LogLevel
from lark_channel.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse
from lark_channel.ws.client import Client

def on_message(data):
    message = data.event.message
    print(data.event.sender.sender_id.open_id, message.chat_type, message.content, flush=True)

def on_press(data):
    press = data.event
    said = f"{press.operator.open_id} {press.action.value['x']} {press.context.open_message_id}"
    return P2CardActionTriggerResponse({"toast": {"type": "info", "content": said}})

builder = EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(on_message)
handler = builder.register_p2_card_action_trigger(on_press).build()
url, app_id, secret = sys.argv[1:]
Client(app_id, secret, LogLevel.CRITICAL, handler, domain=url, trust_env_proxy=False).start()
"""


@pytest.fixture
async def bench():
    async with on_bench() as bench:
        yield bench


async def test_the_official_client_works_against_the_stand_in_and_pings_as_we_do(bench):
    feishu, ref = bench.feishu, await bench.channel.send(PRIVATE, Part("a card"))
    (ours,) = await until(lambda: feishu.pings[:])
    await bench.stop()
    client = await asyncio.create_subprocess_exec(
        sys.executable, "-c", OFFICIAL_CLIENT, feishu.url, APP_ID, SECRET, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert (await feishu.deliver(bench.write("hello"), parts=3))["code"] == 200
        assert await client.stdout.readline() == b'ou_ann p2p {"text": "hello"}\n'
        answer = await feishu.press_value(ANN, ref, {"x": 1}, frame_type="event")
        assert answer == {"toast": {"type": "info", "content": f"{ANN} 1 {ref}"}}
        assert feishu.pings == [ours, ours]
    finally:
        client.kill()
        await client.wait()


async def test_the_ack_comes_after_the_store_and_other_chats_do_not_wait(bench):
    stored = asyncio.Event()

    async def store(message):
        if message.text == "slow":
            await stored.wait()

    bench.on_receive = store
    slow = asyncio.create_task(bench.feishu.deliver(bench.write("slow")))
    await until(lambda: bench.events)
    assert (await bench.feishu.deliver(bench.write("elsewhere", chat=GROUP)))["took"] < 1
    assert 1 < (await bench.feishu.deliver(bench.write("behind it")))["took"] < 3
    assert not slow.done()
    stored.set()
    assert (await slow)["code"] == 200


async def test_a_look_up_keeps_the_order_of_a_chat(bench):
    looked_up = asyncio.Event()
    bench.feishu.before = lambda _name: looked_up.wait()
    reply = bench.write("first", chat=GROUP, parent=bench.write("earlier", chat=GROUP).id)
    both = asyncio.gather(*map(bench.feishu.deliver, [reply, bench.write("second", chat=GROUP)]))
    await until(lambda: "get" in bench.feishu.calls)
    await bench.hear("elsewhere")
    looked_up.set()
    await both
    assert [event.text for event in bench.events] == ["elsewhere", "first", "second"]


async def test_what_could_not_be_stored_or_looked_up_in_time_is_asked_for_again(bench):
    async def fail(_message):
        raise OSError("the disk is full")

    bench.on_receive = fail
    assert (await bench.feishu.deliver(bench.write("lost?")))["code"] == 500
    bench.on_receive, bench.feishu.before = None, lambda _name: asyncio.Event().wait()
    ack = await bench.feishu.deliver(bench.write("to whom?", chat=GROUP, parent=bench.write("earlier").id))
    assert ack["code"] == 500 and ack["took"] < 3


async def test_a_message_being_stored_outlives_its_connection(bench):
    stored, done = asyncio.Event(), []

    async def store(message):
        await stored.wait()
        done.append(message.text)

    bench.on_receive = store
    unacked = asyncio.create_task(bench.feishu.deliver(bench.write("in hand")))
    await until(lambda: bench.events)
    await bench.feishu.cut()
    with pytest.raises(Unreachable):
        await bench.listening
    stored.set()
    assert await until(lambda: done) == ["in hand"]
    unacked.cancel()


async def test_bad_frames_are_skipped_and_parts_are_joined(bench):
    def frame(payload, **headers):
        made = Frame(SeqID=1, LogID=1, service=5, method=1, payload=payload)
        for key, value in headers.items():
            made.headers.add(key=key, value=value)
        return made.SerializeToString()

    (socket,) = bench.feishu.sockets
    await socket.send_str("text")
    for raw in (
        b"\xff\xff\xff",
        frame(b"{"),
        frame(b"", sum="x"),
        frame(b"", sum="2", seq="9", message_id="m"),
    ):
        await socket.send_bytes(raw)
    assert (await bench.feishu.push("im.message.receive_v1", {"message": None}))["code"] == 200
    assert (await bench.feishu.push("im.message.message_read_v1", {}))["code"] == 200
    await bench.feishu.deliver(bench.write("鲸" * 500), parts=4)
    assert [event.text for event in bench.events] == ["鲸" * 500]


async def test_a_link_that_stops_answering_pings_is_given_up(bench):
    bench.feishu.ping_interval = 0.2
    await bench.start()
    await until(lambda: len(bench.feishu.pings) > 4)
    assert not bench.listening.done()
    bench.feishu.is_deaf = True
    with pytest.raises(Unreachable, match="CHANNEL_DEAF"):
        await bench.listening


@pytest.mark.parametrize(("status", "kind"), [("403", Misconfigured), ("514", Unreachable)])
async def test_a_refused_handshake_says_why(bench, status, kind):
    bench.feishu.refusal = {"handshake-status": status, "handshake-msg": "not now"}
    await bench.start()
    with pytest.raises(kind, match="not now"):
        await bench.listening
    assert bench.identity is None


@pytest.mark.parametrize("address", ["ftp://127.0.0.1", "ws://", "ws://127.0.0.1:99999"])
async def test_an_error_does_not_show_the_sockets_address(bench, address):
    bench.feishu.socket_url = address
    await bench.start()
    with pytest.raises(Unreachable) as raised:
        await bench.listening
    assert TICKET not in str(raised.value)


@pytest.mark.parametrize("scheme", ["http", "socks"])
async def test_c9_the_proxy_carries_the_api_and_the_socket(bench, scheme):
    port = URL(bench.feishu.url).port
    async with proxies.Proxy(
        scheme, {"open.feishu.test": port, "socket.feishu.test": port}
    ).running() as proxy:
        bench.feishu.socket_url = "ws://socket.feishu.test"
        address = FEISHU.settings(type="feishu", api_url=bench.feishu.url, proxy=proxy.url).proxy
        await bench.start(Proxy(address), api_url="http://open.feishu.test")
        assert (await bench.hear("through")).text == "through"
        await bench.stop()
    assert set(proxy.asked_for) == {"open.feishu.test", "socket.feishu.test"}


async def test_the_token_is_kept_until_it_is_revoked_or_about_to_expire(bench):
    feishu = bench.feishu
    await bench.channel.send(PRIVATE, Part("one"))
    assert feishu.calls.count("token") == 1
    feishu.token, feishu.token_life = "t-second", 60
    await bench.channel.send_file(PRIVATE, Part("", file_name="a.txt"), b"two")
    feishu.token, feishu.calls[:] = "t-third", []
    await bench.channel.send(PRIVATE, Part("three"))
    assert feishu.calls == ["token", "send"] and len(feishu.sent_to(WITH_ANN)) == 3


@pytest.mark.parametrize(
    ("denied", "kind", "code", "seconds"),
    [
        (Denied(99991400, "", headers={"x-ogw-ratelimit-reset": "7"}), RateLimited, "CHANNEL_RATE_LIMIT", 7),
        (Denied(230020, ""), RateLimited, "CHANNEL_RATE_LIMIT", 1),
        (Denied(99991403, "quota", status=429), Misconfigured, "CHANNEL_PERMISSION", None),
        (Denied(99991672, "scope"), Refused, "CHANNEL_PERMISSION", None),
        (Denied(99991663, "bad token t-first"), Misconfigured, "CHANNEL_BAD_CREDENTIAL", None),
        (Denied(99991665, "bad token"), Misconfigured, "CHANNEL_BAD_CREDENTIAL", None),
        (Denied(230002, "not in the group"), Refused, "SEND_REFUSED", None),
    ],
)
async def test_a_failure_says_what_to_do(bench, denied, kind, code, seconds):
    async def deny(name):
        if name == "send":
            raise denied

    bench.feishu.before = deny
    with pytest.raises(kind, match=code) as raised:
        await bench.channel.send(PRIVATE, Part("hello"))
    assert getattr(raised.value, "seconds", None) == seconds and "t-first" not in str(raised.value)


async def test_the_check_opens_no_long_connection():
    async with Feishu().running() as feishu:
        assert (await FEISHU.check(FEISHU.settings(**feishu.settings()), Proxy(), False)).name == "Whale"
        with pytest.raises(Misconfigured, match="CHANNEL_BAD_CREDENTIAL"):
            await FEISHU.check(FEISHU.settings(**feishu.settings(wrong_secret=True)), Proxy(), False)
    assert feishu.connections == 0
