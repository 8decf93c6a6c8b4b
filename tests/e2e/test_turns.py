"""A message in, an answer out: sessions, order, steering, stopping, progress and errors."""

import asyncio

import pytest

from dsh_switchboard.testing import script
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.steps import hold, shell
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER
from tests.support.telegram import TOKEN


async def test_an_owner_is_answered_and_the_session_remembers(shared):
    owner = shared.owner()
    await owner.ask("my name is Ada")
    await owner.ask("what is it?")
    first, second = shared.requests("my name is Ada")[0], shared.requests("what is it?")[0]
    assert first.session_id == second.session_id
    assert "my name is Ada" in str(second.body["messages"])
    assert {"bash", "read", "progress_note"} <= set(second.tools)


async def test_new_opens_another_session_and_stops_the_running_turn(shared):
    owner = shared.owner()
    owner.say(script(hold("before-new")))
    old = await shared.model_hears("before-new")
    await owner.ask("/reset", "Started afresh")
    assert "⏹ Stopped." in owner.texts
    await owner.ask("after new")
    new = shared.requests("after new")[0]
    assert new.session_id != old.session_id
    assert "before-new" not in str(new.body)


async def test_c4_each_answer_goes_to_the_chat_that_asked(shared):
    slow, quick = shared.owner(), shared.member()
    slow.say(script(hold("c4")))
    await shared.model_hears("c4")
    await quick.ask("meanwhile")
    assert (await shared.run("chat", "from the terminal")).stdout == "echo: from the terminal\n"
    shared.model.release("c4")
    await until(lambda: any(m.text == "released c4" for m in slow.messages))
    assert quick.texts == ["echo: meanwhile"]


async def test_c5_in_agent_mode_a_second_message_steers_and_neither_is_dropped(shared):
    owner = shared.owner()
    owner.say(script(hold("c5")))
    await shared.model_hears("c5")
    await owner.ask("and also this", "Added to the running turn")
    shared.model.release("c5")
    assert (await owner.expect("echo: and also this")).text == "released c5\n\necho: and also this"


async def test_c5_in_chat_mode_messages_queue_in_order(shared):
    member = shared.member()
    member.say(script(hold("queue")))
    await shared.model_hears('"queue"')
    for number in range(5):
        member.say(f"queued {number}")
    await shared.telegram.all_confirmed()
    assert not shared.requests("queued 0")
    shared.model.release("queue")
    await shared.settled()
    assert member.texts == ["released queue", *(f"echo: queued {number}" for number in range(5))]


async def test_busy_interrupt_and_the_cap_on_parallel_conversations(lent):
    await lent.edit(busy="interrupt", max_parallel=1)
    first, second = lent.owner(), lent.owner()
    first.say(script(hold("never")))
    await lent.model_hears("never")
    second.say("waits for a slot")
    await second.ask("/status", "Messages waiting: 1")
    assert not lent.requests("waits for a slot")
    await first.ask("this instead")
    assert "⏹ Stopped for your newer message." in first.texts
    await second.expect("echo: waits for a slot")


async def test_stop_ends_the_turn_at_once_and_the_next_message_is_answered(shared):
    owner = shared.owner()
    owner.say(script(hold("stopped")))
    await shared.model_hears('"stopped"')
    await owner.ask("a steer that goes with it", "Added")
    await owner.ask("/stop", "⏹ Stopped.")
    while await asyncio.wait_for(shared.model.hung_up.get(), 10) != "stopped":
        pass
    await owner.ask("still there?")
    assert "a steer that goes with it" not in str(shared.requests("still there?")[0].body)
    await owner.ask("/stop", "Nothing is running")


async def test_progress_is_one_quiet_message_that_ends_with_figures_and_the_answer_is_new(shared):
    owner = shared.owner()
    notes = [{"tool": "progress_note", "input": {"note": f"note {name}"}} for name in ("one", "two", "three")]
    owner.say(script(*notes, hold("progress", "the **whole** answer")))
    bubble = await owner.expect("⏳ Working")
    assert (
        "Step 4" in bubble.text
        and "› note two\n› note three" in bubble.text
        and "note one" not in bubble.text
    )
    assert "the whole answer" in bubble.text
    assert bubble.silent and list(bubble.buttons) == ["⏹ Stop"]
    shared.model.release("progress")
    await until(lambda: "Done" in bubble.text)
    assert bubble.text.endswith("1,628 tokens · 75% cached") and not bubble.buttons
    answer = owner.messages[-1]
    assert owner.messages == [bubble, answer]
    assert (answer.versions, answer.silent, answer.styled("bold")) == (["the whole answer"], False, ["whole"])


