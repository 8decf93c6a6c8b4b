"""The command line, as a newcomer meets it."""

import asyncio
import re
import tomllib

from dsh_switchboard.testing import script
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.steps import ask, hold, question, shell_with_approval
from dsh_switchboard.testing.waiting import until
from tests.support.telegram import TOKEN
from tests.support.terminal import terminal


def as_new_install(gateway):
    """No key and no config; Telegram's default address is pointed at the stand-in."""
    (gateway.home / "config.toml").unlink()
    del gateway.env["DEEPSEEK_API_KEY"], gateway.env["TELEGRAM_TOKEN"]
    gateway.customise(
        "from dsh_switchboard.channels.telegram.settings import TelegramSettings as T\n"
        "from dsh_switchboard.config.settings import ConsoleSettings as C\n"
        f"T.model_fields['api_url'].default = {gateway.telegram.url!r}\n"
        "C.model_fields['port'].default = 0\n"
    )


async def test_the_first_run_asks_checks_writes_and_ends_with_an_answer_in_telegram(own):
    as_new_install(own)
    usual = own.model.respond
    own.model.respond = lambda r: usual(r) if r.headers["x-api-key"] == KEY else {"status": 401}
    with terminal(own) as screen:
        await screen.answer("DeepSeek API key:", "sk-mistyped-key", hidden=True)
        await screen.expect("refused the API key")
        await screen.answer("DeepSeek API key:", f" {KEY} ", hidden=True)
        await screen.answer("CNY or USD", "usd")
        await screen.answer("USD a month", "$12,5")
        await screen.answer("Channel to connect", "telegram")
        await screen.answer("Bot token", "not a token", hidden=True)
        await screen.expect("looks like")
        await screen.answer("Bot token", TOKEN, hidden=True)
        user = own.stranger()
        await user.ask(await screen.expect(r"/pair \S+"), "Your role: owner")
        await user.ask("hello from my phone")
        screen.type("\x03")
        assert await screen.exit_code() == 0
        assert KEY not in screen.text and TOKEN not in screen.text
    config, secrets = (own.home / "config.toml").read_text(), own.home / ".env"
    assert tomllib.loads(config)["channels"] == {
        "telegram": {"type": "telegram", "token": "${TELEGRAM_TOKEN}"}
    }
    assert tomllib.loads(config)["budget"] == {"currency": "USD", "overall_monthly": 12.5}
    assert config.count("#") > 5 and KEY not in config
    assert KEY in secrets.read_text() and secrets.stat().st_mode & 0o777 == 0o600


async def test_init_sets_up_a_local_endpoint_and_its_pairing_code_works_at_the_next_start(own):
    as_new_install(own)
    own.model.listed = [{"id": "tiny", "meta": {"n_ctx": 4096}}]  # as llama.cpp says it
    with terminal(own, "init") as screen:
        await screen.answer("DeepSeek API key:", "", hidden=True)
        await screen.answer("Endpoint address", "localhost")
        await screen.answer("Endpoint address", own.model.url)
        await screen.answer("openai or anthropic", "")
        await screen.answer("Its key", "", hidden=True)
        await screen.answer(r"Model \[tiny\]:", "")
        await screen.expect("context window is 4,096 tokens")
        await screen.answer("CNY or USD", "")
        await screen.answer("CNY a month", "")
        await screen.answer("Channel to connect", "telegram")
        await screen.answer("Bot token", TOKEN, hidden=True)
        pair = await screen.expect(r"/pair \S+")
        assert await screen.exit_code() == 0
    await own.start()
    user = own.stranger()
    await user.ask(pair, "owner")
    await user.ask("too much for its window", "CONTEXT_FULL")
    await user.ask("/mode chat", "chat")
    await user.ask("on a local model")
    request = own.requests("on a local model")[0]
    assert request.path == "/v1/chat/completions" and 1000 < request.body["max_completion_tokens"] < 4096


