"""The embedded Harness: quiet, guarded, behind proxies, and never left behind."""

import asyncio
import json
import re
import shutil
import signal
from contextlib import AsyncExitStack

import aiohttp
import psutil
import pytest
from aiohttp import web
from yarl import URL

from dsh_switchboard.harness.feed import Feed
from dsh_switchboard.harness.presets import RESTRICTED_PRESET, SCRIPTS
from dsh_switchboard.harness.rpc import Login, Rpc
from dsh_switchboard.net.serve import serve
from dsh_switchboard.testing import script
from dsh_switchboard.testing.rig import KEY, is_alive
from dsh_switchboard.testing.steps import shell, shell_with_approval
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import stage
from tests.support.own_harness import Browser
from tests.support.proxies import Proxy
from tests.support.telegram import TOKEN


async def browser_login(gateway):
    link = URL((await until(lambda: re.findall(r"browser UI: (\S+)", gateway.output)))[-1])
    return Login(str(link.origin()), link.query["token"])


async def test_it_sends_the_model_nothing_but_the_turn(shared):
    await shared.owner().ask("quiet please")
    (request,) = [r for r in shared.model.requests if "quiet please" in json.dumps(r.body)]
    assert not [key for key in request.body if key.startswith("dsh_")]
    remotes = {c.raddr.ip for c in shared.harness().net_connections() if c.raddr}
    assert remotes == {"127.0.0.1"} and shared.harness().environ()["DSH_TELEMETRY_DISABLED"] == "1"


async def test_it_gets_no_channel_secret_and_its_plugin_endpoint_needs_the_token(shared):
    assert TOKEN not in str(shared.harness().environ())
    endpoint = json.loads((shared.home / "harness" / "switchboard/endpoint.json").read_text())
    async with aiohttp.ClientSession() as http:
        assert (await http.post(endpoint["url"] + "/step", json={})).status == 401
        assert (await http.get(shared.contact["url"] + "/terminal")).status == 401
    assert shared.home.stat().st_mode & 0o777 == 0o700


async def test_search_takes_the_key_to_the_host_that_it_was_given_for(shared):
    await shared.member().ask(script({"tool": "web_search", "input": {"queries": ["whales"]}}), "result:")
    (search,) = [request for request in shared.model.requests if request.body["model"] != "deepseek-flash"]
    assert (search.path, search.headers["x-api-key"]) == ("/v1/messages", KEY)


async def test_our_tools_check_their_arguments(shared):
    await shared.owner().ask(script({"tool": "progress_note", "input": {"note": 5}}), "note: Input should be")


@pytest.mark.needs("bwrap")
async def test_background_jobs_and_subagents_report_to_the_chat(shared):
    owner = shared.owner()
    await owner.ask(script(shell("sleep 0.5", run_in_background=True)), "started background job")
    await owner.expect("echo: background job")
    child = {"description": "Help", "prompt": script({"text": "the child's finding", "hold": "child"})}
    await owner.ask(script({"tool": "subagent", "input": child}), "started subagent")
    shared.model.release("child")
    await owner.expect("the child's finding")


@pytest.mark.parametrize("api", ["openai", "anthropic"])
async def test_another_provider_gets_its_own_key_and_no_search_is_offered(own, api):
    del own.env["DEEPSEEK_API_KEY"]
    provider = {
        "api": api,
        "url": f"{own.model.url}/other/v1",
        "key": "the-other-key",
        "models": ["org/small"],
    }
    own.configure(providers={"本地": provider}, harness={"model": "org/small"})
    await own.start()
    await own.owner().ask(script({"tool": "progress_note", "input": {"note": "hi"}}), "result: Shown.")
    await own.member().ask("and in chat mode")
    for request in own.model.requests:
        assert request.path.startswith("/other/v1/") and request.body["model"] == "org/small"
        assert "the-other-key" in str(request.headers) and "web_search" not in request.tools


async def test_without_a_key_it_starts_and_says_what_is_missing(own):
    del own.env["DEEPSEEK_API_KEY"]
    await own.start()
    await own.owner().ask("hello", "MISSING_CREDENTIAL")
    assert "There is no model key" in own.output


async def test_an_unreachable_model_is_a_network_error_after_visible_retries(own):
    own.env["DEEPSEEK_BASE_URL"] = "http://127.0.0.1:9"
    await own.start()
    owner = own.owner()
    await owner.ask("hello", "The model did not answer; attempt")
    await until(lambda: "NETWORK" in owner.texts[-1], timeout=60)


