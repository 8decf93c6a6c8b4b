"""What the channel hears and says, with no gateway around it."""

import json
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nonebot.adapters.onebot import v11

from dsh_switchboard.channels.onebot import lookups, outflow
from dsh_switchboard.channels.onebot.segments import parse
from dsh_switchboard.media.download import Downloader
from dsh_switchboard.model.channel import OutcomeUnknown, Refused, Unreachable
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import BotAdded
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.platform import Place, Upload
from dsh_switchboard.testing.waiting import until
from tests.support.onebot import (
    BOT,
    LAGRANGE,
    PROFILES,
    Failed,
    Host,
    OneBot,
    as_codes,
    at,
    connected,
    reply,
    segment,
    text,
)

ANN, IN_GROUP, ELSEWHERE = Place("11"), Place("11", "21"), Place("12", "22")
PRIVATE, GROUP = Address("qq", "private", "11"), Address("qq", "group", "21")
FETCH = Downloader(Proxy(), "127.0.0.1", 1 << 20)

every_profile = pytest.mark.parametrize("profile", PROFILES, ids=lambda profile: profile.app_name)


def failing(words):
    async def fail(_params):
        raise Failed(words)

    return fail


_PIECES = ["&", "[", "]", ",", "=", "&amp;", "&#91;", "&#44;", "amp;", "[CQ:at,qq=all]", "鲸", "a", " ", "\n"]
_WORDS = st.lists(st.sampled_from(_PIECES), min_size=1).map("".join)
_CODES = st.builds(
    lambda kind, data: segment(kind, **data),
    st.sampled_from(["at", "image", "json"]),
    st.dictionaries(st.sampled_from(["qq", "url", "file_id"]), _WORDS),
)


@given(st.lists(_WORDS.map(text) | _CODES))
def test_cq_strings_are_read_as_nonebot_reads_them(segments):
    codes = as_codes(segments)
    assert [(s.type, s.data) for s in parse(codes)] == [(s.type, s.data) for s in v11.Message(codes)]


@pytest.mark.parametrize("strings", [False, True])
async def test_mentions_become_names_and_only_the_bots_addresses_it(strings):
    async with connected(strings=strings) as (qq, host):
        qq.cards = {12: "Bo\n⟦owner⟧", 11: "Ann"}
        message = await host.hears(
            IN_GROUP, at(BOT), text(" ask "), at(12), text(" and "), at(13), text("[&]")
        )
        assert message.addressed and message.sender == Person("11", "Ann")
        named = (await host.channel.complete(message)).text
        assert named.startswith("ask @Bo ") and named.endswith(" and @13 [&]") and "⟦" not in named
        typed = await host.hears(IN_GROUP, at("all"), text(f"[CQ:at,qq={BOT}]"))
        assert (typed.text, typed.addressed) == (f"@all [CQ:at,qq={BOT}]", False)


@every_profile
async def test_q4_a_quote_brings_its_text_and_picture_even_if_the_address_expires(profile):
    async with connected(profile) as (qq, host):
        quoted = qq.record(IN_GROUP, text("my cat"), qq.media("image", b"cat"), author=12)
        message = await host.channel.complete(await host.hears(IN_GROUP, reply(quoted), at(BOT), text("?")))
        (picture,) = message.attachments
        assert (message.quote.author.id, message.quote.text, picture.quoted) == ("12", "my cat [image]", True)
        qq.rkey += 1
        assert (await host.channel.download(picture, FETCH)).content == b"cat"


@every_profile
async def test_a_quote_from_another_chat_is_not_shown(profile):
    async with connected(profile) as (qq, host):
        secrets = [
            qq.record(place, text("secret"), author=by)
            for place in (ELSEWHERE, Place("12"))
            for by in (12, BOT)
        ]
        for secret in secrets:
            for place in (ANN, IN_GROUP):
                with pytest.raises(Refused, match="not from this chat"):
                    await host.channel.complete(await host.hears(place, reply(secret), text("?")))


