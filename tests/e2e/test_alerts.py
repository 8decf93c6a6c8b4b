"""Edits apply while the gateway runs, and its owner hears of trouble once."""

import pytest
from aiohttp import web

from dsh_switchboard.net.serve import serve
from dsh_switchboard.testing import script
from dsh_switchboard.testing.platform import channel_table
from dsh_switchboard.testing.steps import hold
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER, MEMBERS, stage
from tests.support.onebot import OneBot
from tests.support.telegram import ApiError
from tests.support.wecom import WeCom


@pytest.fixture(scope="module")
async def watched(tmp_path_factory):
    """QQ comes first, so its owner's chat is the usual place for alerts. The last test ends Telegram."""
    calls = []

    async def take(request):
        calls.append(await request.json())
        return web.Response()

    app = web.Application()
    app.router.add_post("/hook", take)
    async with (
        serve(app) as url,
        OneBot().running() as qq,
        WeCom().running() as work,
        stage(tmp_path_factory.mktemp("alerts")) as gateway,
    ):
        gateway.qq, gateway.work, gateway.hook = qq, work, calls
        channels = {"qq": channel_table(qq), **gateway.config.pop("channels"), "work": channel_table(work)}
        gateway.configure(channels=channels, alert_webhook=f"{url}/hook")
        await gateway.start()
        await until(lambda: gateway.output.count("is online") == 3)
        yield gateway


def told(gateway, code):
    return [call["where"] for call in gateway.hook if call["code"] == code and code in call["text"]]


async def test_a_qq_logout_and_a_wecom_kick_are_told_once_on_another_channel(watched):
    owner = watched.telegram.chat(FIRST_OWNER)
    watched.qq.status["online"] = False
    await watched.qq.heartbeat(30_000)
    assert (await owner.expect("QQ_OFFLINE")).text.startswith("qq")
    tries = len(watched.qq.called("get_status"))
    await watched.work.kick()
    assert (await owner.expect("WECOM_KICKED")).text.startswith("work")
    await until(lambda: len(watched.qq.called("get_status")) > tries + 1 and len(watched.hook) > 1)
    assert len(owner.texts) == len(watched.hook) == 2


async def test_an_edit_applies_at_once_and_a_broken_one_does_not(watched):
    owner, member, newcomer = watched.telegram.chat(FIRST_OWNER), watched.member(), watched.stranger()
    await member.ask("before")
    admitted = [newcomer.id, *(id_ for id_ in MEMBERS if id_ != member.id)]
    await watched.edit(
        owner_chat=f"tg:private:{owner.id}",
        channels={"tg": {"allow_users": admitted}},
        harness={"model": "deepseek-v4-pro"},
        timezone="Asia/Tokyo",
    )
    member.say("shut out")
    await newcomer.ask("let in")
    assert watched.requests("let in")[0].body["model"] == "deepseek-v4-pro"
    assert not watched.requests("shut out") and watched.output.count("is online") == 3
    assert "timezone" in (await owner.expect("NEEDS_RESTART")).text

    (watched.home / "config.toml").write_text("busy = queue\n")
    assert "line 1" in (await owner.expect("BAD_CONFIG")).text
    await newcomer.ask("still in")


async def test_an_empty_balance_is_told_once_until_it_has_been_filled(watched):
    owner, code = watched.telegram.chat(FIRST_OWNER), "INSUFFICIENT_QUOTA"
    for _ in range(2):
        for member in (watched.member(), watched.member()):
            await member.ask(script({"status": 402, "text": "Insufficient Balance"}), code)
        await watched.member().ask("filled")
    await watched.settled()
    await until(lambda: len(told(watched, code)) > 1)
    assert sum(code in text for text in owner.texts) == len(told(watched, code)) == 2


async def test_the_webhook_hears_once_of_the_last_channel_going_down(watched):
    refused = []

    async def revoked(method, _params):
        refused.append(method)
        raise ApiError(401, "Unauthorized")

    member, heard = watched.member(), len(watched.hook)
    member.say(script(hold("revoked")))
    await watched.model_hears("revoked")
    watched.telegram.before = revoked
    watched.model.release("revoked")  # a send runs into it first
    await until(lambda: watched.hook[heard:])
    member.say("the next poll fails")
    await until(lambda: "getUpdates" in refused)
    await watched.stop()
    (call,) = watched.hook[heard:]
    assert told(watched, call["code"]) == ["tg"]