async def test_chat_streams_asks_and_stops_through_a_running_gateway(shared):
    with terminal(shared, "chat") as screen:
        await screen.answer("›", script(hold("tty", "so far so good")))
        await screen.expect(r"Step 1\s+so far so good")
        screen.type("\x03")
        await screen.answer(
            "Stopped\\.", script(shell_with_approval("echo $((6*7))"), ask(question("Tea?", "Green")))
        )
        await screen.answer("or /reject", "y")
        await screen.answer("1\\. Green", "1")
        await screen.expect(r'result: .*\["Green"\]')
        assert shared.requests("6*7")[1].tool_result == "42\n"
        assert await screen.leave() == 0


async def test_chat_works_with_no_gateway_running_and_keeps_its_session(own):
    assert (await own.run("chat", "first", "words")).stdout == "echo: first words\n"
    with terminal(own, "chat") as screen:
        await screen.answer("›", "second")
        await screen.expect("echo: second")
        assert "already running" in (await own.run()).stderr
        assert await screen.leave() == 0
    assert "first words" in str(own.requests("second")[0].body)
    assert not own.telegram.calls


async def test_in_a_script_an_approval_is_rejected_and_a_failure_is_the_exit_code(shared):
    marker = shared.folder / "unattended"
    rejected = await shared.run("chat", script(shell_with_approval(f"touch {marker}")))
    assert "the user rejected" in rejected.stdout and "Allow bash?" in rejected.stderr and not marker.exists()
    failed = await shared.run("chat", script({"status": 402}))
    assert (failed.returncode, failed.stdout) == (1, "") and "INSUFFICIENT_QUOTA" in failed.stderr
    assert "INSUFFICIENT_QUOTA" in (await shared.run("chat", "/retry")).stderr


async def test_ctrl_c_withdraws_a_one_shot_message_that_is_still_in_line(shared):
    running = asyncio.create_task(shared.run("chat", script(hold("ahead"))))
    await shared.model_hears("ahead")
    with terminal(shared, "chat", "changed my mind") as screen:
        await until(lambda: shared.query("SELECT id FROM inbox WHERE message LIKE '%my mind%'"))
        screen.type("\x03")
        assert await screen.exit_code() == 1
    shared.model.release("ahead")
    assert (await running).stdout == "released ahead\n"
    await shared.run("chat", "one more")
    assert not shared.requests("changed my mind")


async def test_c10_emoji_survive_a_locale_that_lacks_them_and_escapes_do_not(shared):
    legacy = {"LANG": "C", "PYTHONIOENCODING": "gbk", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = await shared.run("chat", stdin="鲸 🐋 \x1b[2J".encode(), **legacy)
    assert result.stdout == "echo: 鲸 🐋 \ufffd[2J\n"


async def test_a_second_instance_on_one_home_is_refused(shared):
    second = await shared.run("run")
    assert second.returncode == 1 and f"already running on {shared.home}" in second.stderr
    await shared.owner().ask("the first is unharmed")


async def test_the_demo_needs_no_key_says_it_is_scripted_and_leaves_nothing(own):
    as_new_install(own)
    with terminal(own, "demo") as screen:
        await screen.expect("model is scripted")
        await screen.answer("or /reject", "yes")
        await screen.answer("2\\. Rice", "2")
        assert await screen.exit_code() == 0
        assert re.search(r"lemons[^$]*Hello from outside the sandbox[^$]*Rice", screen.text)
    assert not list(own.home.iterdir()) and not own.model.requests


async def test_a_mistake_in_the_config_names_the_file_the_key_and_the_fix(own):
    own.configure(channels={"tg": {"ownres": [1]}})
    result = await own.run()
    assert result.returncode == 1
    said = "channels.tg.ownres: no such setting; did you mean owners."
    assert result.stderr == f"switchboard: {own.home / 'config.toml'}: {said}\n"


async def test_a_taken_port_is_reported_and_the_rest_starts(own):
    own.configure(console={"port": int(own.model.url.rpartition(":")[2])})
    await own.start()
    await until(lambda: "is taken" in own.output)
    await own.owner().ask("all the same")