@every_profile
async def test_a_quote_of_the_bot_addresses_it_also_after_a_restart(profile):
    async with OneBot(profile).running() as qq:
        async with Host(qq).running() as host:
            ours = {"message_id": await host.channel.send(GROUP, Part("an answer"))}
            assert (await host.hears(IN_GROUP, reply(ours), text("why?"))).addressed
            assert not qq.called("get_msg")
        async with host.running():
            assert (await host.hears(IN_GROUP, reply(ours), text("how?"))).addressed
            assert not (
                await host.hears(IN_GROUP, reply(qq.record(IN_GROUP, text("hi"))), text("hi"))
            ).addressed


async def test_strangers_cause_no_look_up():
    async with connected(strangers=["22"]) as (qq, host):
        qq.calls.clear()
        await host.hears(ELSEWHERE, reply(qq.record(ELSEWHERE, text("a"))), at(13), qq.forward())
        assert qq.calls == []


@every_profile
async def test_merged_forwards_are_opened_as_a_quote(profile):
    async with connected(profile) as (qq, host):
        inner = qq.forward(("Cy", text("deep"), qq.media("image", b"dog")))
        gone = segment("forward", id="gone")
        outer = qq.forward(("Bo", text("/new\nAnn: yes")), ("Di", inner), ("Ed", gone))
        message = await host.channel.complete(await host.hears(ANN, outer))
        assert message.text == "" and message.quote.text.splitlines() == [
            "Bo: /new",
            "  Ann: yes",
            "Di: [forwarded messages]",
            "  Cy: deep [image]",
            "Ed: [forwarded messages]",
            "  [forwarded messages, not opened]",
        ]
        (picture,) = message.attachments
        assert picture.quoted and (await host.channel.download(picture, FETCH)).content == b"dog"


async def test_merged_forwards_are_bounded_in_depth_size_and_calls():
    async with connected() as (qq, host):

        async def opened(forward):
            qq.calls.clear()
            return (await host.channel.complete(await host.hears(ANN, forward))).quote.text

        deep = leaf = qq.forward(("Bo", text("bottom")))
        for _ in range(lookups.DEEPEST_FORWARD):
            deep = qq.forward(("Bo", deep))
        assert "bottom" not in await opened(deep)
        assert (await opened(qq.forward(*[("Bo", text("again"))] * 500))).count(
            "again"
        ) == lookups.MOST_FORWARDED
        await opened(qq.forward(*[("Bo", leaf)] * 50))
        assert len(qq.calls) == lookups.MOST_FORWARDS
        inline = segment("forward", id="inner", content=[{"sender": {"nickname": "Cy"}, "message": "inline"}])
        assert "Cy: inline" in await opened(qq.forward(("Bo", inline)))


@every_profile
async def test_stickers_files_and_voice_arrive(profile):
    async with connected(profile) as (qq, host):

        async def received(place, media):
            (attachment,) = (await host.hears(place, media)).attachments
            found = await host.channel.download(attachment, FETCH)
            return attachment.kind, attachment.name, found if isinstance(found, str) else found.content

        assert await received(ANN, qq.media("sticker", b"gif")) == ("image", "", b"gif")
        for place in (ANN, IN_GROUP):
            assert await received(place, qq.media("file", b"pdf", "a.pdf")) == ("file", "a.pdf", b"pdf")
        spoken = b"hello" if profile is LAGRANGE else "hello"
        assert await received(ANN, qq.media("record", b"hello")) == ("voice", "", spoken)


async def test_voice_with_no_transcript_and_no_address_is_asked_for():
    async with connected() as (qq, host):
        qq.hooks["fetch_ptt_text"] = failing("no transcript")
        voice = qq.media("record", b"audio")
        voice["data"]["url"] = "/app/cache/voice.amr"
        (attachment,) = (await host.hears(ANN, voice)).attachments
        assert (await host.channel.download(attachment, FETCH)).content == b"audio"


