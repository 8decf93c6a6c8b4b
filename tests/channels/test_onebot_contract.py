import json
from functools import partial

from dsh_switchboard.media.pictures import sample_picture
from dsh_switchboard.testing.contract import ChannelContract
from dsh_switchboard.testing.model import script
from tests.support.onebot import BOT, NAPCAT, SNOWLUMA, OneBot, at, reply, text


class TestForward(ChannelContract):
    make_platform = partial(OneBot, NAPCAT)

    async def test_q1_a_code_in_an_answer_stays_text(self, stage):
        codes = "[CQ:at,qq=all] [CQ:image,file=a.png]"
        answer = await stage.member(stage.group()).ask(
            script({"text": f"**see** {codes}"}), "see", mention=True
        )
        assert (answer.text, answer.file, stage.platform.violations) == (f"see {codes}", None, [])

    async def test_q3_a_send_that_timed_out_but_arrived_is_not_repeated(self, stage):
        member = stage.member()
        stage.platform.lose_next_receipt()
        await member.ask("just once")
        await stage.settled()
        assert member.texts == ["echo: just once"]

    async def test_q4_a_quoted_picture_reaches_the_model(self, stage):
        qq, member = stage.platform, stage.member(stage.group())
        picture = qq.record(member.place, text("my cat"), qq.media("image", sample_picture()))
        await qq.post(member.place, reply(picture), at(BOT), text(" what is this?"))
        request = await stage.model_hears("what is this?")
        assert "my cat" in request.prompt and len(request.pictures) == 1

    async def test_another_programs_command_is_kept_from_the_agent_and_told_once(self, stage):
        member, in_group = stage.member(), stage.member(stage.group())
        await stage.stranger().say("#重启")
        for talk, command in ((in_group, " ＃SL "), (member, "#帮助"), (in_group, "#status")):
            await talk.say(command)
        await member.ask("#help me with this")
        await in_group.ask("#version", mention=True)
        await stage.settled()
        assert member.texts == ["echo: #help me with this"] and len(in_group.texts) == 1
        logged = stage.query(
            f"SELECT text FROM lines WHERE address LIKE '%:{in_group.place.group}' AND sender != ''"
        )
        assert logged == [("#version",)]
        (alert,) = (sent.text for sent in stage.first_owner().shown if "SHIELDED" in sent.text)
        assert "#sl" in alert and in_group.place.group in alert
        links = stage.output.count("is online")
        await stage.edit(channels={"under-test": {"shield": ["#draw*"]}})
        await member.say("#draw a cat")
        await member.ask("#sl")
        assert not stage.requests("a cat") and stage.output.count("is online") == links

    async def test_half_an_emoji_does_not_stop_the_channel(self, stage):
        qq, member, links = stage.platform, stage.member(), stage.output.count("is online")
        message = qq.record(member.place, text("cut short"))
        file = qq.media("file", b"pdf", "cut \ud83d.pdf")
        await qq.send_frame(json.dumps(message | {"message_id": 1, "message": [file]}))
        await qq.send_frame(json.dumps(message | {"message": [text("cut \ud83d short")]}))
        await member.expect("short")
        await stage.settled()
        assert stage.requests(".pdf") and stage.output.count("is online") == links


class TestReverse(ChannelContract):
    make_platform = partial(OneBot, SNOWLUMA, reverse=True, strings=True)
    state_when_refused = "reconnecting"
