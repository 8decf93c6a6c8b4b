"""Nothing is lost: either process is killed at the worst moments."""

import random
import signal
import time
from collections import Counter

import pytest

from dsh_switchboard.testing import ScriptedModel, script
from dsh_switchboard.testing.steps import hold, remind, shell_with_approval
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import stage


async def kill_gateway(gateway):
    await gateway.restart(signal.SIGKILL)


async def kill_harness(gateway):
    await gateway.kill_harness()


async def stop_gateway(gateway):
    await gateway.restart()


either_kill = pytest.mark.parametrize("kill", [kill_gateway, kill_harness])


@either_kill
async def test_200_messages_and_four_kills_leave_none_unanswered(tmp_path, kill):
    chance = random.Random(7)
    model = ScriptedModel(
        lambda r: {"text": f"re {r.prompt.split()[-1]}", "delay": chance.uniform(0.05, 0.3)}
    )
    async with stage(tmp_path, model=model) as gateway:
        gateway.configure(busy="queue")
        await gateway.start()
        chats = [new() for new in (gateway.owner, gateway.member) for _ in range(10)]
        asked = {chat: [f"{chat.id}-{number}" for number in range(10)] for chat in chats}

        def answers(chat):
            return [text for text in chat.texts if text.removeprefix("↻ ").startswith(f"re {chat.id}-")]

        for wave in range(5):
            for chat in chats:
                for text in asked[chat][2 * wave : 2 * wave + 2]:
                    chat.say(text)
            if wave < 4:
                due = 40 * wave + chance.randrange(5, 25)
                await until(lambda: sum(len(answers(chat)) for chat in chats) >= due)  # noqa: B023
                await kill(gateway)
        await gateway.settled()
        for chat in chats:
            in_order = list(dict.fromkeys(text.split()[-1] for text in answers(chat)))
            assert in_order == asked[chat]
            assert max(Counter(text for text in answers(chat) if "↻" not in text).values()) == 1
            assert not any("Working" in text or "⚠️" in text for text in chat.texts)


@pytest.mark.parametrize("kill", [kill_gateway, kill_harness, stop_gateway])
async def test_a_turn_that_only_read_runs_again_and_one_that_wrote_asks_first(lent, kill, tmp_path):
    reader, writer, marker = lent.owner(), lent.owner(), tmp_path / "marker"
    reading = f"reading-{reader.id}"
    reader.say(script({"tool": "glob", "input": {"pattern": "*"}}, hold(reading)))
    await writer.ask(script(shell_with_approval(f"echo ran >> {marker}"), hold("writing")), "Allow bash?")
    writer.say("yes")
    bubbles = [await chat.expect("Step 2") for chat in (reader, writer)]
    await until(lambda: all("Working" in bubble.text for bubble in bubbles))
    await reader.ask("a steer that was never heard", "Added")
    await kill(lent)
    offer = await writer.expect("have not repeated it")
    lent.model.release(reading)
    await lent.settled()
    assert [t for t in reader.texts if t.startswith(("released", "echo"))] == [
        f"released {reading}",
        "echo: a steer that was never heard",
    ]
    assert all(bubble.text.startswith("⏹") and not bubble.buttons for bubble in bubbles)
    assert list(offer.buttons) == ["Continue", "Retry"]
    await writer.press(offer, "Continue")
    await writer.expect("do none of it twice")
    assert marker.read_text() == "ran\n"


@either_kill
async def test_an_open_approval_is_closed_by_a_crash_and_its_command_never_runs(lent, kill, tmp_path):
    owner, marker = lent.owner(), tmp_path / "marker"
    prompt = await owner.ask(script(shell_with_approval(f"touch {marker}")), "Allow bash?")
    button = prompt.buttons["✅ Approve"]
    await until(
        lambda: lent.query(
            f"SELECT key FROM bubbles WHERE epitaph LIKE '%bash%' AND address LIKE '%{owner.id}%'"
        )
    )
    await kill(lent)
    await owner.expect("have not repeated it")
    await until(lambda: "no longer open" in prompt.text)
    assert "not open here" in await owner.press_data(prompt, button)
    assert not marker.exists()


async def test_a_stored_answer_outranks_a_log_that_lost_it_and_reuses_its_numbers(lent):
    member, harness = lent.member(), lent.harness()
    await member.ask("warm")
    lent.telegram.on_sent = lambda _message: harness.kill()  # before the Harness has written the turn's end
    await member.ask("answered once")
    lent.telegram.on_sent = None
    await member.ask("the next one")
    await lent.settled()
    assert member.texts == ["echo: warm", "echo: answered once", "echo: the next one"]
    assert len(lent.requests("answered once")) == 1