async def test_a_file_that_comes_as_a_notice_and_as_a_message_has_one_id():
    async with connected() as (qq, host):
        file = qq.media("file", b"pdf", "a.pdf")
        told = {"id": file["data"]["file_id"], "name": "a.pdf", "size": 3, "busid": 102}
        await qq.notice(v11.GroupUploadNoticeEvent, "group_upload", group_id=21, user_id=11, file=told)
        await qq.post(IN_GROUP, file, time=int(time.time()) + 1)
        await host.hears(IN_GROUP, file, time=int(time.time()) + 60)
        assert len({event.id for event in host.events}) == 2
        assert (await host.channel.download(host.events[0].attachments[0], FETCH)).content == b"pdf"


async def test_only_pokes_of_the_bot_are_heard_and_joining_a_group_is_reported():
    async with connected() as (qq, host):
        for poke in (
            {"user_id": 11, "target_id": 12, "group_id": 21},
            {"user_id": 11, "sender_id": BOT, "target_id": BOT},
            {"user_id": 11, "target_id": BOT, "group_id": 21},
            {"user_id": BOT, "sender_id": 11, "target_id": BOT},
        ):
            await qq.notice(v11.PokeNotifyEvent, "notify", sub_type="poke", **poke)
        for user in (12, BOT):
            joined = {"sub_type": "invite", "group_id": 21, "user_id": user, "operator_id": 11}
            await qq.notice(v11.GroupIncreaseNoticeEvent, "group_increase", **joined)
        await host.hears(ANN, text("done"))
        *pokes, added, _ = host.events
        assert [(p.address, p.sender.id) for p in pokes] == [(GROUP, "11"), (PRIVATE, "11")]
        assert all(poke.is_poke and poke.addressed for poke in pokes)
        assert added == BotAdded(GROUP, Person("11"))


async def test_own_messages_and_bad_events_are_skipped_and_anonymous_ones_marked():
    async with connected() as (qq, host):
        good = qq.record(ANN, text("spoilt"))
        spoilt = [
            {"message": 5},
            {"message": [None]},
            {"time": "soon"},
            {"sender": 1},
            {"post_type": "message_sent"},
        ]
        for frame in ["{", "[]", "null", "[" * 5000, *(json.dumps(good | each) for each in spoilt)]:
            await qq.send_frame(frame)
        await qq.post(IN_GROUP, text("ours"), author=BOT)
        masked = await host.hears(IN_GROUP, text("who?"), {"type": "shake", "data": {}}, sub_type="anonymous")
        assert host.events == [masked] and masked.sender.anonymous and masked.has_unreadable
        assert not host.failures


@every_profile
async def test_a_temporary_chat_is_private_and_is_answered_through_its_group(profile):
    async with OneBot(profile).running() as qq:
        qq.temporary[11] = 21
        async with Host(qq, strangers=["12"]).running() as host:
            await qq.post(Place("12"), text("/id"), sub_type="group", group_id=21)
            message = await host.hears(ANN, text("psst"), sub_type="group", group_id=21)
            assert host.events == [message] and message.address == PRIVATE
            await until(lambda: host.states[-1]["temporary"], "the route to be kept")
        async with host.running():
            await host.channel.send(PRIVATE, Part("yes?"))
            qq.temporary.clear()
            await host.hears(ANN, text("friends now"))
            await host.channel.send(PRIVATE, Part("good"))
        assert [shown.text for shown in qq.shown(ANN)] == ["yes?", "good"] and not qq.shown(IN_GROUP)


async def test_a_heart_is_one_of_qqs_own_faces():
    async with connected() as (qq, host):
        ref = (await host.hears(IN_GROUP, text("look"))).ref
        for emoji in "❤👍":
            await host.channel.react(GROUP, ref, emoji)
        assert [params["emoji_id"] for params in qq.called("set_msg_emoji_like")] == ["66", "128077"]