async def test_a_plugin_that_the_harness_skips_in_silence_stops_every_session(own):
    scripts = shutil.copytree(SCRIPTS, own.folder / "scripts")
    (scripts / "package.json").write_text('{"name": "x", "version": "1.0.0", "engines": {"dsh": ">=99"}}')
    own.customise(
        f"import pathlib, dsh_switchboard.harness.presets as p; p.SCRIPTS = pathlib.Path({str(scripts)!r})",
    )
    await own.start(ready=False)
    own.member().say("unguarded?")
    await until(lambda: "GUARD_MISSING" in own.output)
    await own.telegram.all_confirmed()
    assert await own.health() == 503 and not own.model.requests


async def test_a_session_that_fell_back_to_the_standard_preset_is_refused(own):
    own.customise(
        "from dsh_switchboard.harness.rpc import Rpc\n"
        "call = Rpc.call\n"
        "def misspelt(self, method, **args):\n"
        "    args.get('request', {}).pop('agentPreset', None)\n"
        "    return call(self, method, **args)\n"
        "Rpc.call = misspelt\n",
    )
    await own.start()
    await own.member().ask("give me a shell", "GUARD_MISSING")
    assert not own.model.requests


@pytest.fixture(scope="module")
async def with_ui(tmp_path_factory):
    async with stage(tmp_path_factory.mktemp("ui")) as gateway:
        gateway.env["HOME"] = str(gateway.folder)
        gateway.configure(harness={"web_ui": True, "model": "deepseek-v4-pro"})
        await gateway.start()
        yield gateway


async def test_the_first_turn_does_not_wait_for_80_mb_to_be_unpacked(with_ui):
    await with_ui.member().ask("hello")
    assert not list(with_ui.folder.glob(".cache/pkg/*/**/system.node"))


async def test_with_the_browser_ui_its_workspaces_work_and_its_own_sessions_are_left_alone(with_ui):
    await with_ui.owner().ask("ours")
    await with_ui.member().ask("dsh-session:abc would fail the turn", "would fail the turn")
    async with Rpc.connect(await browser_login(with_ui)) as rpc:
        assert (await rpc.call("workspace/create", request={"path": str(with_ui.folder)}))["created"]
        plugins = (await rpc.call("pluginInventory/list"))["entries"]
        assert not [p["entryId"] for p in plugins if p["enabled"] and p["fiberPhase"] != "active"]
        for preset, steps in (("standard", []), (RESTRICTED_PRESET, [{"tool": "working_directory"}])):
            made = await rpc.call(
                "session/create", request={"cwd": str(with_ui.workspace), "agentPreset": preset}
            )
            await (
                await Browser(rpc, with_ui.folder).type(
                    made["sessionId"], f"theirs {preset} {script(*steps)}"
                )
            )
    assert "progress_note" not in with_ui.requests("theirs standard")[0].tools
    assert "not available" in with_ui.requests("theirs switchboard")[1].tool_result
    assert "deepseek-v4-pro" not in (with_ui.home / "harness/profiles/web/cordis.patch.yml").read_text()


async def test_a_prompt_that_left_the_queue_but_is_not_yet_logged_counts_as_taken(with_ui):
    """In that gap the Harness's own check would take the same request a second time."""
    await with_ui.member().ask("warm")
    session_id, in_the_gap = with_ui.requests("warm")[0].session_id, asyncio.Event()

    async def never_answer(_request):
        in_the_gap.set()
        await asyncio.Future()

    app = web.Application()
    app.router.add_post("/step", never_answer)
    endpoint = with_ui.home / "harness" / "switchboard/endpoint.json"
    true_endpoint = endpoint.read_text()
    async with serve(app) as url, Rpc.connect(await browser_login(with_ui)) as rpc:
        endpoint.write_text(json.dumps({"url": url, "token": ""}))
        await (await Feed.open(rpc, session_id, 1, lambda: None)).prompt(
            "gap", "hi", steer=False, timezone="UTC"
        )
        await in_the_gap.wait()
        transcript = (await Feed.open(rpc, session_id, 1, lambda: None)).transcript
        assert (list(transcript.queued), transcript.turn.steps) == ([], 0)
        assert [item.ticket for item in transcript.turn.inputs] == ["gap"]
    endpoint.write_text(true_endpoint)


