"""Edits apply while the gateway runs, and its owner hears of trouble once."""

import pytest
from aiohttp import web

from dsh_switchboard.net.serve import serve
from dsh_switchboard.testing import script
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER, MEMBERS
from tests.support.telegram import ApiError


@pytest.fixture
async def hook(own):
    calls = []

    async def take(request):
        calls.append(await request.json())
        return web.Response()

    app = web.Application()
    app.router.add_post("/hook", take)
    async with serve(app) as url:
        own.configure(alert_webhook=f"{url}/hook")
        yield calls


async def test_an_edit_applies_at_once_and_a_broken_one_does_not(own):
    await own.start()
    owner, member, newcomer = own.telegram.chat(FIRST_OWNER), own.member(), own.stranger()
    await member.ask("before")
    admitted = [newcomer.id, *(id_ for id_ in MEMBERS if id_ != member.id)]
    await own.edit(channels={"tg": {"allow_users": admitted}}, harness={"model": "deepseek-v4-pro"})
    member.say("shut out")
    await newcomer.ask("let in")
    assert own.requests("let in")[0].body["model"] == "deepseek-v4-pro" and not own.requests("shut out")
    assert own.output.count("is online") == 1

    (own.home / "config.toml").write_text("busy = queue\n")
    assert "line 1" in (await owner.expect("BAD_CONFIG")).text
    await newcomer.ask("still in")
    await own.edit(timezone="Asia/Tokyo")
    assert "timezone" in (await owner.expect("NEEDS_RESTART")).text


async def test_an_empty_balance_is_told_once_until_it_has_been_filled(own, hook):
    await own.start()
    owner, broke = own.telegram.chat(FIRST_OWNER), script({"status": 402, "text": "Insufficient Balance"})
    for _ in range(2):
        for member in (own.member(), own.member()):
            await member.ask(broke, "INSUFFICIENT_QUOTA")
        await owner.expect("INSUFFICIENT_QUOTA")
        await own.member().ask("filled")
    await own.settled()
    await until(lambda: len(hook) == 2)
    assert len(owner.texts) == 2 and [call["code"] for call in hook] == ["INSUFFICIENT_QUOTA"] * 2


async def test_the_webhook_hears_of_the_only_channel_going_down(own, hook):
    await own.start()

    async def revoked(_method, _params):
        raise ApiError(401, "Unauthorized")

    own.telegram.before = revoked
    own.member().say("the next poll fails")
    await until(lambda: hook)
    assert hook[0]["where"] == "tg" and hook[0]["code"] in hook[0]["text"]
