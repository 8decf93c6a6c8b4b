"""The ledger against the Harness's own totals, and budgets that stop turns."""

import csv
import io
import json
import re
import signal
import time

import pytest

from dsh_switchboard.harness.rpc import Login, Rpc
from dsh_switchboard.testing import script
from dsh_switchboard.testing.model import CACHED, OUTPUT, UNCACHED
from dsh_switchboard.testing.steps import call, hold, remind
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER

# One yuan a request, whatever the hour.
PRICES = {"deepseek-flash": {"cny": [0, 0, 10**6 / OUTPUT]}}
LOOP = [call("tick_task", number=number) for number in range(50)]


@pytest.fixture(autouse=True)
def at_noon(own):
    """So that no budget's day ends during a test."""
    own.configure(timezone=f"Etc/GMT{time.gmtime().tm_hour - 12:+d}")


async def report(gateway, *options):
    return json.loads((await gateway.run("spend", "--format", "json", *options)).stdout)


async def test_the_ledger_agrees_with_the_harness_across_subagents_stops_and_crashes(own):
    own.configure(harness={"web_ui": True})
    await own.start()
    owner = own.owner()
    await owner.ask(
        script(call("subagent", description="Help", prompt=script(call("glob", pattern="*")))), "started"
    )
    await owner.expect("No files found")
    await own.settled()
    for name in ("stopped", "crashed"):
        owner.say(script(LOOP[0], hold(name)))
        await until(lambda name=name: any(r.step == 1 for r in own.requests(f'"{name}"')))
        if name == "stopped":
            await owner.ask("/stop", "Stopped")
    await own.restart(signal.SIGKILL)
    own.model.release("crashed")
    await owner.expect("released crashed")
    await own.restart()
    await owner.ask("and one more")
    await own.settled()

    rows = await report(own, "--by", "request")
    sessions = {row["session_id"] for row in rows}
    assert len(sessions) == 2 and {row["chat"] for row in rows} == {f"tg:private:{owner.id}"}
    async with Rpc.connect(Login(*re.findall(r"browser UI: (\S+)/\?token=(\S+)", own.output)[-1])) as rpc:
        for session_id in sessions:
            theirs = (await rpc.call("session/projections", request={"sessionId": session_id}))["values"]
            ours = [
                sum(r[k] for r in rows if r["session_id"] == session_id)
                for k in ("uncached", "cached", "output")
            ]
            assert ours == [
                theirs["tokenUsage"][k] for k in ("uncachedInputTokens", "cacheReadTokens", "outputTokens")
            ]
    (summed,) = await report(own)
    assert (summed["requests"], summed["cny"]) == (len(rows), pytest.approx(sum(row["cny"] for row in rows)))


async def test_a_budget_stops_a_looping_turn_tells_once_and_is_raised_from_the_chat(own):
    own.configure(prices=PRICES, budget={"per_member": 5})
    await own.start()
    member, owner = own.member(first_name="Mei"), own.telegram.chat(FIRST_OWNER)
    await member.ask(script(*LOOP), "Today's budget is used up")
    assert len(own.model.requests) == 5
    await owner.expect("nearly used up.\nPerson Mei: ¥4.00 of ¥5.00 today")
    alert = await owner.expect("¥5.00 of ¥5.00")
    await own.restart()
    member.say("and now?")
    await own.settled()
    await member.ask("/usage", "Today: ¥5.00 · Turns: 1")
    assert len(own.model.requests) == 5 and sum("used up" in text for text in member.texts) == 1
    await own.owner().ask("an owner has no limit")
    await owner.press(alert, "Raise to ¥10.00")
    await owner.expect("The limit is set")
    await member.ask("and now")


async def test_chat_and_overall_limits_and_who_pays_for_a_reminder(own):
    own.configure(prices=PRICES, budget={"per_chat": 2, "per_member": False, "overall_monthly": 7})
    await own.start()
    group, owner = own.group(), own.owner()
    for number in range(2):
        await own.member(group).ask(f"question {number}", mention=True)
    assert (await own.member(group).ask("third", "budget", mention=True)).text == "Today's budget is used up."
    await own.member(group).ask("/budget 100", "Only an owner")
    assert "Overall" not in (await own.member(group).ask("/usage", "Today")).text

    await owner.ask(script(remind("unprompted")), "result:")
    await owner.expect("unprompted")
    await own.settled()
    by_person = {row["person"]: row["cny"] for row in await report(own, "--by", "person")}
    assert (by_person[""], by_person[f"tg:private:{owner.id}"]) == pytest.approx((1, 2))
    await owner.ask(script(*LOOP), "This month's budget is used up")
    for _ in range(2):  # a script gets its answer every time
        refused = await own.run("chat", "hello")
        assert refused.returncode == 1 and "BUDGET_MONTH" in refused.stdout + refused.stderr
    await owner.ask("/budget all OFF month", "is set")
    await owner.ask("/budget ３,５", "is set")
    await owner.ask("hello", "Today's budget")


async def test_a_new_price_leaves_history_alone_and_an_unknown_model_is_estimated(own):
    own.configure(prices=PRICES)
    await own.start()
    member = own.member(first_name="=1+1")
    await member.ask("at the old price")
    await own.settled()
    provider = {"api": "openai", "url": f"{own.model.url}/v1", "models": ["tiny"]}
    await own.restart(
        prices={"deepseek-flash": {"cny": [0, 0, 0.5e6 / OUTPUT]}},
        providers={"local": provider},
        harness={"model": "tiny"},
    )
    await member.ask("on an unknown model")
    await member.ask("/usage", "Today: ≈¥1.50")
    await member.ask("/prices", "deepseek-v4-pro: 0.15 / 4.5 / 13.5 · ×2 at peak")
    (row,) = csv.DictReader(io.StringIO((await own.run("spend", "--format", "csv")).stdout))
    assert (row["name"], row["estimated"], row["cached"], row["uncached"]) == (
        "'=1+1",
        "1",
        str(2 * CACHED),
        str(2 * UNCACHED),
    )
    assert re.search(r"tiny .* ≈¥0.50\s+total .* ≈¥1.50", (await own.run("spend", "--by", "model")).stdout)
    owner = own.telegram.chat(FIRST_OWNER)
    await member.ask(script({"text": "for free", "uncounted": True}), "for free")
    await owner.expect("NO_USAGE")


async def test_a_schedule_that_loops_is_stopped_and_never_in_silence(own):
    own.configure(prices=PRICES, budget={"per_operator": 5})
    usual = own.model.respond
    own.model.respond = lambda r: LOOP[r.step] if "reminder_prompt_json" in r.prompt else usual(r)
    await own.start()
    operator = own.operator()
    await operator.ask(script(remind("first"), remind("second", 2)), "result:")
    await until(lambda: sum("budget is used up" in text for text in operator.texts) == 2)
    assert len(own.requests("reminder_prompt_json")) == 5
    await operator.ask("my own budget is another")
