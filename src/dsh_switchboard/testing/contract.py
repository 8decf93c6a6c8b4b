"""What every chat channel must do. Subclass it under a name that pytest collects:

    class TestMyChannel(ChannelContract):
        make_platform = MyStandIn

It needs pytest-asyncio with `asyncio_mode = "auto"`, and both of its default loop scopes set to `module`.
"""

from __future__ import annotations

import base64
import re
import signal
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import ClassVar

import pytest

from dsh_switchboard.channels import channel_type
from dsh_switchboard.media.pictures import sample_picture
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.model import script
from dsh_switchboard.testing.platform import Platform, Stage, Talk, Upload, channel_table, on_stage
from dsh_switchboard.testing.steps import ask, call, hold, question, remind, shell_with_approval
from dsh_switchboard.testing.waiting import until

_LIMIT = 1 << 20


def _answers(talk: Talk, text: str) -> list[str]:
    return [shown.strip() for shown in talk.texts if shown.removeprefix("↻").strip() == text]


def _is_at_rest(talk: Talk) -> bool:
    return not any(message.is_live or "Working" in message.text for message in talk.shown)


class ChannelContract:
    make_platform: ClassVar[Callable[[], Platform]]
    state_when_refused: ClassVar[str] = "dormant"
    """A channel that is dialled stays "reconnecting": the next caller may have the right secret."""
    has_files: ClassVar[bool] = True
    has_quotes: ClassVar[bool] = True

    @pytest.fixture
    def files(self) -> None:
        if not self.has_files:
            pytest.skip("the platform has no files")

    @pytest.fixture(scope="class")
    @classmethod
    async def stage(cls, tmp_path_factory: pytest.TempPathFactory) -> AsyncIterator[Stage]:
        async with on_stage(tmp_path_factory.mktemp("contract"), cls.make_platform()) as stage:
            stage.configure(files={"largest_in_mib": 1})
            await stage.start()
            yield stage

    async def test_a_message_is_answered_once_however_often_it_is_delivered(self, stage: Stage) -> None:
        owner = stage.owner()
        await owner.ask("你好 🐋")
        await stage.platform.redeliver()
        await owner.ask("the next one")
        assert len(stage.requests("你好 🐋")) == 1 and len(_answers(owner, "echo: 你好 🐋")) == 1

    async def test_a_stranger_causes_no_model_call_download_or_reply(self, stage: Stage) -> None:
        downloads, stranger = stage.platform.downloads, stage.stranger()
        in_group = stage.stranger(stage.platform.group_id(999))
        await in_group.say("let us in", mention=True)
        if self.has_files:
            await stranger.say("", upload=Upload("image", "a.png", sample_picture()))
        await stranger.say("let me in")
        await stranger.ask("/id", "Your id")
        await stage.settled()
        assert (len(stranger.shown), len(in_group.shown), stage.platform.downloads) == (1, 0, downloads)
        assert not stage.requests("let us in") and not stage.requests("let me in")

    async def test_a_group_is_answered_when_it_mentions_the_bot(self, stage: Stage) -> None:
        member = stage.member(stage.group())
        await member.say("idle chatter")
        await member.ask("for the bot", mention=True, quote="the meeting is at six" * self.has_quotes)
        await member.ask("/bot-ping", "Pong", mention=True)
        request = stage.requests("for the bot")[0]
        assert "the meeting is at six\n⟦End of quote⟧" in request.prompt or not self.has_quotes
        assert "bash" not in request.tools and not stage.requests("idle chatter")

    @pytest.mark.parametrize("by", ["typing", "button"])
    async def test_a_command_runs_after_approval_and_not_after_rejection(self, stage: Stage, by: str) -> None:
        if by == "button" and not stage.platform.has_buttons:
            pytest.skip("the platform has no buttons")
        owner, marker = stage.owner(), stage.folder / f"approved-by-{by}"
        for verb, result in (("reject", "the user rejected"), ("approve", "result: ran")):
            assert not marker.exists()
            prompt = await owner.ask(script(shell_with_approval(f"echo ran | tee {marker}")), "/approve")
            assert f"echo ran | tee {marker}" in prompt.text
            if by == "typing":
                await owner.say(re.findall(rf"/{verb} \w{{4}}", prompt.text)[0])
            else:
                await owner.press(verb.capitalize())
            await owner.expect(result)
            await stage.settled()
        assert marker.exists()

    async def test_a_question_takes_a_number(self, stage: Stage) -> None:
        member = stage.member()
        await member.ask(script(ask(question("Tea?", "Green", "Black"))), "2. Black")
        await member.ask("2", '"Black"')

    async def test_progress_shows_and_stop_ends_it(self, stage: Stage) -> None:
        owner = stage.owner()
        await owner.ask(script(call("progress_note", note="half way"), hold("stop")), "half way")
        await owner.ask("/bot-cancel", "Stopped")
        await stage.settled()
        await until(lambda: _is_at_rest(owner), lambda: f"the progress to close: {owner.shown}")

    async def test_a_slow_answer_ends_as_one_finished_message(self, stage: Stage) -> None:
        member, text = stage.member(), "word " * 25 + "end"
        await member.ask(script({"text": text, "delay": 0.1}), text)
        await stage.settled()
        assert [shown.strip() for shown in member.texts] == [text] and _is_at_rest(member)

    async def test_a_long_answer_arrives_whole(self, stage: Stage) -> None:
        member, usual = stage.member(), stage.model.respond
        lines = [f"第{number}行 {'鲸😀' * 30}" for number in range(250)]
        stage.model.respond = lambda _request: {"text": "\n\n".join(lines)}
        try:
            await member.ask("at length", "第249行")
        finally:
            stage.model.respond = usual
        await stage.settled()
        assert re.findall(r"第\d+行 \S+", "\n".join(member.texts)) == lines

    async def test_a_turn_that_nobody_asked_for_just_now_arrives(self, stage: Stage) -> None:
        await stage.owner().ask(script(remind("stretch")), 'echo: reminder_prompt_json: "stretch"')

    @pytest.mark.usefixtures("files")
    async def test_a_picture_reaches_the_model(self, stage: Stage) -> None:
        member, before = stage.member(), len(stage.model.requests)
        await member.ask("", "echo:", upload=Upload("image", "a.png", sample_picture()))
        (picture,) = (each for request in stage.model.requests[before:] for each in request.pictures)
        assert base64.b64decode(picture)[:4] in (
            b"\x89PNG",
            b"RIFF",
            b"\xff\xd8\xff\xe0",
            b"\xff\xd8\xff\xdb",
        )

    @pytest.mark.usefixtures("files")
    async def test_a_file_is_kept_under_its_name_and_one_too_large_is_refused(self, stage: Stage) -> None:
        owner, content = stage.owner(), bytes(range(256)) * (_LIMIT // 256)
        await owner.ask("", "echo:", upload=Upload("file", "周报 100%.pdf", content))
        path = Path(re.findall(r"saved at (.*)⟧", stage.requests("周报 100%.pdf")[0].prompt)[0])
        assert (path.name, path.read_bytes()) == ("周报 100%.pdf", content)  # noqa: ASYNC240
        await owner.ask("", "over the size limit", upload=Upload("file", "big.bin", content + b"!"))

    @pytest.mark.usefixtures("files")
    async def test_the_agent_sends_a_file_and_a_picture(self, stage: Stage) -> None:
        owner, report = stage.owner(), b"%PDF" + bytes(700_000)
        stage.workspace.mkdir(exist_ok=True)
        (stage.workspace / "月报 1.pdf").write_bytes(report)
        (stage.workspace / "chart.png").write_bytes(sample_picture())
        await owner.say(script(call("send_file", path="月报 1.pdf"), call("send_file", path="chart.png")))
        file, picture = await owner.files(2)
        assert file == Upload("file", "月报 1.pdf", report)
        assert (picture.kind, picture.content) == ("image", sample_picture())

    async def test_the_bot_commands_work(self, stage: Stage) -> None:
        member = stage.member()
        await member.ask("/bot-help", "/bot-ping")
        await member.ask("/bot-status", "Harness: ready")

    @pytest.mark.usefixtures("files")
    async def test_the_bot_commands_for_files_work(self, stage: Stage) -> None:
        member = stage.member()
        await member.say("/bot-image-test")
        await member.say("/bot-file-test")
        assert [file.kind for file in await member.files(2)] == ["image", "file"]

    async def test_it_reconnects_and_an_answer_waits_for_it(self, stage: Stage) -> None:
        member = stage.member()
        await member.say(script(hold("cut")))
        await stage.model_hears('"cut"')
        await stage.platform.cut()
        stage.model.release("cut")
        await member.expect("released cut")
        await member.ask("after the cut")

    async def test_a_send_with_no_receipt_is_never_repeated_unmarked(self, stage: Stage) -> None:
        member = stage.member()
        await member.ask("warm")
        await stage.settled()
        stage.platform.lose_next_receipt()
        await member.ask("no receipt")
        await stage.settled()
        first, *repeats = _answers(member, "echo: no receipt")
        assert first == "echo: no receipt" and all(repeat.startswith("↻") for repeat in repeats)

    async def test_after_kill_9_every_stored_message_is_answered(self, stage: Stage) -> None:
        owner, member = stage.owner(), stage.member()
        await owner.ask(script(call("progress_note", note="busy"), hold("killed")), "busy")
        await member.say(script(hold("killed")))
        await member.say("queued behind it")
        await until(lambda: stage.query("SELECT id FROM inbox WHERE message LIKE '%queued behind it%'"))
        if any(shown.is_live or shown.buttons for shown in owner.shown):  # closing it needs its handle stored
            await until(
                lambda: stage.query(f"SELECT key FROM bubbles WHERE address LIKE '%:{owner.place.user}'")
            )
        await stage.stop(signal.SIGKILL)
        stage.model.release("killed")
        await stage.start()
        await member.expect("echo: queued behind it")
        await stage.settled()
        assert (
            _answers(owner, "released killed") == _answers(member, "released killed") == ["released killed"]
        )
        assert _is_at_rest(owner) and _is_at_rest(member)

    async def test_the_live_check_leaves_a_running_gateway_alone(self, stage: Stage) -> None:
        member, table = stage.member(), stage.platform.settings()
        await member.ask("before the check")
        kind, reconnects = channel_type(table["type"]), stage.output.count("is online")
        assert (await kind.check(kind.settings.model_validate(table), Proxy(), True)).name
        await member.ask("after the check")
        assert stage.output.count("is online") == reconnects

    async def test_bots_of_one_type_run_side_by_side_and_a_wrong_one_says_why(self, stage: Stage) -> None:
        make = type(self).make_platform
        second, third = make(), make()
        async with second.running(), third.running():
            await stage.edit(
                channels={"second": channel_table(second), "wrong": channel_table(third, wrong_secret=True)}
            )
            await stage.first_owner(second).ask("to the second bot")
            await until(lambda: "CHANNEL_BAD_CREDENTIAL" in stage.output, lambda: stage.output)
            status = await stage.first_owner().ask("/status", "second: online")
            assert f"wrong: {self.state_when_refused}" in status.text
            assert not any("second bot" in text for text in stage.first_owner().texts)
            await stage.edit(channels={"second": None, "wrong": None})
        assert second.violations == []
