"""Cards, their fallbacks, and where they go."""

import time
from dataclasses import replace

import pytest

from dsh_switchboard.core.compose import compose
from dsh_switchboard.model.channel import OutcomeUnknown, Refused, Unreachable
from dsh_switchboard.model.chat import Person
from dsh_switchboard.model.outbound import Button, Manner, Outgoing, Part
from dsh_switchboard.testing.platform import Shown
from dsh_switchboard.text.secrets import Secrets
from tests.support.feishu_api import Denied
from tests.support.feishu_bench import GROUP, PRIVATE, TEAM, WITH_ANN, on_bench

TABLE = "| a |\n|---|\n| 1 |"
DRAFT = Part("so", purpose="draft", is_live=True)


@pytest.fixture
async def bench():
    async with on_bench() as bench:
        yield bench


async def send_composed(bench, markdown, **fields):
    for part in compose(Outgoing(markdown, **fields), bench.channel.capabilities, Secrets([]).mask):
        await bench.channel.send(PRIVATE, part)
    return bench.feishu.sent_to(WITH_ANN)


async def test_text_that_swells_in_json_still_fits_a_card(bench):
    sent = await send_composed(bench, '"' * 20_000)
    assert {record.kind for record in sent} == {"interactive"}
    assert "".join(record.shown().text for record in sent) == '"' * 20_000


async def test_nobody_is_mentioned_even_from_code(bench):
    (sent,) = await send_composed(bench, '<at id=all></at>\n\n```\n<at user_id="all"></at>\n```')
    assert sent.shown().text.count("＜at") == 2


async def test_f2_tables_are_spread_over_cards(bench):
    sent = await send_composed(bench, "\n\n".join([TABLE] * 7))
    assert [(r.kind, r.shown().text.count(TABLE)) for r in sent] == [("interactive", n) for n in (3, 3, 1)]


async def test_f2_a_refused_card_goes_as_text_which_can_be_edited(bench):
    bench.feishu.most_tables = 0
    ref = await bench.channel.send(PRIVATE, Part(TABLE, key="key"))
    assert (bench.feishu.records[ref].kind, bench.shown(ref).text) == ("text", TABLE)
    await bench.channel.edit(PRIVATE, ref, Part("Approved"))
    assert bench.shown(ref).text == "Approved"


async def test_f2_a_draft_whose_answer_is_refused_does_not_stay(bench):
    bench.feishu.most_tables = 0
    ref = await bench.channel.send(PRIVATE, DRAFT)
    with pytest.raises(Refused):
        await bench.channel.edit(PRIVATE, ref, Part(TABLE))
    assert bench.shown(ref) == Shown("…")


async def test_f3_a_card_goes_on_after_its_streaming_has_closed(bench):
    ref = await bench.channel.send(PRIVATE, DRAFT)
    await bench.channel.edit(PRIVATE, ref, replace(DRAFT, text="so far"))
    assert bench.shown(ref) == Shown("so far", is_live=True)
    bench.feishu.records[ref].card.is_streaming = False
    for part in (replace(DRAFT, text="so far so"), replace(DRAFT, text="so far so good"), Part("Done.")):
        await bench.channel.edit(PRIVATE, ref, part)
        assert bench.shown(ref) == Shown(part.text)
    assert bench.feishu.calls.count("card_stream") == 2


async def test_a_streaming_card_is_finished_after_a_restart(bench):
    progress = replace(DRAFT, buttons=((Button("Stop", "/stop 1"),),))
    ref = await bench.channel.send(PRIVATE, progress)
    await bench.channel.edit(PRIVATE, ref, progress)
    await bench.start()
    await bench.channel.edit(PRIVATE, ref, Part("Restarted"))
    assert bench.shown(ref) == Shown("Restarted")


async def test_without_cardkit_ordinary_cards_are_edited_also_after_a_restart(bench):
    bench.feishu.has_cardkit = False
    ref, _ = [await bench.channel.send(PRIVATE, DRAFT) for _ in range(2)]
    await bench.channel.edit(PRIVATE, ref, replace(DRAFT, text="so far"))
    assert bench.shown(ref) == Shown("so far") and bench.feishu.calls.count("card_create") == 1
    await bench.start()
    await bench.channel.edit(PRIVATE, ref, Part("Restarted"))
    assert bench.shown(ref) == Shown("Restarted")