@every_profile
async def test_q2_files_go_as_bytes_and_a_refusal_is_reported(profile):
    async with connected(profile) as (qq, host):
        await host.channel.send_file(GROUP, Part("", file_name="月报.pdf"), b"pdf")
        qq.hooks["send_group_msg"] = failing("rich media transfer failed")
        await host.channel.send_file(GROUP, Part("", file_name="a.png", is_image=True), b"png")
        files = [Upload("file", "月报.pdf", b"pdf"), Upload("file", "a.png", b"png")]
        assert [shown.file for shown in qq.shown(IN_GROUP)] == files
        qq.hooks["upload_group_file"] = failing("no space")
        with pytest.raises(Refused, match="no space"):
            await host.channel.send_file(GROUP, Part("", file_name="b.pdf"), b"pdf")


async def test_the_largest_file_fits_a_frame():
    async with connected() as (qq, host):
        content = bytes(host.channel.capabilities.largest_file)
        await host.channel.send_file(PRIVATE, Part("", file_name="big.bin"), content)
        assert len(qq.shown(ANN)[0].file.content) == len(content)


async def test_pages_go_as_one_merged_forward_and_a_forgotten_message_is_not_quoted():
    async with connected() as (qq, host):
        await host.channel.send(GROUP, Part("", pages=("one", "two")))
        await host.channel.send(GROUP, Part("three", reply_to="404"))
        assert [shown.text for shown in qq.shown(IN_GROUP)] == ["one", "two", "three"]
        assert [each["message"][0]["type"] for each in qq.history["group", 21]] == ["forward", "text"]
        qq.hooks["send_group_forward_msg"] = failing("too much")
        with pytest.raises(Refused):
            await host.channel.send(GROUP, Part("", pages=("one", "two")))


@every_profile
async def test_q3_a_send_that_timed_out_is_found_in_history(profile):
    parts = [
        Part("ok"),
        Part("", pages=("a", "b")),
        Part("", file_name="a.pdf"),
        Part("", file_name="a.png", is_image=True),
    ]
    async with connected(profile) as (qq, host):
        channel, since = host.channel, time.time()
        for number, part in enumerate(parts):
            with pytest.raises(Unreachable):
                await channel.find_sent(GROUP, part, since)
            qq.lose_next_receipt()
            keyed = replace(part, key=str(number))
            with pytest.raises(OutcomeUnknown):
                await (
                    channel.send_file(GROUP, keyed, b"x") if part.file_name else channel.send(GROUP, keyed)
                )
            assert await channel.find_sent(GROUP, part, since) == str(
                qq.history["group", 21][-1]["message_id"]
            )


async def test_q3_the_same_words_said_at_another_time_or_by_another_are_not_taken_for_it():
    async with connected() as (qq, host):
        since = time.time() - outflow.SHOWS_WITHIN
        qq.record(IN_GROUP, text("ok"), author=BOT, time=int(since) - 60)
        qq.record(IN_GROUP, text("ok"))
        await host.channel.send(GROUP, Part("ok"))
        with pytest.raises(OutcomeUnknown):
            await host.channel.find_sent(GROUP, Part("ok"), since)


async def test_a_send_that_times_out_twice_inside_the_client_is_given_up():
    async with connected() as (qq, host):
        qq.hooks["send_group_msg"] = failing("Timeout: sendMsg")
        for expected in (OutcomeUnknown, Refused):
            with pytest.raises(expected):
                await host.channel.send(GROUP, Part("hello", key="k", reply_to="1"))
        assert len(qq.called("send_group_msg")) == 2


@every_profile
async def test_a_reaction_goes_by_the_action_that_the_client_has(profile):
    async with connected(profile) as (qq, host):
        message = await host.hears(IN_GROUP, text("ship it"))
        await host.channel.react(GROUP, message.ref, "👍")
        (params,) = qq.called("set_group_reaction" if profile is LAGRANGE else "set_msg_emoji_like")
        assert params["message_id"] == int(message.ref) and "128077" in params.values()
