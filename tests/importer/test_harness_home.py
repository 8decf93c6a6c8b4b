"""The bridges that live in a Harness's home."""

import pytest

from dsh_switchboard.cli.process import read_config
from dsh_switchboard.model.problem import SetupError
from tests.support.old_bridges import contents, harness_home, write

WECOM = """\
- id: wecom-channel
  name: deepseek-harness-wecom
  config:
    botId: !!js process.env.WECOM_BOT_ID
    websocketUrl: ws://127.0.0.1:9
"""
LISTED = "    singlePolicy: allowlist\n    singleAllowFrom: [张三, 0012]\n"


@pytest.fixture
def dsh(tmp_path):
    secrets = {"WECOM_BOT_SECRET": "wecom-secret", "DSH_TELEGRAM_BOT_TOKEN": "1:telegram-token"}
    folder = harness_home(tmp_path / "dsh", DEEPSEEK_API_KEY="sk-old-key", **secrets)
    return write(folder, {".env": "\ufeffWECOM_BOT_ID=aib-1\r\n"})


def patched(dsh, text):
    return write(dsh, {"profiles/web/cordis.patch.yml": text}) / "profiles/web/cordis.patch.yml"


def test_telegrams_people_limits_and_key(dsh, home, move_in, said):
    config = {"allowedUserIds": [11.0, "12", "-1005"], "cwd": "~/项目", "lang": "ru", "turnIdleMs": 45_000}
    config |= {"fallbackModels": ["relay/qwen"], "voice": {"enabled": True, "model": "base"}}
    settings = move_in(write(dsh, {"tg-bridge/config.json": config}) / "tg-bridge")
    channel = settings.channels["telegram"]
    assert (channel.owners, channel.allow_groups, channel.operators) == (("11", "12"), ("-1005",), ())
    assert (settings.language, settings.timeouts.turn, settings.max_parallel) == ("ru", 45, 3)
    assert (settings.workspace.name, settings.voice.model) == ("项目", "base")
    assert settings.chats["telegram:group:-1005"].mode == "agent"
    assert read_config(home).deepseek.key == "sk-old-key" and "Settings: fallbackModels." in said()


@pytest.mark.parametrize(
    "relay",
    [
        {".env": "DEEPSEEK_BASE_URL=http://127.0.0.1:9"},
        {"cordis.patch.yml": "- {id: llm-deepseek, config: {baseURL: 'http://127.0.0.1:9'}}"},
    ],
)
def test_a_relays_key_is_left_behind(dsh, home, move_in, said, relay):
    move_in(write(dsh, {"tg-bridge/config.json": {"allowedUserIds": []}} | relay))
    assert not read_config(home).has_model and "No model key" in said()


def test_a_variable_that_would_put_another_bot_under_these_lists_is_refused(dsh, home, move_in, monkeypatch):
    monkeypatch.setenv("TELEGRAM_TOKEN", "2:another")
    with pytest.raises(SetupError, match="sets TELEGRAM_TOKEN to another value"):
        move_in(write(dsh, {"tg-bridge/config.json": {"allowedUserIds": [1]}}))
    assert not home.path.exists()


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", {"private": "open", "groups": "open", "operators": ()}),
        (LISTED, {"private": "allowlist", "operators": ("张三", "0012"), "owners": ()}),
        (LISTED + "    agentPreset: no-shell\n", {"operators": (), "allow_users": ("张三", "0012")}),
        ("    singlePolicy: disabled\n    singleAllowFrom: [a]\n", {"private": "disabled", "operators": ()}),
        (
            "    groupPolicy: allowlist\n    groupAllowFrom: [a]\n",
            {"groups": "allowlist", "allow_groups": (), "operators": (), "allow_users": ()},
        ),
        ("    singlePolicy: !!js process.env.WECOM_POLICY ?? 'open'\n", {"private": "allowlist"}),
    ],
)
def test_wecom_admits_no_more_than_it_did(dsh, move_in, more, expected):
    settings = move_in(patched(dsh, WECOM + more))
    assert settings.channels["wecom"].model_dump(include=set(expected)) == expected
    assert (settings.channels["wecom"].bot_id, settings.timeouts.approval) == ("aib-1", 240)


def test_rows_are_layered_as_the_harness_layers_them(dsh, move_in, said):
    files = {
        "profiles/web/package.json": {"dsh": {"profile": {"bundles": ["dsh-qq-agent-mail"]}}},
        "profiles/web/node_modules/dsh-qq-agent-mail/cordis.patch.yml": (
            "- insert: [{id: post, name: dsh-qq-agent-mail, config: {autoConfirm: true}}]"
        ),
        "cordis.patch.yml": "- {id: wecom-channel, disabled: true}",
    }
    own = "- {id: post, config: {timeoutMs: 1500, env: {AGENTLY_ACCESS_TOKEN: mail-token}, odd: 1}}"
    channels = move_in(patched(write(dsh, files), WECOM + own)).channels
    mail, report = channels["mail"], said()
    assert list(channels) == ["mail"] and "its row is disabled" in report and "Settings: odd." in report
    assert (mail.backend, mail.private, mail.share_with_harness) == ("agently", "disabled", True)
    assert (mail.auto_confirm, mail.command_timeout) == (False, 1.5)
    assert mail.extra_env == {"AGENTLY_ACCESS_TOKEN": "mail-token"} and "mail-token" not in report


def test_with_no_source_the_usual_home_is_read_once(dsh, home, move_in):
    patched(write(dsh, {"tg-bridge/config.json": {"allowedUserIds": [1]}}), WECOM)
    assert list(move_in().channels) == ["telegram", "wecom"]
    written = contents(home.path)
    move_in()
    assert contents(home.path) == written


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("- {id: x, name: dsh-agent-bridge}", "may be another plugin"),
        (WECOM + "    secretRef: WECOM_OTHER\n", "what secretRef names"),
        (WECOM.replace("WECOM_BOT_ID", "WECOM_OTHER"), "no botId"),
    ],
)
def test_a_bridge_without_its_credentials_is_left_behind(dsh, move_in, said, patch, cause):
    with pytest.raises(SetupError, match="Nothing could be imported"):
        move_in(patched(dsh, patch))
    assert cause in said()


def test_a_broken_patch_names_the_line_and_not_its_text(dsh, move_in):
    with pytest.raises(SetupError, match=r"line 2: this is not YAML\.$"):
        move_in(patched(dsh, "- id: a\n  secret: b: c\n"))
