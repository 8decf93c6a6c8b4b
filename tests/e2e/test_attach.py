"""Driving a Harness that its user runs."""

import json
import signal

import psutil
import pytest
from aiohttp import web

from dsh_switchboard.net.serve import serve
from dsh_switchboard.testing import script
from dsh_switchboard.testing.rig import is_alive
from dsh_switchboard.testing.steps import call, hold, remind, shell, shell_with_approval
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import stage
from tests.support.own_harness import OwnHarness


@pytest.fixture
async def theirs(own):
    async with OwnHarness(own).running() as harness:
        own.configure(harness={"url": harness.url, "home": str(harness.home)})
        yield harness


@pytest.fixture(scope="module")
async def running_pair(tmp_path_factory):
    async with (
        stage(tmp_path_factory.mktemp("attached")) as gateway,
        OwnHarness(gateway).running() as harness,
    ):
        gateway.configure(harness={"url": harness.url, "home": str(harness.home)})
        assert (await gateway.run("harness", "install")).returncode == 0
        await gateway.start()
        yield gateway, harness


@pytest.fixture
async def attached(running_pair):
    """A gateway and the user's Harness that it is attached to. The model has heard nothing yet."""
    await running_pair[0].settled()
    running_pair[0].model.requests.clear()
    return running_pair


async def test_the_attach_cycle_leaves_the_users_harness_as_it_was(own, theirs):
    before = theirs.settings()
    await own.start(ready=False)
    await until(lambda: "PLUGIN_NOT_INSTALLED" in own.output)
    owner, member = own.owner(), own.member()
    owner.say("waiting for the plugin")
    for _ in range(2):
        assert (await own.run("harness", "install")).returncode == 0
    await owner.expect("echo: waiting for the plugin")
    assert "GUARD_MISSING" not in own.output
    assert own.requests("waiting for")[0].body["model"] == "deepseek-v4-pro" and own.harness() is None
    await member.ask(script(shell("true")), "not available in this chat")
    await owner.ask("/model deepseek-flash", "deepseek-flash")
    await owner.ask("on another model")
    report = (await owner.ask("/doctor", "Harness 0.2.1-rc.2")).text
    assert "The session's log" in report and "list of its plugins" in report and "no other plugins" in report

    await own.stop()
    async with theirs.browser() as browser:
        turn = await (await browser.type(await browser.new_session(), "mine, with the gateway down"))
        assert turn.replies[-1].text == "echo: mine, with the gateway down"
        request = own.requests("mine, with")[0]
        assert request.body["model"] == "deepseek-v4-pro" and "progress_note" not in request.tools
    assert "Removed" in (await own.run("harness", "uninstall")).stdout
    assert theirs.settings() == before
    await theirs.stop()
    await theirs.start()
    async with theirs.browser() as browser:
        assert "switchboard" not in json.dumps(await browser.rpc.call("agentPresets/list"))


async def test_approvals_close_in_the_chat_when_given_in_the_browser_and_theirs_stay_theirs(attached):
    gateway, theirs = attached
    owner = gateway.owner()
    async with theirs.browser() as browser:
        await browser.listen()
        prompt = await owner.ask(script(shell_with_approval("echo ours")), "Allow bash?")
        session_id = await browser.new_session()
        ending = await browser.type(session_id, script(shell_with_approval("echo theirs")))
        await browser.approve(gateway.requests("echo ours")[0].session_id)
        await owner.expect("result: ours")
        await until(lambda: "no longer open" in prompt.text)
        await browser.approve(session_id)
        assert (await ending).replies[-1].text == "result: theirs"
    assert not any("theirs" in message.text for message in gateway.telegram.sent)


async def test_a_browser_session_is_resumed_in_a_chat_and_stays_usable_in_the_browser(attached):
    gateway, theirs = attached
    owner = gateway.owner()
    async with theirs.browser() as browser:
        session_id = await browser.new_session()
        await (await browser.type(session_id, "begun at the desk"))
        await owner.press(await owner.ask("/sessions", "begun at the desk"), "begun at the desk")
        await owner.expect("Resumed")
        await owner.ask(script(remind("to the phone", 1), shell_with_approval("echo on the phone")), "Allow")
        await owner.ask("yes", "result: on the phone")
        await owner.expect('echo: reminder_prompt_json: "to the phone"')
        assert (await (await browser.type(session_id, "at the desk again"))).replies
        await gateway.stop()
        assert (await (await browser.type(session_id, "with the gateway down"))).replies
        await gateway.start()
        await owner.ask("the phone again")
    ours, back = gateway.requests("the phone again")[0], gateway.requests("at the desk again")[0]
    assert {request.session_id for request in gateway.model.requests} == {session_id}
    assert "progress_note" in ours.tools and "progress_note" not in back.tools
    assert not any("echo: at the desk" in text or "gateway down" in text for text in owner.texts)


