"""Looking after the gateway from a chat, and posting to one from a script."""

from dsh_switchboard.testing.rig import is_alive
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER


async def test_doctor_and_logs_are_for_an_owner_in_private(shared):
    owner, in_group = shared.owner(), shared.owner(shared.group())
    assert "Channel tg: online" in (await owner.ask("/doctor", "Harness 0.2.1-rc.2")).text
    assert len((await owner.ask("/logs 1", "INFO")).text.splitlines()) == 1
    assert "running on" not in (await owner.ask("/logs ONLINE AS", "@switch_bot")).text
    await owner.ask("/logs no such words", "no such lines")
    for command in ("/doctor", "/logs"):
        await in_group.ask(command, "in private")
        await shared.operator().ask(command, "Only an owner")


async def test_while_silent_only_owners_are_heard(shared):
    group = shared.group()
    owner, member = shared.owner(group), shared.member(group, 2)
    await owner.ask("/silent", "only owners")
    member.say("while silent", mention=True)
    await owner.ask("the owner speaks", mention=True)
    await owner.ask("/active", "everyone")
    await member.ask("heard again", mention=True)
    assert member.texts == ["echo: heard again"]


async def test_a_plugin_is_changed_by_an_owner_after_confirming(shared):
    owner, name = shared.owner(), "@deepseek-ai/dsh-experimental-ralph-bundle"
    await shared.operator().ask(f"/plugin enable {name} confirm", "Only an owner")
    await owner.ask(f"/plugin enable {name}", f"send /plugin enable {name} confirm")
    await owner.ask("/plugins", f"⬜ {name}")
    await owner.ask(f"/plugin enable {name} confirm", "Done.")
    await owner.ask("/plugins", f"✅ {name}")
    await owner.ask(f"/plugin disable {name} confirm", "Done.")
    await owner.ask("/plugin enable no-such-thing confirm", "PLUGIN_FAILED")
    await owner.ask("/plugin disable @deepseek-ai/dsh-base confirm", "Switchboard needs it")
    await owner.ask("still working")


async def test_restart_rereads_the_settings_once_and_refuses_a_broken_file(own):
    await own.start()
    owner, first = own.owner(), own.harness()
    await owner.press(await owner.ask("/app restart", "interrupts"), "Confirm")
    await until(lambda: not is_alive(first))
    await owner.ask("after the Harness")
    own.configure(language="klingon")
    await owner.ask("/restart confirm", "language: it should be")
    own.configure(language="ru")
    await owner.ask("/restart confirm", "Restarting")
    await until(lambda: own.output.count("is online") == 2)
    await owner.ask("/new", "Начинаем заново")
    await owner.ask("after the gateway")
    assert own.output.count("is running on") == 2 and len(own.requests("after the")) == 2


async def test_a_script_posts_through_the_outbox_running_or_not(own):
    owner, report = own.telegram.chat(FIRST_OWNER), own.folder / "报告.txt"
    report.write_text("all green")
    early = await own.run("send", "owner", "Sent **while down**")
    assert early.returncode == 0 and "will be sent when it starts" in early.stderr
    await own.start()
    assert (await owner.expect("Sent while down")).styled("bold") == ["while down"]
    topic = own.member(own.group(), 6)
    sent = await own.run("send", f"tg:group:{topic.id}/6", "-", "--file", str(report), stdin="完成".encode())
    await own.settled()
    assert (sent.returncode, topic.texts[0], topic.messages[1].file.name) == (0, "完成", "报告.txt")
    for arguments, said in [
        (["tg:private:5", "hi"], "not admitted"),
        (["qq:group:5", "hi"], "The channels are: tg"),
        (["12345", "hi"], "channel:private:id"),
        (["owner"], "nothing to send"),
        (["owner", "--file", str(own.home / "config.toml")], "never sent"),
    ]:
        refused = await own.run("send", *arguments)
        assert refused.returncode == 1 and said in refused.stderr


async def test_while_silent_nobody_else_starts_work_by_a_command(shared):
    owner, operator = shared.owner(group := shared.group()), shared.operator(group)
    await owner.ask("/mode agent", "agent")
    await operator.ask("before the silence")
    await owner.ask("/silent", "only owners")
    operator.say("/retry")
    await owner.ask("after it")
    assert len(shared.requests("before the silence")) == 1


async def test_a_message_that_cannot_be_sent_does_not_hold_up_its_chat(shared):
    owner = shared.owner(group := shared.group())
    assert (await shared.run("send", f"tg:group:{group}/general", "hi")).returncode == 0
    await owner.ask("/bot-ping", "")
    await until(lambda: "names no chat or topic" in shared.output)
