"""Help, languages and the limits on what is taken in."""

from dsh_switchboard.core.intake import LONGEST_MESSAGE, MOST_WAITING
from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import hold


async def test_help_is_grouped_and_shows_what_the_reader_may_use(shared):
    for_owner, for_member = (
        await shared.owner().ask("/help", "/new"),
        await shared.member().ask("/help", "/new"),
    )
    assert for_owner.styled("bold") == [
        "Conversation",
        "Approvals",
        "Projects and sessions",
        "Goal and checklist",
        "The agent",
        "In a group",
        "Spending",
        "Access",
        "Upkeep",
        "About",
    ]
    assert (
        "/allow" in for_owner.text and "/allow" not in for_member.text and "/approve" not in for_member.text
    )


async def test_an_unknown_command_gets_a_hint_but_a_path_is_a_message(shared):
    owner = shared.owner()
    await owner.ask("/frobnicate now", "/help lists them")
    await owner.ask("/etc/hosts looks wrong")
    assert not shared.requests("frobnicate")


async def test_language_is_the_conversations_then_the_persons(shared):
    await shared.member(language_code="zh-hans").ask("/start", "尽管问")
    await shared.member(language_code="fr").ask("/start", "Ask me anything")
    group = shared.group()
    here, beside = shared.owner(group, 5, language_code="zh"), shared.owner(group, 6)
    await here.press(await here.ask("/lang", "请选择"), "Русский")
    await here.expect("на русском")
    await here.ask("/status", "Режим: chat")
    await beside.ask("/status", "Mode: chat")


async def test_status_shows_this_machine_only_in_private(shared):
    private = await shared.owner().ask("/status", "Harness: ready")
    assert str(shared.workspace) in private.text and "Channel tg: online" in private.text
    in_group = shared.owner(shared.group())
    await in_group.ask("/mode agent", "agent")
    assert "Folder" not in (await in_group.ask("/status", "Harness: ready")).text


async def test_past_the_queues_limit_a_message_is_refused_at_once(shared):
    member = shared.member()
    member.say(script(hold("full")))
    for number in range(MOST_WAITING - 1):
        member.say(f"fits {number}")
    await member.ask("/status", "aiting")
    assert not any("already waiting" in text for text in member.texts)
    await member.ask("one too many", "already waiting")
    await member.ask("/stop", "Stopped")
    await member.expect("echo: fits 0")
    await shared.owner().ask(f"/deny {member.id}", "shut out")


async def test_a_message_at_the_length_limit_is_answered_and_a_longer_one_refused(shared):
    fits = await shared.run("chat", stdin=b"x" * LONGEST_MESSAGE)
    assert (fits.returncode, len(fits.stdout)) == (0, LONGEST_MESSAGE + len("echo: \n"))
    too_long = await shared.run("chat", stdin=b"x" * (LONGEST_MESSAGE + 1))
    assert too_long.returncode == 1 and "longer than 200,000" in too_long.stderr
