import signal

from dsh_switchboard.testing.contract import ChannelContract
from dsh_switchboard.testing.model import script
from dsh_switchboard.testing.steps import call, hold
from dsh_switchboard.testing.waiting import until
from tests.support.feishu import Feishu, mention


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
