"""Models, the agenda, standing instructions and the Harness's own commands."""

import json

import pytest

from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import call, hold, shell
from dsh_switchboard.testing.waiting import until


def choice(request):
    return request.body["model"], request.body.get("output_config", {}).get("effort", "off")


def compactions(gateway, session_id):
    return [
        r
        for r in gateway.model.requests
        if "x-deepseek-harness-compact" in r.headers and r.session_id == session_id
    ]


async def test_model_and_effort_are_this_conversations_alone(shared):
    owner, other, member = shared.owner(), shared.owner(), shared.member()
    await owner.press(await owner.ask("/models", "1. deepseek-flash ✓"), "deepseek-v4-pro")
    await owner.expect("Model: deepseek-v4-pro")
    await owner.ask("/effort ＯＦＦ", "Effort: off")
    await owner.ask("/effort wild", "This model takes: off, low, high, max")
    await owner.ask("/model gpt", "no model gpt")
    await member.ask("/model 2", "Only an operator")
    for chat, text in ((owner, "tuned"), (other, "as usual"), (member, "as a member")):
        await chat.ask(text)
    await owner.ask("/model DEFAULT", "deepseek-flash")
    await owner.ask("/effort default", "high")
    await owner.ask("reverted")
    assert [
        choice(shared.requests(text)[0]) for text in ("tuned", "as usual", "as a member", "reverted")
    ] == [
        ("deepseek-v4-pro", "off"),
        ("deepseek-flash", "high"),
        ("deepseek-flash", "low"),
        ("deepseek-flash", "high"),
    ]


async def test_a_turn_moves_down_the_fallbacks_at_once_and_repeats_no_tool(own):
    usual = own.model.respond
    failures = {"deepseek-flash": {"status": 402}, "retired": {"status": 400, "text": "Model Not Exist"}}
    own.model.respond = lambda r: (r.step and failures.get(r.body["model"])) or usual(r)
    provider = {"api": "openai", "url": f"{own.model.url}/v1", "models": ["spare"]}
    own.configure(harness={"fallback_models": ["retired", "spare"]}, providers={"local": provider})
    await own.start()
    owner, steps = (
        own.owner(),
        script(call("glob", pattern="*"), call("glob", pattern="**"), {"text": "Finished."}),
    )
    await owner.ask(steps, "Finished.")
    tried = [(request.step, request.body["model"]) for request in own.model.requests]
    assert tried == [(0, "deepseek-flash"), (1, "deepseek-flash"), (1, "retired"), (1, "spare"), (2, "spare")]
    assert "run out of credit. Going on with retired instead of deepseek-flash." in str(owner.texts)
    failures["retired"] = {"status": 401}
    await owner.ask(steps, "Finished.")
    failures["spare"] = {"status": 402, "text": "insufficient balance"}
    await owner.ask(steps, "INSUFFICIENT_QUOTA")


@pytest.mark.needs("bwrap")
async def test_settings_in_the_file_choose_a_chats_model_effort_and_preset(own):
    lean, coded, wrong = own.owner(), own.owner(), own.owner()
    chats = {
        lean: {"preset": "minimal", "model": "deepseek-v4-pro"},
        coded: {"preset": "ptc"},
        wrong: {"preset": "no"},
    }
    own.configure(harness={"effort": "max"}, chats={f"tg:private:{chat.id}": s for chat, s in chats.items()})
    await own.start()
    await lean.ask(script(call("progress_note", note="lean")), "result: Shown.")
    await coded.ask("in code mode")
    await wrong.ask("hello", "agent-preset/not-found")
    assert (
        choice(own.requests("lean")[0]) == ("deepseek-v4-pro", "max")
        and "glob" not in own.requests("lean")[0].tools
    )
    assert "run_code" in own.requests("in code mode")[0].tools


async def test_the_agenda_is_before_the_agent_each_turn_and_leaves_the_prefix_alone(shared):
    owner = shared.owner()
    await owner.ask("before any goal")
    await owner.ask("/goal Ship the *site*", "🎯 Ship the *site*")
    for text in ("write", "test", "drop me"):
        await owner.ask(f"/task {text}", text)
    await owner.ask("/task rm 3", "2. ⬜ test")
    await owner.ask("/task done 9", "no item 9")
    await owner.ask(script(call("tick_task", number=1)), "result: Ticked.")
    await owner.ask("with the agenda")
    earlier, later = shared.requests("before any goal")[0].body, shared.requests("with the agenda")[0].body
    assert "Goal: Ship the *site*\n1. [x] write\n2. [ ] test" in later["messages"][-1]["content"][0]["text"]
    assert (earlier["system"], earlier["tools"]) == (later["system"], later["tools"])
    assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
    await owner.press(await owner.ask("/task", "⬜ test"), "2. test")
    await owner.ask("/goal done", "✅ Ship")
    await owner.ask("all done")
    assert "Agenda" not in json.dumps(shared.requests("all done")[0].body["messages"][-1], ensure_ascii=False)
    await shared.member(shared.group()).ask("/goal mine", "Only an owner")


async def test_goal_run_goes_round_until_its_limit_or_until_the_agent_is_done(shared):
    owner, usual = shared.owner(), shared.model.respond
    await owner.ask("/goal run", "no goal yet")
    await owner.ask("/goal Polish the prose", "Polish")
    await owner.ask("/goal run 2", "2 rounds at most")
    await until(lambda: sum(text.startswith("echo:") for text in owner.texts) == 2)
    await owner.ask("after the rounds")
    assert len(shared.requests("Polish the prose")) == 2

    def finish(request):
        goal = json.loads(request.tool_result)["goal"] if request.step == 1 else {"id": "", "revision": 0}
        complete = call("update_goal", action="complete", goal_id=goal["id"], revision=goal["revision"])
        return {0: call("get_goal"), 1: complete}.get(request.step, {"text": "It shines."})

    shared.model.respond = lambda r: finish(r) if "Polish the prose" in r.prompt else {"text": "It shines."}
    await owner.ask("/goal run", "It shines.")
    shared.model.respond = usual
    await shared.settled()
    await owner.ask("/goal", "✅ Polish the prose")


