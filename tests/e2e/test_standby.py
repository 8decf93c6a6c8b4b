"""Two gateways on one PostgreSQL database: one is active, and the other takes over."""

import asyncio
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import hold
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import Gateway, stage
from tests.support.own_harness import OwnHarness

DOCKERFILE = Path(__file__).parents[2] / "Dockerfile"


@pytest.fixture(scope="module")
async def twins(tmp_path_factory, postgres):
    async with (
        stage(tmp_path_factory.mktemp("first")) as first,
        Gateway(tmp_path_factory.mktemp("second"), first.model, first.telegram).staged() as second,
        OwnHarness(first, ui=False).running() as harness,
    ):
        shared = {"harnesses": {"far": await harness.as_remote()}, "database": postgres.new_database()}
        for each in (first, second):
            address = f"127.0.0.1:{each.free_port()}"
            each.configure(**shared, standby=True, busy="queue", plugin_address=address)
            each.configure(workspace=str(first.workspace))
        second.member = first.member
        await first.start()
        yield [first, second]


@pytest.fixture
async def pair(twins):
    """The active one, and one that stands by. A test leaves the latter active."""
    active, standby = twins
    await standby.stop(signal.SIGKILL)
    await standby.stand_by()
    yield active, standby
    twins.reverse()


def is_healthy_in_docker(gateway):
    """The half of the image's check that is for a gateway with no port."""
    check = re.search(r"HEALTHCHECK .* CMD (.*) \\", DOCKERFILE.read_text())[1]
    return subprocess.run(["sh", "-c", check], env=gateway.env, check=False).returncode == 0


async def test_the_standby_answers_all_that_a_killed_gateway_left(pair):
    active, standby = pair
    dismissed = active.owner()
    standby.configure(channels={"tg": {"deny_users": [dismissed.id]}})  # while it stands by
    chats = [new() for new in (active.owner, active.member) for _ in range(10)]
    asked = {chat: [f"{chat.id}-{number}" for number in range(5)] for chat in chats}
    for chat in chats:
        for text in asked[chat]:
            chat.say(text)
    with_file = active.member()
    with_file.say(script(hold("before the file")))
    document = active.telegram.file(b"the figures are in", file_name="report.txt")
    active.telegram.push(message=with_file.message(caption="read this", document=document))
    await until(lambda: len(active.telegram.sent) > 30 and active.query("SELECT 1 FROM inbox_files"))
    await active.stop(signal.SIGKILL)
    active.telegram.files.clear()
    for file in active.home.glob("files/*/*/*"):
        file.unlink()
    active.model.release("before the file")

    dismissed.say("still an owner?")
    await active.member().ask("anyone there?")
    await standby.settled()
    for chat in chats:
        answers = [text for text in chat.texts if "echo: " in text]
        assert list(dict.fromkeys(text.split()[-1] for text in answers)) == asked[chat]
        assert max(Counter(text for text in answers if "↻" not in text).values()) == 1
        assert not any("Working" in text or "⚠️" in text for text in chat.texts)
    assert "echo: read this" in with_file.texts and not dismissed.texts
    assert [file.read_text() for file in standby.home.glob("files/*/*/*")] == ["the figures are in"]
    assert not standby.query("SELECT 1 FROM inbox_files")


async def test_a_frozen_gateway_is_replaced_and_sends_nothing_when_it_wakes(pair):
    active, standby = pair
    chat, hung, thawed = active.member(), asyncio.Event(), asyncio.Event()

    async def hang_once(method, params):
        if method == "sendMessage" and not hung.is_set():
            hung.set()
            await thawed.wait()

    active.telegram.after = hang_once
    chat.say(script({"text": "\n\n".join(letter * 4000 for letter in "abc")}))
    await hung.wait()
    active.process.send_signal(signal.SIGSTOP)
    try:
        thawed.set()
        await chat.expect("ccc")
    finally:
        times = active.output.count("Standing by")
        active.process.send_signal(signal.SIGCONT)
    await until(lambda: active.output.count("Standing by") > times, lambda: active.output)
    await chat.ask("and on it goes")
    await standby.settled()
    assert [text[0] for text in chat.texts] == ["a", "↻", "b", "c", "e"]


async def test_commands_say_what_it_waits_for_and_one_goes_on_after_the_database_restarts(pair, postgres):
    active, standby = pair
    chat = active.member()
    await chat.ask("before")
    assert is_healthy_in_docker(standby)
    doctor, *refused = await asyncio.gather(
        *(
            standby.run(*words)
            for words in (["doctor"], ["console"], ["chat", "hi"], ["send", "tg:group:1", "hi"])
        )
    )
    assert "✓ The gateway is standing by" in doctor.stdout and "✓ Database" in doctor.stdout, doctor.stdout
    assert all(each.returncode == 1 and "is standing by" in each.stderr for each in refused)

    postgres.stop()
    chat.say("meanwhile")
    await until(lambda: "cannot be reached" in active.output, lambda: active.output)
    await until(lambda: not is_healthy_in_docker(standby))
    assert "waiting for its database" in (await standby.run("console")).stderr
    postgres.start()
    await chat.expect("echo: meanwhile")
    await standby.settled()
    assert chat.texts == ["echo: before", "echo: meanwhile"]
