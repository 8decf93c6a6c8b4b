"""What people write and press."""

import asyncio
from dataclasses import replace

import pytest
from lark_channel.api.im.v1.model.p2_im_message_recalled_v1 import P2ImMessageRecalledV1Data

from dsh_switchboard.model.chat import Person
from dsh_switchboard.model.inbound import BotAdded, Recalled
from dsh_switchboard.model.outbound import Button, Part
from dsh_switchboard.testing.waiting import until
from tests.support.feishu import mention
from tests.support.feishu_bench import ANN, GROUP, PRIVATE, STRANGER, TEAM, WITH_ANN, on_bench

ASK = Part("May I?", purpose="ask", buttons=((Button("Yes", "/approve abcd"),),))


@pytest.fixture
async def bench():
    async with on_bench() as bench:
        yield bench


@pytest.mark.parametrize(
    ("written", "text", "addressed"),
    [
        ("@_user_1 /stop", "/stop", True),
        ("/stop @_user_1", "/stop", True),
        ("is @_user_1 faster than @_user_10?", "is @Whale faster than @李雷?", True),
        ("@_user_10 /stop", "@李雷 /stop", False),
        ("@_all lunch", "@all lunch", False),
    ],
)
async def test_mentions_become_names(bench, written, text, addressed):
    mentions = [
        m for m in (mention(1), mention(10, "ou_li", "李雷")) if m["key"] in written.replace("?", "").split()
    ]
    message = await bench.hear(written, chat=GROUP, mentions=mentions)
    assert (message.address, message.text, message.addressed) == (TEAM, text, addressed)


@pytest.mark.parametrize("language", ["", "zh_cn"])
async def test_a_post_keeps_its_text_links_code_pictures_and_files(bench, language):
    paragraphs = [
        [{"tag": "at", "user_id": "@_user_2", "user_name": "Li"}, {"tag": "text", "text": " see "}],
        [{"tag": "a", "text": "this", "href": "https://example.test"}, {"tag": "img", "image_key": "img_1"}],
        [{"tag": "code_block", "language": "PYTHON", "text": "x = 1\n"}],
    ]
    post = {"title": "Plan", "content": paragraphs}
    post = ({language: post} if language else post) | {
        "files": [{"file_key": "file_1", "file_name": "a.txt"}]
    }
    bench.feishu.resources |= {("img_1", "image"): b"picture", ("file_1", "file"): b"file"}
    message = await bench.hear(post, kind="post", mentions=[mention(2, "ou_li", "Li")])
    assert message.text == "Plan\n@Li see \nthis (https://example.test)\n```python\nx = 1\n```"
    found = [(await bench.channel.download(each, bench.fetch)).content for each in message.attachments]
    assert found == [b"picture", b"file"]


async def test_audio_is_a_voice_message_and_downloads_after_its_token_is_revoked(bench):
    bench.feishu.resources["file_1", "file"] = b"OggS"
    (voice,) = (await bench.hear({"file_key": "file_1", "duration": 900}, kind="audio")).attachments
    bench.feishu.token = "t-second"
    assert (voice.kind, (await bench.channel.download(voice, bench.fetch)).content) == ("voice", b"OggS")


async def test_a_sticker_is_unreadable(bench):
    assert (await bench.hear({"file_key": "file_1"}, kind="sticker")).has_unreadable


async def test_f5_file_names_are_kept_both_ways(bench):
    name = '周报 "100%25".pdf'
    (file,) = (await bench.hear({"file_key": "file_1", "file_name": name}, kind="file")).attachments
    ref = await bench.channel.send_file(PRIVATE, Part("", file_name=name), b"%PDF")
    assert file.name == bench.shown(ref).file.name == name


async def test_a_quote_is_looked_up_after_the_store_with_its_pictures(bench):
    bench.feishu.resources["img_1", "image"] = b"picture"
    nodes = [{"tag": "at", "user_id": "@_user_1"}, {"tag": "img", "image_key": "img_1"}]
    quoted = bench.write({"content": [nodes]}, kind="post", sender="ou_li", mentions=[mention(1, ANN, "Ann")])
    stored = await bench.hear("what is this?", parent=quoted.id)
    assert "get" not in bench.feishu.calls
    message = await bench.channel.complete(stored)
    (picture,) = message.attachments
    assert (message.quote.author.id, message.quote.text, picture.quoted) == ("ou_li", "@Ann", True)
    assert (await bench.channel.download(picture, bench.fetch)).content == b"picture"
    quoted.is_recalled = True
    assert (await bench.channel.complete(stored)).quote is None


async def test_a_quoted_card_of_another_bot_is_read_without_its_buttons(bench):
    def plain(words):
        return {"tag": "plain_text", "content": words}

    column = {"tag": "column", "elements": [{"tag": "div", "text": {"tag": "lark_md", "content": "97%"}}]}
    elements = [{"tag": "column_set", "columns": [column]}, {"tag": "button", "text": plain("Mute")}]
    alert = bench.write({"elements": elements, "header": {"title": plain("Disk")}}, kind="interactive")
    message = await bench.channel.complete(await bench.hear("why?", parent=alert.id))
    assert message.quote.text == "Disk\n97%"