async def test_with_streaming_off_progress_is_rare_and_costs_one_call(bench):
    await bench.start(streaming=False)
    bench.feishu.calls.clear()
    await bench.channel.edit(PRIVATE, await bench.channel.send(PRIVATE, DRAFT), Part("Done."))
    assert bench.feishu.calls == ["send", "patch"] and bench.channel.capabilities.preview_every == 30


async def test_f4_everything_stays_in_its_thread_or_fails(bench):
    root = bench.write("root", chat=GROUP)
    asked, thread = bench.write("asked", chat=GROUP, thread=root.id), replace(TEAM, topic=root.id)
    asked.is_recalled = True
    await bench.channel.send(thread, Part("answer", reply_to=asked.id))
    await bench.start()
    await bench.channel.send(thread, DRAFT)
    root.is_recalled = True
    await bench.channel.send_file(thread, Part("", file_name="a.txt"), b"a")
    await bench.start()
    with pytest.raises(Refused, match="gone"):
        await bench.channel.send(thread, Part("secret"))
    assert [record.thread for record in bench.feishu.sent_to(GROUP)] == [root.id] * 3


async def test_outside_a_thread_an_answer_outlives_its_question(bench):
    asked = bench.write("asked", chat=GROUP)
    await bench.channel.send(TEAM, Part("one", reply_to=asked.id))
    asked.is_recalled = True
    await bench.channel.send(TEAM, Part("two", reply_to=asked.id))
    assert [(r.parent, r.thread) for r in bench.feishu.sent_to(GROUP)] == [(asked.id, ""), ("", "")]


async def test_a_send_is_repeated_under_its_key_for_an_hour(bench):
    part = Part("once", key="key")
    bench.feishu.lose_next_receipt()
    with pytest.raises(OutcomeUnknown):
        await bench.channel.send(PRIVATE, part)
    assert await bench.channel.find_sent(PRIVATE, part, time.time() - 3000) is None
    assert [await bench.channel.send(PRIVATE, part)] == [r.id for r in bench.feishu.sent_to(WITH_ANN)]
    for age in (3600, -60):  # with the clock set back, its age is unknown
        with pytest.raises(OutcomeUnknown):
            await bench.channel.find_sent(PRIVATE, part, time.time() - age)


async def test_a_refused_picture_goes_as_a_file_and_a_failed_upload_is_no_send(bench):
    failures = [Denied(2200, "internal", status=500), Denied(234039, "too many pixels")]

    async def fail(_name):
        if failures:
            raise failures.pop(0)

    bench.feishu.before, picture = fail, Part("", file_name="long.png", is_image=True)
    with pytest.raises(Unreachable):
        await bench.channel.send_file(PRIVATE, picture, b"PNG")
    file = bench.shown(await bench.channel.send_file(PRIVATE, picture, b"PNG")).file
    assert (file.kind, file.name) == ("file", "long.png")


@pytest.mark.parametrize(("size", "kind"), [(10_000_000, "image"), (10_000_001, "file")])
async def test_a_picture_over_10_mb_goes_as_a_file(bench, size, kind):
    ref = await bench.channel.send_file(PRIVATE, Part("", file_name="a.png", is_image=True), bytes(size))
    assert bench.shown(ref).file.kind == kind


async def test_casual_words_go_as_text_with_one_mention_and_a_table_as_a_card(bench):
    await send_composed(bench, 'hi <at user_id="all"></at>', manner=Manner(True, mentions=Person("ou_bob")))
    words, table = await send_composed(bench, TABLE, manner=Manner(is_casual=True))
    assert (words.kind, table.kind) == ("text", "interactive")
    assert words.shown().text.startswith('<at user_id="ou_bob"></at> hi ＜at')


async def test_it_reacts_and_reads_every_page_of_members(bench):
    bench.feishu.members = [(f"ou_{number}", f"Name {number}") for number in range(201)]
    await bench.channel.react(TEAM, (said := bench.write("ship it", chat=GROUP)).id, "👍")
    assert said.reaction == "THUMBSUP"
    assert await bench.channel.members(TEAM) == [Person(*each) for each in bench.feishu.members]
