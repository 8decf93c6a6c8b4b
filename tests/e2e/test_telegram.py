"""Telegram's own ways: topics, limits, errors and migration."""

import asyncio
import time

import aiohttp
import pytest
from aiohttp import web

from dsh_switchboard.testing import script
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.steps import hold, shell_with_approval
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER, stage
from tests.support.telegram import TOKEN, ApiError, Telegram


@pytest.fixture
async def telegram(shared):
    yield shared.telegram
    shared.telegram.before = shared.telegram.after = None


async def test_t1_each_topic_is_a_conversation_and_all_goes_to_it(shared):
    group = shared.group()
    general = shared.owner(group)
    topic = shared.telegram.chat(general.user["id"], group, 55)
    await general.ask("/mode agent", "agent")
    await general.ask("said in general")
    await topic.ask(script(shell_with_approval("echo in-topic")), "Allow bash?")
    await topic.ask("yes", "result: in-topic")
    await shared.settled()
    assert not any("in-topic" in text for text in general.texts)
    assert shared.requests("in-topic")[0].session_id != shared.requests("said in general")[0].session_id


async def test_a_reply_chain_is_not_a_topic_and_a_topics_opening_is_not_a_quote(shared):
    member = shared.member(shared.group())
    asked = member.say("in a chain", mention=True, message_thread_id=99)
    assert (await member.expect("echo: in a chain")).reply_to == asked["message_id"]
    shared.member(shared.group(), 7).say("just talking in a topic")
    member.say("/status@other_bot")
    await member.ask("/id@Switch_Bot", "Your id")
    await shared.settled()
    assert not shared.requests("just talking") and len(member.messages) == 2


async def test_an_answer_for_a_deleted_topic_does_not_go_to_the_whole_group(shared):
    group, owner = shared.group(), shared.telegram.chat(FIRST_OWNER)
    member = shared.member(group, 8)
    shared.telegram.topics[group].clear()
    member.say("for the topic only", mention=True)
    await owner.expect("thread not found")
    assert not [message for message in shared.telegram.sent if message.chat_id == group]


async def test_t2_a_long_answer_is_split_with_its_markup_and_code_whole(shared):
    code = "\n".join(f"line_{n} = a < b && c" for n in range(150))
    text = (
        f"**{'😀 bold ' * 700}end**\n\n{'Filler. ' * 300}\n\n```python\n{code}\n```\n\nThe last List<String>."
    )
    owner = shared.owner()
    await owner.ask(script({"text": text}), "The last List<String>.")
    parts = [message for message in owner.messages if not message.silent]
    assert "".join("".join(part.styled("bold")) for part in parts).replace(" ", "") == "😀bold" * 700 + "end"
    assert [block for part in parts for block in part.styled("pre")] == [code]


async def test_t2_only_the_part_whose_markup_is_refused_goes_plain(shared, telegram):
    async def refuse_links(_method, params):
        if any(entity["type"] == "text_link" for entity in params.get("entities", ())):
            raise ApiError(400, "Bad Request: can't parse entities")

    telegram.before, member = refuse_links, shared.member()
    last = await member.ask(
        script({"text": f"**{'a ' * 2000}b**\n\n{'c ' * 100}[docs](https://a.example/b)"}), "docs"
    )
    assert last.text.endswith("docs\nhttps://a.example/b") and not last.entities
    assert member.messages[0].styled("bold")


async def test_t3_a_429_pauses_that_chat_alone_and_the_answer_comes_once(shared, telegram):
    member, other, refused = shared.member(), shared.member(), []

    async def limit_first_edit(method, params):
        if method == "editMessageText" and params["chat_id"] == member.id and not refused:
            refused.append(time.monotonic())
            raise ApiError(429, "Too Many Requests: retry after 4", retry_after=4)

    telegram.before, text = limit_first_edit, " ".join(f"w{n}" for n in range(40))
    member.say(script({"text": text, "delay": 0.1}))
    await until(lambda: refused)
    await other.ask("not paused")
    await shared.settled()
    after = [
        at
        for method, p, at in telegram.calls
        if p.get("chat_id") == member.id and "text" in p and at > refused[0]
    ]
    assert member.texts == [text] and min(after) >= refused[0] + 4


async def test_an_answer_survives_15_seconds_of_502s(shared, telegram):
    owner, healed_at = shared.owner(), time.monotonic() + 15

    async def bad_gateway(_method, _params):
        return (
            web.Response(status=502, text="<html>Bad Gateway</html>")
            if time.monotonic() < healed_at
            else None
        )

    owner.say(script(hold("502")))
    await shared.model_hears('"502"')
    telegram.before = bad_gateway
    shared.model.release("502")
    await until(lambda: owner.messages, timeout=60)
    await shared.settled()
    assert [text for text in owner.texts if "released" in text] == ["↻ released 502"]


async def test_a_send_that_may_have_arrived_is_repeated_with_a_mark(shared, telegram):
    async def lose_first_reply(method, _params):
        if method == "sendMessage":
            telegram.after = None
            return web.Response(status=504)
        return None

    telegram.after, member = lose_first_reply, shared.member()
    member.say(script({"text": "**twice**"}))
    repeat = await member.expect("↻")
    assert member.texts == ["twice", "↻ twice"] and repeat.styled("bold") == ["twice"]


