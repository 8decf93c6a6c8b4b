"""Streams, pushes, cards and uploads."""

import io
import time
import zipfile
from dataclasses import replace

import pytest

from dsh_switchboard.channels.wecom import streams
from dsh_switchboard.core.compose import compose
from dsh_switchboard.model.channel import Refused, Unreachable
from dsh_switchboard.model.outbound import Button, Outgoing, Part
from dsh_switchboard.testing.platform import Place, Upload
from dsh_switchboard.text.secrets import Secrets
from tests.support.wecom import Host, WeCom

ANN, BOB = Place("ann", "team"), Place("bob", "team")
ANSWER = Part("the answer", purpose="answer")
APPROVAL = Part(
    "**Run** `bash`?\n\n/approve AB12",
    purpose="ask",
    buttons=((Button("Approve", "/approve AB12"), Button("Reject", "/reject AB12")),),
)


class Chat(Host):
    """A group in which Ann has just written to the bot."""

    async def send(self, part):
        return await self.channel.send(self.message.address, replace(part, reply_to=self.message.ref))

    async def edit(self, handle, part):
        return await self.channel.edit(self.message.address, handle, part)

    async def send_file(self, name, content, **more):
        await self.channel.send_file(self.message.address, replace(Part("", file_name=name), **more), content)
        return self.shown[-1].file

    async def press(self, place, label, card=-1):
        await self.wecom.press(place, self.shown[card], label)
        return await self.next_event()

    @property
    def shown(self):
        return self.wecom.shown(ANN)

    @property
    def bubbles(self):
        return [(shown.text.rstrip("\n\u200b"), shown.is_live) for shown in self.shown]


def draft(text):
    return Part(text, purpose="draft", is_live=True)


@pytest.fixture
async def chat():
    async with WeCom().running() as wecom, Chat(wecom).running() as chat:
        chat.message = await chat.hears(ANN, "hi")
        yield chat
    assert wecom.violations == []


async def test_a_stream_finishes_even_with_the_text_that_it_already_shows(chat):
    handle = await chat.send(draft("the"))
    assert await chat.edit(handle, draft("the answer")) is None
    assert chat.bubbles == [("the answer", True)]
    await chat.edit(handle, ANSWER)
    assert chat.bubbles == [("the answer", False)]


async def test_w1_a_stream_rolls_over_before_it_expires(chat, monkeypatch):
    first = await chat.send(draft("one"))
    with monkeypatch.context() as later:
        later.setattr(streams, "LIFETIME", 0)
        second = await chat.edit(first, draft("two"))
    assert chat.bubbles == [("…", False), ("two", True)]
    await chat.edit(second, ANSWER)
    assert chat.bubbles == [("…", False), ("the answer", False)]


@pytest.mark.parametrize("limit", ["LIFETIME", "LONGEST_SILENCE"])
async def test_w1_no_answer_is_trusted_to_a_stream_that_may_drop_it(chat, monkeypatch, limit):
    handle = await chat.send(draft("one"))
    monkeypatch.setattr(streams, limit, 0)
    chat.wecom.stream_lifetime, chat.wecom.drops_silently = 0, True
    with pytest.raises(Refused):
        await chat.edit(handle, ANSWER)


@pytest.mark.parametrize("jump", [-3600, 3600])
async def test_w1_no_answer_is_trusted_to_a_stream_after_the_clock_has_jumped(chat, monkeypatch, jump):
    handle, now = await chat.send(draft("one")), time.time()
    monkeypatch.setattr(time, "time", lambda: now + jump)
    chat.wecom.stream_lifetime, chat.wecom.drops_silently = 0, True
    with pytest.raises(Refused):
        await chat.edit(handle, ANSWER)


@pytest.mark.parametrize(
    ("waits", "rolls_over"), [([54], False), ([55], True), ([50] * 5 + [49], False), ([50] * 6, True)]
)
async def test_a_stream_lasts_five_minutes_and_55_s_of_silence(chat, monkeypatch, waits, rolls_over):
    clock = [1_800_000_000]
    monkeypatch.setattr(time, "time", lambda: sum(clock))
    handle = await chat.send(draft("one"))
    for wait in waits:
        clock.append(wait)
        await chat.edit(handle, draft("more"))
    assert len(chat.bubbles) == 1 + rolls_over


async def test_w1_a_stream_that_expires_early_hands_the_answer_back(chat):
    handle = await chat.send(draft("one"))
    chat.wecom.stream_lifetime = 0
    with pytest.raises(Refused):
        await chat.edit(handle, ANSWER)


async def test_a_stream_opened_without_a_receipt_can_still_be_finished(chat):
    chat.wecom.loses_receipt = lambda frame: frame["body"].get("stream", {}).get("finish") is False
    handle = await chat.send(draft("one"))
    await chat.failure()
    await chat.listen()
    await chat.edit(handle, ANSWER)
    assert chat.bubbles == [("the answer", False)]


async def test_handles_from_before_a_restart_close_their_streams(chat):
    progress, answer = await chat.send(draft("working")), await chat.send(draft("the"))
    async with Host(chat.wecom).running() as restarted:
        await restarted.channel.edit(chat.message.address, progress, Part("restarted", purpose="progress"))
        with pytest.raises(Refused):
            await restarted.channel.edit(chat.message.address, answer, ANSWER)
    assert chat.bubbles == [("restarted", False), ("…", False)]


