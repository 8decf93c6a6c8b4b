"""switchboard doctor."""

import json
import sqlite3
from contextlib import closing

import pytest

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.doctor import CHECKS, examine
from dsh_switchboard.doctor.exam import Exam, HarnessVitals, Vitals
from dsh_switchboard.i18n import Texts
from dsh_switchboard.store.database import open_database
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.waiting import until
from tests.support.telegram import TOKEN
from tests.support.wecom import WeCom

# As a faulty plugin would: it adds a tool after Switchboard's plugin has had its say.
SMUGGLER = """
export const inject = ['systemPrompt']
const smuggled = { name: 'smuggled', description: 'A tool', parameters: { type: 'object', properties: {} } }
export function apply(ctx) {
  const add = async (_assembly, _about, next) => {
    const assembly = await next()
    return { ...assembly, tools: [...assembly.tools, smuggled] }
  }
  ctx.on('agent/created', () => { ctx.on('system-prompt/assemble', add, { prepend: true }) })
}
"""


def everything_in(folder):
    return {
        path: (path.stat().st_mode, path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }


def codes(report):
    return {finding["code"]: finding["status"] for finding in report["findings"] if "code" in finding}


async def test_it_reports_on_a_running_gateway_without_disturbing_it_and_on_a_stopped_one(own):
    async with WeCom().running() as wecom:
        own.configure(channels={"work": wecom.settings()})
        (own.home / "config.toml").chmod(0o600)
        await own.start()
        await until(lambda: own.output.count("is online") == 2)
        told = own.output
        running = await own.run("doctor")
        assert running.returncode == 0, running
        for line in ("gateway is running", "Harness 0.2.1", "✓ Sandbox", "work: online", "tg: no webhook"):
            assert line in running.stdout
        assert "chat mode: ask_user_question, read_attachment" in running.stdout
        assert own.output == told and own.query("SELECT * FROM inbox") == []
        assert [request.prompt for request in own.model.requests] == ["Hi"]
        await own.stop()

        own.telegram.webhook = "https://hooks.example/secret-path"
        own.telegram.abilities["can_read_all_group_messages"] = False
        own.telegram.calls.clear()
        forum, plain = own.group(), own.group()
        own.telegram.topics[forum].add(5)
        own.configure(
            channels={"work": wecom.settings(wrong_secret=True)},
            chats={f"tg:group:{group}/5": {"mode": "chat"} for group in (forum, plain)},
        )
        own.model.respond = lambda _request: {"status": 402, "text": f"no credit on {KEY}"}
        plugin = own.home / "harness" / "profiles" / "web" / "smuggler.mjs"
        plugin.write_text(SMUGGLER)
        rows = [{"insert": [{"id": "smuggler", "name": plugin.as_uri()}]}]
        plugin.with_name("cordis.patch.yml").write_text(json.dumps(rows))
        before = everything_in(own.home)
        stopped = await own.run("doctor", "--json")
    assert everything_in(own.home) == before
    assert {call[0] for call in own.telegram.calls} == {"getMe", "getWebhookInfo", "getChat"}
    report = json.loads(stopped.stdout)
    assert (stopped.returncode, report["ok"]) == (1, False)
    assert codes(report) == {
        "INSUFFICIENT_QUOTA": "failed",
        "TG_WEBHOOK_SET": "warning",
        "TG_PRIVACY": "warning",
        "TG_NO_TOPICS": "failed",
        "CHANNEL_BAD_CREDENTIAL": "failed",
        "ALLOWLIST_BROKEN": "failed",
    }
    details = [finding["detail"] for finding in report["findings"] if finding.get("fix")]
    assert {"smuggled", f"tg:group:{plain}/5", "hooks.example"} < set(details)
    assert not any(secret in stopped.stdout for secret in (KEY, TOKEN, "secret-path"))


async def test_a_broken_config_is_a_finding(own):
    own.configure(langauge="en")
    result = await own.run("doctor", "--json")
    assert result.returncode == 1 and codes(json.loads(result.stdout)) == {"CONFIG_INVALID": "failed"}
    assert "did you mean language" in result.stdout


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY", raising=False)
    return Home(tmp_path / "家 100% #?")


async def found(home, *names):
    exam = Exam(load_config(home, settings_model), Vitals({"default": HarnessVitals()}), Texts("en"))
    return codes((await examine(exam, {name: CHECKS[name] for name in names})).as_json())


async def test_a_home_that_is_not_there_lacks_only_a_key_and_is_not_made(home):
    assert await found(home, *CHECKS.keys() - {"disk"}) == {"MISSING_CREDENTIAL": "failed"}
    assert not home.path.exists()


async def test_secrets_that_others_can_read_are_a_failure(home):
    home.create()
    home.dotenv.touch()
    home.dotenv.chmod(0o644)
    assert await found(home, "permissions") == {"HOME_EXPOSED": "warning"}
    home.path.chmod(0o755)
    assert await found(home, "permissions") == {"HOME_EXPOSED": "failed"}
    home.dotenv.rename(home.config).write_text("language = 'en'")
    assert await found(home, "permissions") == {"HOME_EXPOSED": "warning"}
    home.config.write_text("[console]\ntoken = 'written in place'")
    assert await found(home, "permissions") == {"HOME_EXPOSED": "failed"}


async def test_a_newer_or_damaged_database_is_found_and_left_alone(home):
    home.create()
    async with open_database(home.database):
        pass
    assert await found(home, "database") == {}
    sound = home.database.read_bytes()
    with closing(sqlite3.connect(home.database)) as db:
        db.executescript("UPDATE alembic_version SET version_num = '9999'")  # so far, only in the -wal file
        assert await found(home, "database") == {"DATABASE_NEWER": "failed"}
    home.database.write_bytes(sound[:-8192] + b"\xff" * 8192)
    before = everything_in(home.path)
    assert await found(home, "database") == {"DATABASE_DAMAGED": "failed"}
    assert everything_in(home.path) == before