async def test_the_stop_button_stops_its_own_turn_only(shared):
    owner = shared.owner()
    owner.say(script(hold("button")))
    bubble = await owner.expect("Step 1")
    old_button = bubble.buttons["⏹ Stop"]
    await owner.press(bubble, "Stop")
    await until(lambda: bubble.text.startswith("⏹ Stopped ·"))
    owner.say(script(hold("next-turn")))
    await shared.model_hears("next-turn")
    assert await owner.press_data(bubble, old_button) == "Nothing is running."
    shared.model.release("next-turn")
    await until(lambda: "released next-turn" in owner.texts)


async def test_in_chat_mode_the_streamed_message_becomes_the_answer(shared):
    member = shared.member()
    member.say(
        script({**hold("stream", "first words"), "tool": "web_fetch", "input": {}}, {"text": "last words"})
    )
    streamed = await member.expect("first words")
    shared.model.release("stream")
    await shared.settled()
    assert member.messages == [streamed] and (streamed.text, streamed.silent) == ("last words", False)


async def test_a_quote_reaches_the_agent_and_quoting_the_bot_addresses_it(shared):
    group = shared.group()
    ann, bob = shared.member(group, first_name="Ann"), shared.member(group, first_name="Bob")
    said = ann.say("the meeting is at six")
    answer = await bob.ask("when is it?", mention=True, quoting=said)
    assert shared.requests("when is it?")[0].prompt == (
        '⟦Quoted message, by "Ann"⟧\nthe meeting is at six\n⟦End of quote⟧\n'
        '⟦From "Bob", role: member⟧\nwhen is it?'
    )
    await ann.ask("thanks", quoting=answer)


async def test_c7_unaddressed_chatter_costs_nothing_and_the_prefix_is_stable(shared):
    member = shared.member(shared.group())
    for number in range(3):
        member.say(f"idle chatter {number}")
        await member.ask(f"c7 question {number}", mention=True)
    requests = shared.requests("c7 question")
    assert len(requests) == 3 and "idle chatter" not in str([r.body for r in shared.model.requests])
    for earlier, later in zip(requests, requests[1:], strict=False):  # noqa: RUF007
        assert (earlier.body["system"], earlier.body["tools"]) == (later.body["system"], later.body["tools"])
        assert later.body["messages"][: len(earlier.body["messages"])] == earlier.body["messages"]
    assert requests[0].size <= 4000


@pytest.mark.parametrize(
    ("step", "code", "fix"),
    [
        ({"status": 402, "text": "Insufficient Balance"}, "INSUFFICIENT_QUOTA", "Top it up"),
        ({"status": 401}, "INVALID_CREDENTIAL", "switchboard init"),
        ({"status": 400, "text": "Model Not Exist"}, "UNKNOWN_MODEL", "harness.model"),
        ({"status": 400, "text": "something <b>odd</b>"}, "TURN_FAILED", "something <b>odd</b>"),
        ({"text": " "}, "EMPTY_RESPONSE", "another way"),
        ({"text": "half of it", "stop": "max_tokens"}, "OUTPUT_LIMIT", "/continue"),
    ],
)
async def test_an_error_has_a_code_a_fix_and_a_retry_button(shared, step, code, fix):
    error = await shared.owner().ask(script(step), code)
    assert fix in error.text and "Retry" in error.buttons


async def test_retry_runs_the_message_again_once(shared):
    owner = shared.owner()
    failures = iter([{"status": 402}])
    usual = shared.model.respond
    shared.model.respond = lambda request: next(failures, None) or usual(request)
    error = await owner.ask("try me", "INSUFFICIENT_QUOTA")
    shared.model.respond = usual
    button = error.buttons["Retry"]
    await owner.press(error, "Retry")
    await owner.expect("echo: try me")
    assert "nothing to run again" in await owner.press_data(error, button)
    await until(lambda: not error.buttons)
    await owner.ask("/retry", "echo: try me")