async def test_turns_that_go_on_while_the_gateway_is_dead_are_picked_up(attached):
    gateway, _ = attached
    finishing, stepping, asking = gateway.member(), gateway.owner(), gateway.owner()
    finishing.say(script(hold("ends")))
    stepping.say(script({**hold("steps"), **call("glob", pattern="*")}, {"text": "stepped"}))
    await asking.ask(script(shell_with_approval("echo approved late")), "Allow bash?")
    await gateway.model_hears('"ends"')
    await gateway.model_hears('"steps"')
    await gateway.stop(signal.SIGKILL)
    gateway.model.release("ends")
    gateway.model.release("steps")
    await gateway.start()
    await stepping.expect("stepped")
    await asking.press(await asking.expect("Allow bash?"), "Approve")
    await asking.expect("result: approved late")
    await gateway.settled()
    assert finishing.texts.count("released ends") == 1 and len(gateway.requests('"ends"')) == 1


async def test_by_token_messages_wait_while_it_is_away_and_app_restart_runs_the_command(own, theirs):
    assert (await own.run("harness", "install")).returncode == 0
    marker = own.folder / "restarted"
    own.customise(
        "import dsh_switchboard.harness.login as login; login.harness_credentials = lambda home: {}"
    )
    own.configure(harness={"token": "a-wrong-launch-token", "restart_command": f"touch '{marker}'"})
    await own.start(ready=False)
    await until(lambda: "HARNESS_LOGIN" in own.output)
    await own.restart(harness={"token": theirs.token})
    owner = own.owner()
    await theirs.stop()
    await owner.ask("while it is away", "NO_HARNESS")
    await owner.ask("/app restart confirm", "Restarting")
    await theirs.start()
    await owner.expect("echo: while it is away")
    assert marker.exists() and sum("NO_HARNESS" in text for text in owner.texts) == 1


async def test_with_autostart_the_harness_brings_up_one_gateway(own, theirs):
    await theirs.stop()
    assert (await own.run("harness", "install", "--autostart")).returncode == 0
    await theirs.start()
    started = await until(
        lambda: [p for p in psutil.Process(theirs.process.pid).children() if "run" in p.cmdline()]
    )
    try:
        await own.owner().ask("started by the Harness")
        await theirs.stop()
        await theirs.start()
        await own.owner().ask("and again")
        await until(lambda: not psutil.Process(theirs.process.pid).children())
        assert is_alive(started[0])
    finally:
        started[0].terminate()
        await until(lambda: not is_alive(started[0]))


@pytest.mark.parametrize(("version", "said"), [(None, "0.1.x or older"), ("0.3.0", "it is 0.3.0")])
async def test_a_version_that_we_cannot_drive_is_refused_by_name(own, version, said):
    async def mux(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.receive()
        return socket

    async def bundles(_request):
        return web.json_response(
            {"result": {"ok": True, "value": [{"name": "@deepseek-ai/dsh-base", "version": version}]}}
        )

    app = web.Application()
    if version:
        app.add_routes([web.get("/api/remote.mux", mux), web.post("/api/pluginManager/listBundles", bundles)])
    async with serve(app) as url:
        own.configure(harness={"url": url, "home": str(own.folder / "dsh")})
        await own.start(ready=False)
        await until(lambda: "HARNESS_UNSUPPORTED" in own.output and said in own.output, lambda: own.output)


async def test_a_borrowed_session_gets_its_own_model_back_and_its_home_sends_no_file(attached):
    gateway, theirs = attached
    owner = gateway.owner()
    async with theirs.browser() as browser:
        await (await browser.type(session_id := await browser.new_session(), "at the desk"))
        await owner.ask(f"/resume {session_id}", "Resumed")
        await owner.ask("/model deepseek-flash", "deepseek-flash")
        await owner.ask("on the train")
        await owner.ask("/goal Finish", "Finish")
        await owner.ask("/goal run", "begun in the Harness itself")
        await (await browser.type(session_id, "back at the desk"))
        await gateway.model_hears("back at the desk")
    assert [r.body["model"] for r in gateway.model.requests] == [
        "deepseek-v4-pro",
        "deepseek-flash",
        "deepseek-v4-pro",
    ]
    refused = await gateway.run("send", "owner", "--file", str(theirs.home / "profiles/web/cordis.patch.yml"))
    assert refused.returncode == 1 and "never sent" in refused.stderr