async def test_a_reply_to_the_bot_addresses_it_also_after_a_restart(bench):
    ref = await bench.channel.send(TEAM, Part("Done."))
    reply = await bench.hear("more", chat=GROUP, parent=ref)
    assert (await bench.channel.complete(reply)).quote.text == "Done."
    await bench.start()
    for message in (reply, await bench.hear("more", chat=GROUP, parent=ref)):
        assert (message.addressed, message.replying_to, message.address) == (True, ref, TEAM)
    assert (await bench.channel.complete(reply)).quote.text == "Done."
    assert not (await bench.hear("not you", chat=GROUP, parent=reply.ref)).addressed


async def test_a_stranger_causes_no_look_up(bench):
    ref = await bench.channel.send(TEAM, ASK)
    await bench.start()
    assert not (await bench.hear("/id", chat=GROUP, sender=STRANGER, parent=ref)).unresolved
    await bench.feishu.press_value(STRANGER, *bench.shown(ref).buttons["Yes"])
    assert "get" not in bench.feishu.calls


async def test_a_thread_is_a_topic_whose_root_is_quoted_once(bench):
    root = bench.write("plans", chat=GROUP)
    root.thread = root.id
    await bench.feishu.deliver(root)
    first, second = [await bench.hear(text, chat=GROUP, thread=root.id) for text in ("one", "two")]
    assert {event.address for event in bench.events} == {replace(TEAM, topic=root.id)}
    assert (await bench.channel.complete(first)).quote.text == "plans"
    assert (await bench.channel.complete(second)).quote is None


async def test_being_added_to_a_group_is_heard(bench):
    added = {"chat_id": GROUP, "operator_id": {"open_id": ANN}, "name": "Team"}
    await bench.feishu.push("im.chat.member.bot.added_v1", added)
    assert bench.events == [BotAdded(TEAM, Person(ANN), "Team")]


@pytest.mark.parametrize(("address", "chat"), [(PRIVATE, WITH_ANN), (TEAM, GROUP)])
@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_press_knows_its_place_after_a_restart_and_gets_its_toast(bench, address, chat, in_thread):
    address = replace(address, topic=bench.write("root", chat=chat).id) if in_thread else address
    ref = await bench.channel.send(address, ASK)
    await bench.start()
    answer = asyncio.create_task(bench.feishu.press_value(ANN, *bench.shown(ref).buttons["Yes"]))
    (press,) = await until(lambda: bench.events)
    await bench.channel.acknowledge(press, "Too late", spent=False)
    assert (press.address, press.ref, press.text, press.sender.id) == (address, ref, "/approve abcd", ANN)
    assert await answer == {"toast": {"type": "info", "content": "Too late"}}


async def test_a_pressed_card_changes_only_after_the_ack(bench):
    ref = await bench.channel.send(PRIVATE, ASK)
    answer = asyncio.create_task(bench.feishu.press_value(ANN, *bench.shown(ref).buttons["Yes"]))
    (press,) = await until(lambda: bench.events)
    verdict = asyncio.create_task(bench.channel.edit(PRIVATE, ref, Part("Approved")))
    await bench.hear("meanwhile", chat=GROUP)
    await bench.channel.acknowledge(press, "", spent=True)
    await verdict
    assert await answer == {} and (bench.shown(ref).text, bench.shown(ref).buttons) == ("Approved", {})


async def test_spent_buttons_are_removed(bench):
    ref = await bench.channel.send(PRIVATE, ASK)
    answer = asyncio.create_task(bench.feishu.press_value(ANN, *bench.shown(ref).buttons["Yes"]))
    await bench.channel.acknowledge(*await until(lambda: bench.events), "", spent=True)
    assert await answer == {} and (bench.shown(ref).text, bench.shown(ref).buttons) == ("May I?", {})


async def test_a_forwarded_card_or_an_altered_value_is_no_press(bench):
    private, in_group, elsewhere = [
        bench.feishu.records[await bench.channel.send(address, ASK)]
        for address in (PRIVATE, TEAM, replace(TEAM, id="oc_elsewhere"))
    ]
    own, groups = (record.shown().buttons["Yes"][1] for record in (private, in_group))
    forwarded = bench.write({}, kind="interactive", chat=GROUP, card=private.card)
    for user, record, value in [
        (ANN, forwarded, own),
        ("ou_li", in_group, own),
        (ANN, elsewhere, groups),
        (ANN, in_group, groups | {"place": f"private:{ANN}"}),
        (ANN, in_group, groups | {"command": "/allow agent"}),
        (ANN, in_group, {}),
    ]:
        await bench.feishu.press_value(user, record.id, value)
    assert bench.events == []


async def test_a_recall_names_the_message_as_it_was_heard(bench):
    message, event = await bench.hear("oops", chat=GROUP), P2ImMessageRecalledV1Data()
    event.message_id, event.chat_id = message.ref, GROUP
    assert (await bench.feishu.push("im.message.recalled_v1", vars(event)))["code"] == 200
    assert bench.events[-1] == Recalled(TEAM, message.id, message.ref)