async def test_the_soul_reaches_agent_sessions_only(lent):
    owner = lent.owner()
    await owner.ask("/soul Call me {{Captain}}.\nBe brief.", "Be brief.")
    await owner.ask("one")
    await lent.member().ask("two")
    await lent.operator().ask("/soul mine", "Only an owner")
    await owner.ask("/soul clear", "no standing instructions")
    await lent.owner().ask("three")
    assert ["Call me {{Captain}}.\nBe brief." in r.body["system"] for r in lent.model.requests] == [
        True,
        False,
        False,
    ]
    assert not list(lent.folder.rglob("AGENTS.md"))


@pytest.mark.needs("bwrap")
async def test_permission_is_for_owners_and_other_commands_come_from_the_list(shared):
    owner, operator = shared.owner(), shared.operator()
    await operator.ask("/permission danger-full-access", "Only an owner")
    await operator.ask("/dsh /PERMISSION danger-full-access", "Only an owner")
    await operator.ask("/dsh feedback bad", "not in harness.commands")
    await operator.ask("/dsh goal", "goal")
    await owner.ask("/permission nonsense", "COMMAND_FAILED")
    await owner.ask("/permission read-only", "read-only")
    await owner.ask(script(shell("touch refused")), "SANDBOX_DENY")


async def test_skills_are_listed_shown_and_called(shared):
    (skill := shared.workspace / ".dsh/skills/tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidies up\n---\nSort the imports.")
    owner = shared.owner()
    await owner.press(await owner.ask("/skills", "tidy — Tidies up"), "tidy")
    await owner.expect("Sort the imports.")
    await owner.ask("/skills other", "no skill other")
    await owner.ask("please /tidy now", "echo:")
    assert "Sort the imports." in str(shared.model.requests[-1].body["messages"])


async def test_a_long_conversation_is_compacted_on_request_and_by_itself(lent):
    await lent.edit(harness={"compact_above": 900})  # a scripted request counts 407 tokens
    owner, member = lent.owner(), lent.member()
    for chat in (owner, member):
        for number in range(3):
            await chat.ask(f"{chat.id} {number} " + "words " * 600 + "\nend", "echo: end")
    ours, theirs = (lent.requests(f"{chat.id} 0")[0].session_id for chat in (owner, member))
    await until(lambda: compactions(lent, theirs))
    assert not compactions(lent, ours)
    await owner.ask("/compact", "ompacted")
    await owner.ask("afterwards")
    history = str(lent.requests("afterwards")[0].body["messages"])
    assert "A summary." in history and f"{owner.id} 0 " not in history


async def test_a_small_window_is_compacted_before_it_is_full(own):
    provider = {"api": "openai", "url": f"{own.model.url}/v1", "models": ["small"], "context_window": 8192}
    own.configure(harness={"model": "small"}, providers={"local": provider})
    own.customise("from dsh_switchboard.core import compaction\ncompaction._WINDOW_SHARE = 400 / 8192")
    await own.start()
    await own.member().ask("a scripted request counts 407 tokens")
    await until(lambda: any("<compacted-summary>" in request.prompt for request in own.model.requests))


async def test_a_goals_run_stays_its_starters(shared):
    owner, operator = shared.owner(group := shared.group()), shared.operator(group)
    await owner.ask("/mode agent", "agent")
    await owner.ask("/goal Guard the keep", "Guard")
    usual = shared.model.respond
    shared.model.respond = lambda r: hold("keep") if "Guard the keep" in r.prompt else usual(r)
    await owner.ask("/goal run 3", "3 rounds")
    await shared.model_hears("Guard the keep")
    await operator.ask("/dsh goal", "Guard the keep")
    for command in ("/stop", "/goal clear", "/goal Another", "/goal run", "/dsh goal pause"):
        await operator.ask(command, "Only the person whose turn")
    await owner.ask("/goal Another", "🎯 Another")
    shared.model.release("keep")
    await shared.settled()
    shared.model.respond = usual
    await owner.ask("what now?")
    assert len(shared.requests("Guard the keep")) == 1


async def test_a_near_miss_is_never_taken_for_a_goal_or_an_item(shared):
    owner = shared.owner()
    await owner.ask("/goal Tidy up", "Tidy up")
    await owner.ask("/goal run -1", "Write it like this")
    await owner.ask("/goal DONE.", "✅ Tidy up")
    for item in ("a", "b", "c", "done with 3 things"):
        listing = await owner.ask(f"/task {item}", item)
    await owner.ask("/task rm #１", "1. ⬜ b")
    await owner.press(listing, "2. b")
    await owner.expect("1. ✅ b\n2. ⬜ c")
    await owner.ask("/task done 2, 3", "2. ✅ c\n3. ✅ done with 3 things")


async def test_a_member_cannot_tick_a_groups_checklist_through_the_agent(shared):
    await shared.owner(group := shared.group()).ask("/task sweep", "sweep")
    await shared.member(group).ask(script(call("tick_task", number=1)), "may not change", mention=True)


async def test_a_soul_in_another_encoding_is_named_as_the_cause(shared):
    (soul := shared.home / "soul.md").write_bytes("请简短回答".encode("gbk"))
    for text in ("hello", "/soul"):
        await shared.owner().ask(text, "soul.md")
    soul.unlink()
