"""The connection, and what is heard over it."""

import asyncio
import base64
import json

import pytest
from pydantic import ValidationError
from yarl import URL

from dsh_switchboard.channels.wecom import WECOM, channel, wire
from dsh_switchboard.media.download import Downloader
from dsh_switchboard.model.channel import Misconfigured, OutcomeUnknown, RateLimited, Refused, Unreachable
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import File, Part
from dsh_switchboard.net.proxy import Proxy, normalise_proxy
from dsh_switchboard.testing.platform import Place
from dsh_switchboard.testing.waiting import until
from tests.support import proxies
from tests.support.wecom import Host, WeCom, text_item

ANN, TEAM = Place("ann"), Place("ann", "team")
FETCH = Downloader(Proxy(), "127.0.0.1", 1 << 20)


@pytest.fixture
async def wecom():
    async with WeCom().running() as wecom:
        yield wecom
    assert wecom.violations == []


@pytest.fixture
async def host(wecom):
    async with Host(wecom).running() as host:
        yield host


async def test_w3_a_kick_is_reported_and_no_send_reconnects(wecom, host):
    message = await host.hears(ANN, "hi")
    await wecom.kick()
    failure = await host.failure()
    assert isinstance(failure, Misconfigured) and failure.problem.code == "WECOM_KICKED"
    with pytest.raises(Unreachable):
        await host.channel.send(message.address, Part("anyone?"))
    assert wecom.connections == 1


