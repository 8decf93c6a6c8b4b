"""What `switchboard import` writes starts and answers: all five bridges, in one gateway."""

import json

import aiohttp
import pytest

from dsh_switchboard.config.edit import save_settings
from dsh_switchboard.config.home import Home
from dsh_switchboard.testing import script
from dsh_switchboard.testing.platform import Place, Talk
from dsh_switchboard.testing.steps import call
from tests.support import onebot, telegram, wecom
from tests.support.gateway import stage
from tests.support.mail import AgentlyPost
from tests.support.old_bridges import QQ_GROUP, QQ_OWNER, harness_home, qq_bridge, write

TASK_TOKEN = "the-old-task-token"
PATCH = """\
- id: wecom-channel
  name: deepseek-harness-wecom
  config:
    botId: !!js process.env.WECOM_BOT_ID
    cwd: !!js process.env.DSH_WECOM_CWD ?? process.cwd()
    websocketUrl: {wecom}
    singlePolicy: allowlist
    singleAllowFrom: [listed]
- insert:
    - {{id: tasks, name: dsh-agent-bridge, config: {{port: {port}}}}}
    - {{id: mail, name: dsh-qq-agent-mail, config: {mail}}}
"""


@pytest.fixture(scope="module")
async def moved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("import")
    async with (
        onebot.OneBot().running() as qq,
        wecom.WeCom().running() as work,
        AgentlyPost(folder / "cli").running() as post,
        stage(folder) as gateway,
    ):
        gateway.qq, gateway.work, gateway.post, gateway.port = qq, work, post, gateway.free_port()
        gateway.configure(channels=None, workspaces={"blog": str(folder / "blog")})
        del gateway.env["TELEGRAM_TOKEN"]
        mail = {"cliPath": post.settings()["cli_path"], "extraEnv": post.settings()["extra_env"]}
        patch = PATCH.format(wecom=work.url, port=gateway.port, mail=json.dumps(mail))
        dsh = harness_home(
            folder / "dsh", patch, DSH_TELEGRAM_BOT_TOKEN=telegram.TOKEN, WECOM_BOT_SECRET=wecom.SECRET
        )
        write(dsh, {".env": f"WECOM_BOT_ID={work.bot_id}", "agent-group-bridge.token": f"{TASK_TOKEN}\n"})
        write(dsh, {"tg-bridge/config.json": {"allowedUserIds": [77]}})
        snowluma = {"wsUrl": qq.settings()["url"], "accessToken": onebot.TOKEN}
        old = qq_bridge(folder / "qq-bridge", "chat", snowluma=snowluma)
        done = await gateway.run("import", str(old), str(dsh), "--yes")
        assert done.returncode == 0, done.stderr
        shown = done.stdout + (gateway.home / "config.toml").read_text(encoding="utf-8")
        assert not any(each in shown for each in (telegram.TOKEN, wecom.SECRET, onebot.TOKEN, TASK_TOKEN))
        save_settings(Home(gateway.home), ("channels", "telegram"), {"api_url": gateway.telegram.url})
        await gateway.start()
        yield gateway


async def has_shell(gateway, talk, text):
    await talk.ask(text)
    return "bash" in (await gateway.model_hears(text)).tools


async def test_a_qq_group_is_answered_unmentioned_and_in_character(moved):
    await Talk(moved.qq, Place("555", str(QQ_GROUP))).ask("今天摸鱼")
    assert "爱晒太阳的海豹" in str((await moved.model_hears("今天摸鱼")).body)


async def test_the_qq_owner_gains_no_shell(moved):
    assert not await has_shell(moved, Talk(moved.qq, Place(str(QQ_OWNER))), "from qq")


async def test_those_who_had_a_shell_keep_it(moved):
    assert await has_shell(moved, moved.telegram.chat(77), "from telegram")
    assert await has_shell(moved, Talk(moved.work, Place("listed")), "from wecom")


async def test_the_agent_reads_the_old_mailbox(moved):
    moved.post.deliver("sender@out.example", "an old letter", "hello")
    await moved.telegram.chat(77).ask(script(call("mail_list")), "an old letter")
    assert moved.post.get("calls")


async def test_the_old_token_runs_a_task(moved):
    headers = {"Authorization": f"Bearer {TASK_TOKEN}"}
    async with aiohttp.ClientSession(f"http://127.0.0.1:{moved.port}", headers=headers) as http:
        task = await (await http.post("/run", json={"task": "tidy the blog"})).json()
        status = await (await http.get("/status", params={"taskId": task["taskId"], "wait": 30})).json()
    assert status["status"] == "completed" and "tidy the blog" in status["result"]