async def test_a_message_is_stored_before_it_is_confirmed_and_a_send_in_flight_is_marked(own):
    await own.start()
    member, stored_when_confirmed = own.member(), []

    async def watch(method, params):
        if method == "getUpdates" and "offset" in params:
            stored_when_confirmed.append(own.query("SELECT count(*) FROM inbox")[0][0])

    own.telegram.before = watch
    own.telegram.on_sent = lambda _message: own.process.kill()
    await member.ask("in flight")
    own.telegram.on_sent = None
    await own.process.wait()
    await own.start()
    await own.settled()
    assert member.texts == ["echo: in flight", "↻ echo: in flight"]
    assert set(stored_when_confirmed) == {1} and len(own.model.requests) == 1


async def test_a_steer_stalled_behind_a_failed_turn_is_still_answered(lent):
    owner = lent.owner()
    owner.say(script({"status": 429, "times": 2}))
    await lent.model_hears("429")
    await owner.ask("stalled steer", "Added")
    usual = lent.model.respond
    lent.model.respond = lambda request: {"status": 402} if "429" in request.prompt else usual(request)
    await owner.expect("INSUFFICIENT_QUOTA")
    await owner.expect("echo: stalled steer")
    assert len(lent.requests("stalled steer")) == 1


async def test_an_old_agent_instruction_waits_for_confirmation_and_old_chat_does_not(own):
    owner, member, long_ago = own.owner(), own.member(), int(time.time()) - 3700
    owner.say("delete the old files", date=long_ago)
    owner.say("just in time", date=long_ago + 300)
    member.say("an old question", date=long_ago)
    await own.start()
    await member.expect("echo: an old question")
    await owner.expect("echo: just in time")
    notice = await owner.expect("waited 1 h 1 min")
    assert not own.requests("delete the old")
    await owner.press(notice, "Run it now")
    await owner.expect("echo: delete the old files")


async def test_a_schedule_that_fell_due_while_we_were_down_arrives_once(lent):
    owner = lent.owner()
    await owner.ask(script(remind("water the plants", 3)), "result:")
    due = time.time() + 3
    await lent.stop(signal.SIGKILL)
    await until(lambda: time.time() > due)
    await lent.start()
    await owner.expect('echo: reminder_prompt_json: "water the plants"')
    await lent.settled()
    await lent.restart()
    await owner.ask("anything else?")
    assert sum("echo: reminder" in text for text in owner.texts) == 1


async def test_a_schedule_whose_turn_could_not_reach_us_is_replayed(lent):
    owner = lent.owner()
    await owner.ask(script(remind("replay me", 4)), "result:")
    due = time.time() + 4
    await lent.stop()
    await until(lambda: time.time() > due)
    # A terminal's own gateway boots the Harness, which fires the schedule, but it does not serve Telegram.
    assert (await lent.run("chat", "meanwhile")).stdout == "echo: meanwhile\n"
    assert not lent.requests('reminder_prompt_json: "replay me"')
    await lent.start()
    await owner.expect('echo: reminder_prompt_json: "replay me"')


async def test_after_a_sleep_the_link_is_made_again_and_nothing_is_sent_twice(lent):
    finished, running, harness = lent.member(), lent.member(), lent.harness()
    finished.say(script(hold("during")))
    running.say(script(hold("after")))
    await lent.model_hears("during")
    await lent.model_hears("after")
    port = {c.laddr.port for c in harness.net_connections() if not c.raddr}

    def links():
        return sum(c.laddr.port in port and c.status == "ESTABLISHED" for c in harness.net_connections())

    lent.process.send_signal(signal.SIGSTOP)
    try:
        await until(lambda: not links(), "the Harness to drop a client that misses its pings")
        lent.model.release("during")
    finally:
        lent.process.send_signal(signal.SIGCONT)
    await finished.expect("released during")
    lent.model.release("after")
    await lent.settled()
    assert (finished.texts, running.texts) == (["released during"], ["released after"])
    assert len(lent.model.requests) == 2 and lent.harness().pid == harness.pid


async def test_while_the_harness_cannot_start_the_sender_is_told_once_and_later_answered(own):
    broken = own.home / "harness" / "cordis.patch.yml"
    broken.parent.mkdir()
    broken.write_text("- {not: [valid")
    await own.start(ready=False)
    owner = own.owner()
    await owner.ask("is anyone there?", "NO_HARNESS")
    await owner.ask("/status", "The Harness is not running")
    assert await own.health() == 503
    broken.unlink()
    await owner.expect("echo: is anyone there?")
    assert sum("NO_HARNESS" in text for text in owner.texts) == 1