@pytest.mark.parametrize("spell", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("padding", [1, 17, 32])
async def test_w5_an_unpadded_key_in_either_alphabet_opens_a_file(wecom, host, spell, padding):
    key, content = b"\xfb\xff" * 16, b"x" * (64 - padding)
    payload = wecom.attach("file", content, "my report.pdf", key)
    payload["file"]["aeskey"] = spell(key).decode().rstrip("=")
    (attachment,) = (await host.hears(ANN, payload)).attachments
    assert await host.channel.download(attachment, FETCH) == File("my report.pdf", content)


@pytest.mark.parametrize("aeskey", ["", "short", "A" * 43])
async def test_a_file_with_a_wrong_key_is_refused(wecom, host, aeskey):
    payload = wecom.attach("file", b"content", key=b"k" * 32)
    payload["file"]["aeskey"] = aeskey
    (attachment,) = (await host.hears(ANN, payload)).attachments
    with pytest.raises(Refused, match="DOWNLOAD_FAILED"):
        await host.channel.download(attachment, FETCH)


async def test_heartbeats_notice_a_deaf_link(wecom, monkeypatch):
    monkeypatch.setattr(wire, "PING_EVERY", 0.02)
    async with Host(wecom).running() as host:
        await until(lambda: len(wecom.frames) > 3)
        assert not host.listening.done()
        monkeypatch.setattr(wire, "PATIENCE", 0.2)
        wecom.is_deaf = True
        assert (await host.failure()).problem.code == "CHANNEL_DEAF"


async def test_a_missing_receipt_ends_the_link_before_the_next_frame_could_take_it(wecom, host, monkeypatch):
    message = await host.hears(ANN, "hi")
    monkeypatch.setattr(wire, "PATIENCE", 0.1)
    wecom.receipt_delay = 1
    sends = (host.channel.send(message.address, Part(text, reply_to=message.ref)) for text in "ab")
    outcomes = await asyncio.gather(*sends, return_exceptions=True)
    assert list(map(type, outcomes)) == [OutcomeUnknown, Unreachable]


async def test_replies_to_one_message_take_turns_even_if_one_is_cancelled(wecom, host):
    message, wecom.receipt_delay = await host.hears(ANN, "hi"), 0.05
    first, *rest = (
        asyncio.create_task(host.channel.send(message.address, Part(text, reply_to=message.ref)))
        for text in "abc"
    )
    await until(lambda: wecom.shown(ANN))
    first.cancel()
    await asyncio.gather(*rest)
    assert [shown.text for shown in wecom.shown(ANN)] == ["a", "b", "c"]


async def test_a_slow_core_holds_up_no_send_and_gets_all_that_was_read(wecom, host):
    host.may_store.clear()
    for text in "abc":
        await wecom.say(ANN, text)
    await host.channel.send(Address("work", "private", "ann"), Part("meanwhile"))
    await wecom.kick()
    await until(lambda: not wecom.is_connected)
    host.may_store.set()
    await host.failure()
    assert [message.text for message in host.events] == ["a", "b", "c"]


async def test_what_waits_to_be_stored_is_bounded(wecom, monkeypatch, caplog):
    monkeypatch.setattr(channel, "MOST_UNSTORED", 2)
    async with Host(wecom).running() as host:
        host.may_store.clear()
        for text in "abcd":
            await wecom.say(ANN, text)
        await until(lambda: "was lost" in caplog.text)


async def test_bad_frames_are_skipped(wecom, host):
    def callback(**body):
        return json.dumps({"cmd": "aibot_msg_callback", "headers": {"req_id": "r"}, "body": body})

    sender = {"msgid": "m", "from": {"userid": "ann"}}
    for frame in [
        *("not json", "[]", "null", "[" * 5000, '{"cmd": "new"}', '{"headers": {"req_id": []}}'),
        callback(msgid="m", **text_item("from nobody")),
        callback(**sender, msgtype="text", text={"content": 5}),
        callback(**sender, msgtype="mixed", mixed={"msg_item": [None]}),
        callback(**sender, chattype="group", chatid="", **text_item("nowhere")),
    ]:
        await wecom.send_raw(frame)
    await wecom.event(ANN, "auth_change_event")
    await wecom.send_raw(callback(**sender, **text_item("raw BELL \ud83d")).replace("BELL", "\a"))
    assert (await host.next_event()).text == "raw \a ?"


async def test_a_rate_limit_is_a_pause_and_no_reason_to_push(wecom, host):
    message = await host.hears(ANN, "hi")
    wecom.refuse = lambda frame: 846607 if frame["cmd"] == "aibot_respond_msg" else None
    with pytest.raises(RateLimited):
        await host.channel.send(message.address, Part("later", reply_to=message.ref))


@pytest.mark.parametrize("scheme", ["http", "socks"])
async def test_c9_the_socket_goes_through_the_proxy(wecom, scheme):
    async with proxies.Proxy(scheme, {"wecom.test": URL(wecom.url).port}).running() as proxy:
        async with Host(wecom, Proxy(normalise_proxy(proxy.url)), url="ws://wecom.test/").running() as host:
            assert (await host.hears(ANN, "hi")).text == "hi"
        assert proxy.asked_for == ["wecom.test"]


async def test_the_check_subscribes_only_if_the_bot_is_free(wecom):
    right, wrong = (WECOM.settings(**wecom.settings(wrong_secret=wrong)) for wrong in (False, True))
    await WECOM.check(right, Proxy(), True)
    assert (wecom.connections, wecom.frames) == (1, [])
    await WECOM.check(right, Proxy(), False)
    assert wecom.subscriptions == 1
    with pytest.raises(Misconfigured, match="CHANNEL_BAD_CREDENTIAL"):
        await WECOM.check(wrong, Proxy(), False)
    with pytest.raises(Unreachable, match="404"):
        await WECOM.check(right.model_copy(update={"url": f"{wecom.url}/elsewhere"}), Proxy(), True)
    with pytest.raises(ValidationError, match="wss://"):
        WECOM.settings(type="wecom", url=wecom.web_url)


async def test_mixed_video_voice_and_unknown_messages(wecom, host):
    items = [text_item("@Team Bot compare"), wecom.attach("image", b"one"), text_item("with this")]
    mixed = await host.hears(TEAM, {"msgtype": "mixed", "mixed": {"msg_item": items}})
    video = await host.hears(ANN, wecom.attach("video", b"film"))
    found = [(a.kind, await host.channel.download(a, FETCH)) for a in mixed.attachments + video.attachments]
    assert found == [("image", File("", b"one")), ("video", File("", b"film"))]
    assert (mixed.text, mixed.addressed, mixed.has_unreadable) == ("compare\nwith this", True, False)
    voice = await host.hears(ANN, {"msgtype": "voice", "voice": {"content": "/new 你好"}})
    assert (voice.text, voice.attachments[0].transcript) == ("", "/new 你好")
    assert (await host.hears(ANN, {"msgtype": "location", "location": {}})).has_unreadable


async def test_a_quote_brings_its_text_and_files_as_someone_elses(wecom, host):
    quote = {"msgtype": "mixed", "mixed": {"msg_item": [text_item("/new"), wecom.attach("image", b"old")]}}
    message = await host.hears(ANN, text_item("what is this?") | {"quote": quote})
    assert (message.text, message.quote.text, message.quote.author.anonymous) == (
        "what is this?",
        "/new",
        True,
    )
    (picture,) = message.attachments
    assert picture.quoted and (await host.channel.download(picture, FETCH)).content == b"old"


@pytest.mark.parametrize(
    ("name", "written", "read"),
    [
        ("", "@Bot hello there", "hello there"),
        ("", "@Team Bot /mode chat", "/mode chat"),
        ("", "@my little bot /bot-ping", "/bot-ping"),
        ("", "@小鲸 助手\u2005你好", "你好"),
        ("", "@Bot explain /new", "explain /new"),
        ("", "@Bot Read /etc/hosts", "Read /etc/hosts"),
        ("", "@Ann meet @Bot", "@Ann meet @Bot"),
        ("Team Bot", "@Team Bot 2", "2"),
        ("Team Bot", "/help @Team Bot", "/help"),
        ("Team Bot", "@Team Bother /new", "@Team Bother /new"),
        ("小鲸", "@小鲸 解释 /new", "解释 /new"),
    ],
)
async def test_the_mention_is_taken_off_in_groups(wecom, name, written, read):
    async with Host(wecom, bot_name=name).running() as host:
        assert (await host.hears(TEAM, written)).text == read
        assert (await host.hears(ANN, written)).text == written


@pytest.mark.parametrize("odd", ["a/b", "a%2Fb", "%/%25:~ 鲸"])
async def test_any_id_makes_an_address_that_leads_back(wecom, host, odd):
    for place in (Place(odd), Place("ann", odd)):
        address = (await host.hears(place, "hi")).address
        assert Address.parse(address.key) == address
        await host.channel.send(address, Part("pushed"))
        assert [shown.text for shown in wecom.shown(place)] == ["pushed"]


async def test_only_admitted_people_are_welcomed(wecom):
    async with Host(wecom, welcome="欢迎").running() as host:
        for place in (Place("stranger"), ANN):
            await wecom.event(place, "enter_chat")
        await host.hears(ANN, "hi")
    assert (wecom.shown(Place("stranger")), [shown.text for shown in wecom.shown(ANN)]) == ([], ["欢迎"])


async def test_there_is_no_welcome_unless_one_is_set(wecom, host):
    await wecom.event(ANN, "enter_chat")
    await host.hears(ANN, "hi")
    assert wecom.shown(ANN) == []