async def test_bad_and_repeated_updates_stop_nothing(shared, telegram):
    member = shared.member()
    for content in ({"message": {}}, {"message": None}, {"message": member.message(text=7)}, {"new_kind": 1}):
        telegram.push(valid=False, **content)
    telegram.push(valid=False, message=member.message(text="half a pair \ud83d and a nul \0"))
    telegram.push(message=member.say("sent twice"))
    await member.expect("echo: sent twice")
    await shared.settled()
    assert member.texts == ["echo: half a pair ? and a nul \ufffd", "echo: sent twice"]


async def test_what_cannot_be_read_is_said_and_code_keeps_its_marks(shared):
    member = shared.member()
    shared.telegram.push(message=member.message(dice={"emoji": "🎲", "value": 1}))
    await member.expect("cannot read that kind")
    member.say("😀 fix a*b", entities=[{"type": "code", "offset": 7, "length": 3}])
    await shared.model_hears("😀 fix `a*b`")


async def test_adding_the_bot_offers_an_owner_buttons_and_a_stranger_nothing(shared):
    elsewhere = shared.stranger(-601)
    elsewhere.add_bot()
    owner, newcomer = shared.owner(-602), shared.stranger(-602)
    owner.add_bot()
    offer = await owner.expect("Admit this group?")
    await newcomer.press(offer, "agent")
    await owner.press(offer, "chat")
    await owner.expect("The group is admitted")
    await newcomer.ask("admitted with the group", mention=True)
    assert elsewhere.texts == []


async def test_command_menus_are_set_in_three_languages(shared):
    menus = await until(lambda: len(shared.telegram.menus) == 4 and shared.telegram.menus)
    firsts = {language: menu[0]["description"] for language, menu in menus.items()}
    assert firsts[None] == firsts["en"] and len(set(firsts.values())) == 3


@pytest.mark.parametrize("announced", [True, False], ids=["by a service message", "by a refused send"])
async def test_a_migrated_group_keeps_its_admission_settings_and_session(lent, announced):
    old, new = -500 - announced, -1009000000500 - announced
    await lent.edit(channels={"tg": {"allow_groups": [old]}}, chats={f"tg:group:{old}": {"trigger": "all"}})
    before = lent.member(old)
    after = lent.telegram.chat(before.user["id"], new)
    before.say(script(hold(migration := f"migration{old}")))
    await lent.model_hears(migration)
    lent.telegram.migrated[old] = new
    if announced:
        lent.telegram.push(message=after.message(migrate_from_chat_id=old))
        await lent.telegram.all_confirmed()
    lent.model.release(migration)
    await after.expect(f"released {migration}")
    await lent.restart()
    await after.ask("in the supergroup")
    assert len({request.session_id for request in lent.model.requests}) == 1


async def test_409s_a_webhook_is_removed_and_a_rival_poller_is_reported(own):
    own.telegram.webhook = "https://hook.example"
    await own.start()
    owner = own.telegram.chat(FIRST_OWNER)
    await owner.ask("after the webhook")
    await own.settled()
    async with aiohttp.ClientSession() as http:
        while "TG_CONFLICT" not in own.output:
            await http.post(
                f"{own.telegram.url}/bot{TOKEN}/getUpdates", json={"allowed_updates": [], "timeout": 1}
            )
    await owner.expect("Another program")
    await owner.ask("after the rival")


async def test_t4_a_poll_that_hangs_is_dropped_and_made_again_with_its_offset(own):
    own.configure(channels={"tg": {"poll_seconds": 1}})
    await own.start()
    owner, offsets = own.owner(), []

    async def hang_once(method, params):
        if method == "getUpdates" and "offset" in params:
            offsets.append(params["offset"])
            if len(offsets) == 1:
                await asyncio.Future()

    own.telegram.before = hang_once
    await owner.ask("before the hang")
    await owner.ask("after the hang")
    assert offsets[0] == offsets[1] and "no answer in time" in own.output


async def test_with_pacing_no_rate_limit_is_hit_and_progress_yields(tmp_path):
    async with stage(tmp_path, telegram=Telegram(rate_limits=True)) as gateway:
        gateway.configure(channels={"tg": {"pacing": True}})
        await gateway.start()
        group = gateway.group()
        topics = [gateway.owner(group, topic) for topic in (2, 3, 4)]
        await topics[0].ask("/mode agent", "agent")
        for chat in topics:
            chat.say(script({"text": "word " * 30 + "end", "delay": 0.1}))
        members = [gateway.member() for _ in range(40)]
        for member in members:
            member.say("all at once")
        await gateway.settled()
        assert all(member.texts[-1] == "echo: all at once" for member in members)
        assert all(chat.texts[-1].endswith("word end") for chat in topics)


async def test_c8_bad_channels_are_dormant_the_rest_starts_and_no_secret_is_logged(own):
    wrong = "777:a-wrong-but-secret-token"
    base = {"type": "telegram", "api_url": own.telegram.url}
    broken = {"wrong": {**base, "token": wrong}, "unset": {**base, "token": "${NO_SUCH_TOKEN}"}}
    own.configure(channels=broken | {"away": {**base, "token": TOKEN, "api_url": "http://127.0.0.1:9"}})
    own.env["SWITCHBOARD_DEBUG"] = "1"
    await own.start()
    await until(
        lambda: all(code in own.output for code in ("BAD_CREDENTIAL", "CHANNEL_NETWORK", "NO_SUCH_TOKEN"))
    )
    status = (await own.owner().ask("/status", "Channel tg: online")).text
    assert "wrong: dormant" in status and "unset: dormant" in status and "away: reconnecting" in status
    seen = status + own.output + (own.home / "logs" / "switchboard.log").read_text()
    assert not any(secret in seen for secret in (wrong, TOKEN, KEY, own.contact["token"]))
