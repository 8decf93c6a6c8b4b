"""Work that outlives its turn: who can see it, and how it ends."""

import pytest

from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import call, hold, remind, shell
from dsh_switchboard.testing.waiting import until


async def hung_up(gateway, name):
    dropped = gateway.model.hung_up
    await until(lambda: not dropped.empty() and dropped.get_nowait() == name, f"{name} to be dropped")


def commands_of(gateway):
    return [child for child in gateway.harness().children(recursive=True) if child.name() == "sleep"]


@pytest.mark.parametrize(("command", "reply"), [("/stop", "background: 1"), ("/new", "afresh")])
async def test_a_subagent_is_stopped_and_its_end_does_not_start_the_agent_again(shared, command, reply):
    owner, name = shared.owner(), f"child{command}"
    await owner.ask(
        script(call("subagent", description="Help", prompt=script(hold(name)))), "started subagent"
    )
    await until(lambda: any(r.prompt == script(hold(name)) for r in shared.model.requests))
    await owner.ask("/status", "Subagents at work: 1")
    await owner.ask(command, reply)
    await hung_up(shared, name)
    await owner.ask("anything else?")
    assert not any("Background subagent" in text for text in owner.texts)


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("commands", [["/stop"], ["/new", "/mode chat"]])
async def test_a_background_job_ends_on_a_second_stop_or_a_change_of_mode(shared, commands):
    owner = shared.owner()
    await owner.ask(script(shell("sleep 100", run_in_background=True)), "started background job")
    await until(lambda: commands_of(shared))
    for command in commands:
        await owner.ask(command, "")
    await until(lambda: not commands_of(shared))
    await owner.ask("anything else?")
    assert not any("echo: background job" in text or "SUSPENDED" in text for text in owner.texts)


async def test_schedules_of_earlier_sessions_are_listed_and_deleted_only_here(shared):
    owner, elsewhere = shared.owner(), shared.owner()
    await owner.ask(script(remind("some day", 9000)), "result:")
    await owner.ask("/new", "afresh")
    listing = await owner.ask("/schedules", "Reminder")
    await elsewhere.ask(listing.styled("code")[0], "No schedule here")
    await owner.press(listing, "Reminder")
    await owner.expect("Deleted: Reminder")
    await owner.ask("/schedules", "No schedule is waiting")


async def test_a_suspended_schedule_leaves_another_sessions_turn_alone(lent):
    group = lent.group()
    owner, member = lent.owner(group), lent.member(group)
    await owner.ask("/mode agent", "agent")
    await owner.ask(script(remind("left behind", 6)), "result:")
    await owner.ask("/mode chat", "chat")
    await lent.restart()
    member.say(script(hold("bystander")), mention=True)
    await owner.expect("SUSPENDED")
    lent.model.release("bystander")
    await lent.settled()
    assert "released bystander" in member.texts and not any("Stopped" in text for text in member.texts)