async def test_a_reply_that_is_too_late_is_pushed_and_a_draft_is_not(chat):
    chat.wecom.replyable.clear()
    with pytest.raises(Refused):
        await chat.send(draft("the"))
    await chat.send(ANSWER)
    assert chat.bubbles == [("the answer", False)]


async def test_w4_long_chinese_text_is_cut_by_bytes_in_streams_and_pushes(chat):
    text = "鲸" * 16_000
    first, *rest = compose(Outgoing(text, "answer"), chat.channel.capabilities, Secrets().mask)
    await chat.edit(await chat.send(replace(first, is_live=True)), first)
    for part in rest:
        await chat.channel.send(chat.message.address, part)
    assert "".join(shown.text for shown in chat.shown) == text and not chat.shown[0].is_live


async def test_think_tags_and_mentions_stay_text_even_in_code(chat):
    (part,) = compose(
        Outgoing("```\n<think>x</think>\n```\n`<@all>`"), chat.channel.capabilities, Secrets().mask
    )
    await chat.send(part)
    assert chat.shown[0].text == "```\n＜think>x＜/think>\n```\n\n`＜@all>`"


async def test_a_refusal_reaches_the_presser_and_leaves_the_card_to_the_entitled(chat):
    await chat.send(APPROVAL)
    await chat.channel.acknowledge(await chat.press(BOB, "Approve"), "Not yours.", spent=False)
    card = chat.wecom.card_of(chat.shown[-1])
    assert (list(card.copies), card.copies["bob"].text) == (["bob"], "Run bash?\nNot yours.")
    assert card.copies["bob"].buttons == card.shown.buttons and card.shown.text == "Run bash?"
    press = await chat.press(ANN, "Reject")
    assert (press.text, press.address, press.ref) == ("/reject AB12", chat.message.address, "")
    await chat.channel.acknowledge(press, "", spent=True)
    assert (card.shown.text, card.shown.buttons) == ("Run bash?\nReject", {})


async def test_a_refusal_on_a_card_from_before_a_restart_is_a_message(chat):
    await chat.send(APPROVAL)
    task_id = chat.wecom.card_of(chat.shown[-1]).task_id
    async with Host(chat.wecom).running() as restarted:
        await chat.wecom.event(BOB, "template_card_event", event_key="/approve AB12", task_id=task_id)
        await restarted.channel.acknowledge(await restarted.next_event(), "It is gone.", spent=False)
    assert chat.shown[-1].text == "It is gone."


@pytest.mark.parametrize("code", [40058, 846607, 846609])
async def test_a_card_that_fails_does_not_fail_its_text(chat, code):
    chat.wecom.refuse = lambda frame: code if "template_card" in frame["body"] else None
    await chat.send(APPROVAL)
    assert chat.bubbles == [(APPROVAL.text, False)]


async def test_many_long_options_fit_on_cards_which_show_ticks_and_then_the_outcome(chat):
    def question(ticked):
        rows = ((Button(f"{'✓ ' * (n == ticked)}{n}. a long option", f"/pick AB12 {n}"),) for n in range(13))
        return Part("鲸" * 40, purpose="ask", buttons=tuple(rows))

    handle = await chat.send(question(None))
    assert [len(shown.buttons) for shown in chat.shown] == [0, 6, 6, 1]
    await chat.channel.acknowledge(await chat.press(ANN, "7. a long…", card=2), "", spent=False)
    await chat.edit(handle, question(7))
    assert "✓ 7. a lo…" in chat.shown[2].buttons and "✓ 7. a long option" in chat.shown[2].text
    await chat.press(ANN, "12. a lon…")
    await chat.edit(handle, Part("Which?\n\n**Answered**", purpose="aside"))
    assert chat.shown[-1].text.endswith("\nAnswered") and not chat.shown[-1].buttons
    with pytest.raises(Refused):
        await chat.edit(handle, ANSWER)


@pytest.mark.parametrize("content", [b"", b"1234"])
async def test_a_file_under_five_bytes_goes_unchanged_in_an_archive(chat, content):
    file = await chat.send_file("tiny.txt", content)
    assert (file.name, zipfile.ZipFile(io.BytesIO(file.content)).read("tiny.txt")) == (
        "tiny.txt.zip",
        content,
    )


@pytest.mark.parametrize("content", [b"RIFF....WEBP", b"\x89PNG" + bytes(2 << 20)], ids=["format", "size"])
async def test_a_refused_image_goes_as_a_file(chat, content):
    assert await chat.send_file("a.img", content, is_image=True) == Upload("file", "a.img", content)


async def test_a_long_name_keeps_its_extension_and_a_repeat_is_marked(chat):
    file = await chat.send_file("鲸" * 100 + ".pdf", b"12345", text="↻ ")
    assert file.name == "鲸" * 66 + ".pdf" and chat.shown[0].text.startswith("↻ 鲸")


async def test_a_broken_upload_is_known_to_have_shown_nothing(chat):
    chat.wecom.loses_receipt = lambda frame: frame["cmd"] == "aibot_upload_media_chunk"
    with pytest.raises(Unreachable):
        await chat.send_file("a.txt", b"12345")