async def test_retry_leaves_out_a_steer_that_the_sender_may_not_repeat(shared):
    group = shared.group()
    owner, operator = shared.owner(group), shared.operator(group)
    await owner.ask("/mode agent", "agent")
    operator.say(script(hold("steered")))
    await shared.model_hears('"steered"')
    await owner.ask("the owner's addition", "Added")
    shared.model.release("steered")
    await shared.settled()
    await operator.ask("/retry", "released steered")
    await shared.settled()
    assert len(shared.requests("the owner's addition")) == 1


async def test_continue_goes_to_the_session_that_was_cut_off(shared):
    owner = shared.owner()
    error = await owner.ask(script({"text": "the first half", "stop": "max_tokens"}), "OUTPUT_LIMIT")
    await owner.ask("/new", "afresh")
    await owner.press(error, "Continue")
    assert "the first half" in str((await shared.model_hears("was cut off")).body)


async def test_an_old_instruction_does_not_slip_in_as_a_steer(shared):
    owner = shared.owner()
    owner.say(script(hold("long")))
    await shared.model_hears('"long"')
    owner.say("from this morning", date=1_000_000)
    await shared.telegram.all_confirmed()
    shared.model.release("long")
    await owner.expect("have not run it")
    assert not shared.requests("from this morning")


async def test_a_chat_group_sees_one_line_of_an_error_and_the_owner_the_rest(shared):
    owner, member = shared.telegram.chat(FIRST_OWNER), shared.member(shared.group())
    error = await member.ask(
        script({"status": 402, "text": "account 77 is empty"}), "could not", mention=True
    )
    assert error.text == "⚠️ I could not answer that (INSUFFICIENT_QUOTA)."
    assert "Top it up" in (await owner.expect("account 77 is empty")).text


@pytest.mark.needs("bwrap")
async def test_a_write_outside_the_workspace_is_refused_and_explained(shared):
    owner = shared.owner()
    await owner.ask(script(shell("echo inside > made && cat made")), "result: inside")
    await owner.ask(script(shell("touch /switchboard-test-must-not-exist")), "SANDBOX_DENY")


async def test_c8_known_secrets_are_masked_in_answers(shared):
    steps = script({"text": f"`{KEY}` and {TOKEN.replace('_', chr(92) + '_')}"})
    answer = await shared.owner().ask(steps, "••••")
    assert set(answer.text) == set("• and")


async def test_a_silent_turn_times_out_but_one_that_keeps_talking_does_not(lent):
    await lent.edit(timeouts={"turn": 3})
    silent, slow = lent.owner(), lent.owner()
    slow.say(script({"text": "word " * 25 + "end", "delay": 0.2}))
    assert list((await silent.ask(script(hold("silence")), "TURN_TIMEOUT")).buttons) == ["Continue", "Retry"]
    await lent.settled()
    assert "word " * 25 + "end" in slow.texts
    await silent.ask("awake again")


async def test_c11_repair_commands_need_no_working_model_and_a_new_model_reaches_the_old_session(lent):
    usual = lent.model.respond
    gone = {"status": 400, "text": "The model `retired` does not exist"}
    lent.model.respond = lambda request: gone if request.body["model"] == "retired" else usual(request)
    await lent.edit(harness={"model": "retired"})
    owner = lent.owner()
    await owner.ask("hello", "UNKNOWN_MODEL")
    await owner.ask("/status", "Model: retired")
    await lent.restart(harness={"model": "deepseek-v4-pro"})
    await owner.ask("/retry", "echo: hello")
    assert len({request.session_id for request in lent.model.requests}) == 1


_CROWDED = """
from dsh_switchboard.harness import client, feed
client.MANY_FOLLOWERS, close = 0, feed.Feed.close
feed.Feed.close = lambda self: print("let go", flush=True) or close(self)
"""


async def test_a_crowded_harness_is_not_followed_between_turns(own):
    own.customise(_CROWDED)
    await own.start()
    member = own.member()
    for times, text in enumerate(("first", "second"), 1):
        await member.ask(text)
        await until(lambda times=times: own.output.count("let go") == times)
    assert member.texts == ["echo: first", "echo: second"]
    assert "echo: first" in str(own.requests("second")[0].body)
