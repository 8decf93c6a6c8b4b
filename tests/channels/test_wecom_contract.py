from dsh_switchboard.testing.contract import ChannelContract
from dsh_switchboard.testing.model import script
from dsh_switchboard.testing.steps import ask, hold, question
from tests.support.wecom import WeCom

SLOW_ANSWER = "word " * 25 + "end"


class TestWeCom(ChannelContract):
    make_platform = WeCom

    async def test_w1_an_answer_whose_stream_has_expired_arrives_once(self, stage, monkeypatch):
        member = stage.member()
        await member.ask(script({"text": SLOW_ANSWER, "delay": 0.1}), "word")
        monkeypatch.setattr(stage.platform, "stream_lifetime", 0)
        await stage.settled()
        assert [shown.text for shown in member.shown if not shown.is_live] == [SLOW_ANSWER]

    async def test_w2_a_reply_refused_as_not_subscribed_is_sent_again_after_subscribing(self, stage):
        member = stage.member()
        await member.say(script(hold("w2")))
        await stage.model_hears('"w2"')
        stage.platform.forget_subscription()
        stage.model.release("w2")
        await stage.settled()
        assert member.texts == ["released w2"]

    async def test_a_last_frame_with_no_receipt_is_never_repeated_unmarked(self, stage):
        member = stage.member()
        stage.platform.lose_next_receipt()
        await member.ask(script({"text": SLOW_ANSWER, "delay": 0.1}), SLOW_ANSWER)
        await stage.settled()
        assert member.texts == [SLOW_ANSWER, f"↻ {SLOW_ANSWER}"]

    async def test_a_pressed_card_loses_its_buttons(self, stage):
        member = stage.member()
        await member.say(script(ask(question("Tea?", "Green", "Black"))))
        await member.press("Black")
        assert not (await member.expect("Tea?\n2. Black")).buttons