@pytest.mark.parametrize("victim", ["gateway", "harness"])
async def test_kill_9_leaves_neither_the_harness_nor_its_commands_behind(lent, victim, tmp_path):
    owner, harness, pid_file = lent.owner(), lent.harness(), tmp_path / "pid"
    await owner.ask(script(shell_with_approval(f"echo $$ > {pid_file}; exec sleep 100")), "Allow")
    owner.say("yes")
    command = psutil.Process(int(await until(lambda: pid_file.exists() and pid_file.read_text())))
    await (lent.stop(signal.SIGKILL) if victim == "gateway" else lent.kill_harness())
    await until(lambda: not is_alive(harness) and not is_alive(command), "the orphans to end")


async def test_once_it_has_grown_it_is_renewed_when_idle_and_not_before(own):
    own.configure(harness={"renew_above_mib": 1})
    await own.start()
    member, first = own.member(), own.harness()
    text = "word " * 60 + "end"
    await member.ask(script({"text": text, "delay": 0.2}), text)
    assert is_alive(first) and len(own.model.requests) == 1
    await until(lambda: not is_alive(first))
    await member.ask("renewed")
    assert text in str(own.requests("renewed")[0].body)


async def test_without_a_sandbox_it_says_what_to_install_and_runs_no_command(own):
    no_backend = "ctx.sandbox.internals.chain = []"
    scripts = shutil.copytree(SCRIPTS, own.folder / "scripts")
    probe = scripts / "sandbox-probe.mjs"
    probe.write_text(
        probe.read_text().replace("  ctx.sandbox.confine", f"  {no_backend};\n  ctx.sandbox.confine")
    )
    own.customise(
        f"import pathlib, dsh_switchboard.harness.presets as p; p.SCRIPTS = pathlib.Path({str(scripts)!r})",
    )
    await own.start()
    await until(lambda: "install bubblewrap" in own.output)
    await own.owner().ask(script(shell("touch ran")), "NO_SANDBOX")
    assert not (own.workspace / "ran").exists()


@pytest.mark.needs("curl")
@pytest.mark.parametrize(("scheme", "source"), [("http", "setting"), ("socks", "system")])
async def test_c9_one_proxy_covers_the_channel_the_model_the_shell_and_checked_fetches(own, scheme, source):
    async def page(_request):
        return web.Response(text="a public page " + "鲸" * 90_000)

    app = web.Application()
    app.router.add_get("/", page)
    async with AsyncExitStack() as stack:
        site = URL(await stack.enter_async_context(serve(app))).port
        ports = {"tg.test": URL(own.telegram.url).port, "model.test": URL(own.model.url).port}
        proxy = Proxy(scheme, ports | dict.fromkeys(["public.test", "sneaky.test", "printer.lan"], site))
        await stack.enter_async_context(proxy.running())
        own.customise(
            "import socket\n"
            "real, names = socket.getaddrinfo, {'public.test': '198.18.0.5', 'sneaky.test': '127.0.0.1'}\n"
            "socket.getaddrinfo = lambda host, *rest, **more: real(names.get(host, host), *rest, **more)\n",
        )
        own.env |= {"DEEPSEEK_BASE_URL": "http://model.test"} | (
            {"ALL_PROXY": proxy.url} if source == "system" else {}
        )
        own.configure(
            proxy=proxy.url if source == "setting" else None,
            channels={"tg": {"api_url": "http://tg.test"}},
            harness={"env": {"GREETING": "你好"}},
        )
        await own.start()
        owner, member = own.owner(), own.member()
        await owner.ask(
            script(shell_with_approval("echo $GREETING; curl -s public.test | head -c 13")), "Allow"
        )
        await owner.ask("yes", "result: 你好\na public page")
        hosts = ("public.test", "sneaky.test", "printer.lan")
        await member.ask(
            script(*({"tool": "web_fetch", "input": {"url": f"http://{h}/"}} for h in hosts)), "result:"
        )
        fetched, *refused = (request.tool_result for request in own.requests("web_fetch")[1:])
        assert "a public page" in fetched and "/tmp" not in fetched
        assert refused == [f"Error: {host} is not a public host" for host in hosts[1:]]
        assert set(proxy.asked_for) == {"tg.test", "model.test", "public.test"}
        await own.stop()
