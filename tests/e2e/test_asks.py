"""Approvals, questions and plan review."""

import re
import time

from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import ask, question, shell_with_approval
from dsh_switchboard.testing.waiting import until
from tests.support.telegram import ApiError


def code_of(prompt):
    return re.search(r"/approve (\w{4}) or /reject \1", prompt.text)[1]


async def request_approval(gateway, chat, name):
    marker = gateway.folder / name
    prompt = await chat.ask(script(shell_with_approval(f"echo ran >> {marker}")), "Allow bash?")
    return prompt, marker


async def agent_group(gateway):
    group = gateway.group()
    owner = gateway.owner(group)
    await owner.ask("/mode agent", "agent")
    return group, owner


async def test_a_command_runs_after_approval_and_only_once(shared):
    owner = shared.owner()
    prompt, marker = await request_approval(shared, owner, "approved")
    assert prompt.styled("pre") == [f"echo ran >> {marker}"] and "it needs the whole disk" in prompt.text
    assert not marker.exists()
    code = code_of(prompt)
    await owner.press(prompt, "Approve")
    await owner.expect("result:")
    await owner.ask(f"/approve {code}", "not open here")
    assert marker.read_text() == "ran\n"
    await until(lambda: "Approved by" in prompt.text)
    assert not prompt.buttons


async def test_a_command_does_not_run_after_rejection(shared):
    owner = shared.owner()
    prompt, marker = await request_approval(shared, owner, "rejected")
    await owner.ask(f"/reject {code_of(prompt).lower()}", "the user rejected")
    assert not marker.exists()


async def test_c2_a_plain_yes_passes_the_queue_of_the_turn_that_waits_for_it(shared):
    owner = shared.owner()
    _, marker = await request_approval(shared, owner, "plain")
    await owner.ask("/status", "has been running")
    await owner.ask("通过", "result:")
    assert marker.exists()


async def test_c1_only_the_requester_or_an_owner_decides_and_only_where_it_was_shown(shared):
    group, owner = await agent_group(shared)
    asker, other, member = shared.operator(group), shared.operator(group), shared.member(group)
    prompt, marker = await request_approval(shared, asker, "c1")
    assert "Only the person whose turn" in await other.press(prompt, "Approve")
    assert "Only an operator" in await member.press(prompt, "Approve")
    await other.ask("/stop", "Only the person whose turn")
    await other.ask("/new", "Only the person whose turn")
    await shared.telegram.chat(asker.user["id"]).ask(f"/approve {code_of(prompt)}", "not open here")
    other.say("ok")
    member.say("yes")
    await owner.ask("/status", "Messages waiting: 1")
    assert not marker.exists() and prompt.buttons
    await owner.press(prompt, "Approve")
    await other.expect("echo: ok")
    assert marker.exists()


async def test_a_word_approves_nothing_that_its_sender_had_not_been_shown(shared):
    owner, marker, refused = shared.owner(), shared.folder / "unseen", []

    async def hold_back_the_prompt(method, params):
        if method == "sendMessage" and "Allow" in params["text"] and not refused:
            refused.append(True)
            raise ApiError(429, "Too Many Requests", retry_after=3)

    shared.telegram.before = hold_back_the_prompt
    owner.say(script(shell_with_approval(f"touch {marker}")))
    await until(lambda: refused and shared.query("SELECT id FROM outbox WHERE opens != '' AND NOT tried_at"))
    owner.say("ok")
    owner.say("/approve")
    prompt = await owner.expect("Allow bash?")
    shared.telegram.before = None
    await owner.expect("not open here")
    owner.say("ok", date=int(time.time()) - 300)
    await owner.ask("/status", "has been running")
    assert prompt.buttons and not marker.exists()
    await owner.ask("/reject", "echo: ok")


async def test_stop_withdraws_an_open_approval(shared):
    owner = shared.owner()
    prompt, marker = await request_approval(shared, owner, "withdrawn")
    code = code_of(prompt)
    await owner.ask("/stop", "Stopped")
    await until(lambda: "no longer open" in prompt.text)
    await owner.ask(f"/approve {code}", "not open here")
    assert not marker.exists()


async def test_an_approval_shows_hidden_characters_and_all_of_a_long_command(shared):
    owner = shared.owner()
    command = "echo '```\u202e' " + "x" * 6000 + " && echo tail"
    await owner.ask(script(shell_with_approval(command)), "/approve")
    shown = "".join(block for message in owner.messages for block in message.styled("pre"))
    assert shown.replace(" ", "") == command.replace("\u202e", r"\u202e").replace(" ", "")
    await owner.ask("no", "rejected")


async def test_c3_questions_come_one_at_a_time_and_take_buttons_numbers_or_words(shared):
    member = shared.member()
    questions = [
        question("Colour?", "Red", "Blue"),
        question("Size?", "S", "M"),
        question("Extras?", "Bag", "Box", "Bow", several=True),
        question("Note?"),
    ]
    first = await member.ask(script({"text": "About your order.", **ask(*questions)}), "(1/4) Colour?")
    assert "1. Red\n2. Blue" in first.text and member.texts == ["About your order.", first.text]
    await member.press(first, "Blue")
    await member.expect("Size?")
    await member.ask("1 2", "Choose one option")
    await member.ask("２", "Extras?")
    await member.ask("1, 3", "Note?")
    answer = await member.ask("⟦no⟧ onions", "result:")
    for given in ('["Blue"]', '["M"]', '["Bag","Bow"]', '"custom":"[no] onions"'):
        assert given in answer.text


async def test_several_options_can_be_ticked_with_buttons(shared):
    owner = shared.owner()
    prompt = await owner.ask(script(ask(question("Which?", "A", "B", "C", several=True))), "Which?")
    for label in ("1. A", "2. B", "3. C", "2. B"):
        await owner.press(prompt, label)
    await until(lambda: list(prompt.buttons) == ["✓ 1. A", "2. B", "✓ 3. C", "Done"])
    await owner.press(prompt, "Done")
    await owner.expect('["A","C"]')


async def test_in_a_group_only_the_asker_answers_a_question(shared):
    group = shared.group()
    asker, other = shared.member(group), shared.member(group)
    prompt = await asker.ask(script(ask(question("Tea?", "Green", "Black"))), "Tea?", mention=True)
    other.say("1")
    assert "Only the person" in await other.press(prompt, "Green")
    await asker.ask("2", '["Black"]')


async def test_a_plan_is_shown_revised_and_approved(shared):
    owner = shared.owner()
    await owner.ask("/plan", "Plan mode is on")
    plans = [{"tool": "exit_plan_mode", "input": {"plan": f"# Plan {n}\n\n- a step"}} for n in (1, 2)]
    assert "• a step" in (await owner.ask(script(*plans), "Plan 1")).text
    second = await owner.ask("add tests", "Plan 2")
    assert "their feedback: add tests" in shared.requests("Plan 1")[-1].tool_result
    await owner.press(second, "Approve")
    assert "approved" in (await owner.expect("result:")).text.lower()


async def test_c3_asks_time_out_and_give_up_their_slot_while_they_wait(lent):
    await lent.edit(timeouts={"approval": 2, "question": 2}, max_parallel=1)
    owner, member = lent.owner(), lent.member()
    _, marker = await request_approval(lent, owner, "late")
    await member.ask(script(ask(question("Anyone?", "Yes"))), "Anyone?")
    await owner.expect("the user rejected")
    await member.expect("result: Error: Nobody answered in time")
    assert not marker.exists()
    assert "⌛ Nobody approved in time, so it was rejected." in owner.texts
