import signal

from dsh_switchboard.testing.contract import ChannelContract
from dsh_switchboard.testing.model import script
from dsh_switchboard.testing.platform import on_stage
from dsh_switchboard.testing.steps import call, hold
from dsh_switchboard.testing.waiting import until
from tests.support.feishu import Feishu, chat_of, mention
from tests.support.feishu_api import Denied


class TestFeishu(ChannelContract):
    make_platform = Feishu

    async def test_the_stop_button_on_a_streaming_card_stops_the_turn(self, stage):
        owner = stage.owner()
        progress = await owner.ask(script(call("progress_note", note="half way"), hold("button")), "half way")
        assert progress.is_live
        await owner.press("Stop")
        await owner.expect("Stopped")
        await until(lambda: not any(shown.is_live or shown.buttons for shown in owner.shown))

    async def test_f4_an_answer_stays_in_its_thread_when_the_question_is_recalled(self, stage):
        feishu, group = stage.platform, stage.group()
        member, root = stage.member(group), feishu.record(group, "ou_other", "text", {"text": "plans"})
        content = {"text": "@_user_1 " + script(hold("thread"))}
        asked = feishu.record(
            group, member.place.user, "text", content, thread=root.id, mentions=[mention(1)]
        )
        await feishu.deliver(asked)
        await stage.model_hears('"thread"')
        asked.is_recalled = True
        stage.model.release("thread")
        await member.expect("released thread")
        assert {record.thread for record in feishu.sent_to(group)} == {root.id}

    async def test_f1_a_message_delivered_again_after_a_restart_is_answered_once(self, stage):
        member = stage.member()
        await member.ask("only once")
        await stage.settled()
        await stage.restart(signal.SIGKILL)
        await stage.platform.redeliver()
        await member.ask("and the next")
        assert member.texts == ["echo: only once", "echo: and the next"]

    async def test_seed_is_pinned(self, stage):
        owner = stage.owner(stage.group())
        await owner.ask("/seed The plan", "The plan", mention=True)
        await until(lambda: stage.platform.sent_to(owner.place.group)[-1].is_pinned)

    async def test_a_spent_quota_is_reported_and_the_answer_waits(self, stage, monkeypatch):
        async def deny(name):
            if name == "send":
                raise Denied(99991403, "this month's quota is spent", status=429)

        member = stage.member()
        with monkeypatch.context() as patch:
            patch.setattr(stage.platform, "before", deny)
            await member.say("when there is quota")
            await until(lambda: "quota is spent" in stage.output)
        await member.expect("echo: when there is quota")


async def test_each_message_is_a_task_which_a_reply_or_a_thread_on_its_completion_continues(tmp_path):
    async with on_stage(tmp_path, feishu := Feishu()) as stage:
        stage.configure(
            workspaces={"blog": str(tmp_path / "blog")}, channels={"under-test": {"routing": "tasks"}}
        )
        await stage.start()
        owner = stage.owner()
        await owner.ask("mend the blog")
        await stage.settled()
        completion = feishu.sent_to(chat_of(owner.place))[-1]
        await owner.ask("another blog matter")
        for text, thread in (("by a reply", ""), ("in a thread", completion.id)):
            place = {"parent": completion.id, "thread": thread}
            await feishu.deliver(
                feishu.record(completion.chat, owner.place.user, "text", {"text": text}, **place)
            )
            await owner.expect(f"echo: {text}")
        first, other, *continued = (request.session_id for request in stage.model.requests)
        assert continued == [first, first] and other != first
