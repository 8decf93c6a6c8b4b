import json
import re
import sqlite3
from contextlib import closing

import pytest

from dsh_switchboard.channels.onebot.settings import SHIELD
from dsh_switchboard.cli.importing import import_bridges
from dsh_switchboard.config.draft import drafting
from dsh_switchboard.config.personas import read_persona
from dsh_switchboard.core import access
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.problem import SetupError
from tests.support.old_bridges import contents, harness_home, qq_bridge, write


@pytest.fixture
def old(tmp_path):
    return tmp_path / "机器人"


def slang_of(home):
    with closing(sqlite3.connect(home.database)) as db:
        return set(db.execute("SELECT address, term, status, count FROM slang"))


def test_triggers_limits_personas_and_slang_are_kept(old, home, move_in, said):
    write(qq_bridge(old), {"state/initial-prompts.json": {"group:20001": {"text": "读书会"}}})
    before = contents(old)
    settings = move_in(old)
    group = settings.chats["qq:group:20001"]
    assert (group.mode, group.persona, group.keywords, group.chance) == (
        "autonomous",
        "小海豹",
        ("小海豹",),
        0,
    )
    assert (group.wakes_per_hour, group.sends_per_minute, group.sends_per_hour) == (5, 4, 30)
    assert (group.briefing, group.research_slang, settings.timeouts.approval) == ("读书会", False, 90)
    persona = read_persona(home, "小海豹")
    assert "少说话" in persona.prompt_in("social") and "少说话" not in persona.prompt_in("autonomous")
    assert "用工具" in persona.prompt_in("autonomous") and "用工具" not in persona.prompt_in("social")
    assert slang_of(home) == {
        *((f"qq:group:{group}", "摸鱼", "confirmed", 7) for group in (20001, 20002)),
        *((f"qq:group:{group}", "yyds", "rejected", 1) for group in (20001, 20002)),
        ("qq:group:20001", "开黑", "candidate", 1),
    }
    report = said()
    assert all(each in report for each in ("sendDelayMs", "autoResearch", "Qzone", "1 of 4 terms"))
    assert "old-http-token" not in report + home.config.read_text(encoding="utf-8")
    assert contents(old) == before


@pytest.mark.parametrize(
    ("written", "more", "alerts"),
    [
        (True, (), True),
        (False, None, True),
        ({"enabled": False, "extraPatterns": ["#x"]}, None, True),
        (
            {"notifyOwner": False, "extraPatterns": ["^#签到$", "^#抽卡", "^#(a|b)"]},
            ("#签到", "#抽卡*"),
            False,
        ),
    ],
)
def test_the_command_shield_is_kept(old, move_in, said, written, more, alerts):
    channel = move_in(qq_bridge(old, security={"commandShield": written})).channels["qq"]
    assert (channel.shield, channel.shield_alerts) == (() if more is None else (*SHIELD, *more), alerts)
    report = said()
    assert ("^#(a|b)" in report, "commandShield" in report) == (bool(more), False)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("chat", {"mode": "chat", "trigger": "all"}),
        ("reserved", {"mode": "social", "keywords": ("海豹",), "chance": 0.2, "openers": False}),
        ("simulation", {"mode": "autonomous"}),
    ],
)
def test_every_admitted_chat_gets_the_mode_and_the_owner_no_shell(old, move_in, mode, expected):
    chats = move_in(qq_bridge(old, mode)).chats
    assert set(chats) == {"qq:private:10001", "qq:private:10002", "qq:group:20001", "qq:group:20002"}
    assert all(chat.model_dump(include=set(expected)) == expected for chat in chats.values())


@pytest.mark.parametrize(
    ("changes", "people", "groups"),
    [
        ({"mode": "closed-agent"}, {1}, set()),
        ({"mode": "closed-agent", "ownerQQ": None, "allowAllWhenEmpty": True}, set(), set()),
        ({"allow": {}}, set(), set()),
        ({"allow": {"group": [5]}}, set(), {5}),
        ({"allow": {"privates": [2]}}, {2}, set()),
        ({"allow": {"private": [1, 2], "groups": [5, 6]}, "deny": {"private": [1], "group": [6]}}, {2}, {5}),
        ({"allow": {"private": [2]}, "deny": {"private": [2]}, "allowAllWhenEmpty": True}, set(), {5, 6}),
        ({"allow": {"groups": [5]}, "deny": {"private": [1]}, "allowAllWhenEmpty": True}, {2, 3}, {5}),
        ({"allow": {}, "allowAllWhenEmpty": True, "ignore": {"sendQQ": [1, 3]}}, {1, 2}, {5, 6}),
        ({"allow": {}, "allowAllWhenEmpty": "false"}, set(), set()),
        ({"allow": {}, "allowAllWhenEmpty": True, "speaking": "silent"}, set(), set()),
    ],
)
def test_nobody_is_heard_who_was_not(old, move_in, changes, people, groups):
    settings = move_in(write(qq_bridge(old, **{"ownerQQ": 1} | changes), {"state/slang.json": []}))
    rules = settings.channels["qq"]
    roles = {
        n: access.role_in_private(rules, access.standing_of_person(rules, str(n), None)) for n in (1, 2, 3)
    }
    assert {n for n, role in roles.items() if role >= Role.MEMBER} == people
    assert {n for n in (5, 6) if access.standing_of_group(rules, [str(n)], None) is Role.MEMBER} == groups
    for owner in rules.owners:
        assert (settings.chats[f"qq:private:{owner}"].mode == "agent") == ("mode" in changes)


@pytest.mark.parametrize(
    "saved",
    [
        {"settings.yaml": "qq-mode: {mode: closed-agent, ownerQQ: 7}"},
        {"profiles/web/cordis.patch.yml": "- {id: qq-mode, config: {mode: closed-agent, ownerQQ: '7'}}"},
    ],
)
def test_the_harnesss_settings_override_the_mode_and_the_owner(old, tmp_path, move_in, saved):
    dsh = write(harness_home(tmp_path / "elsewhere"), saved)
    assert {key: chat.mode for key, chat in move_in(qq_bridge(old), dsh).chats.items()} == {
        "qq:private:7": "agent"
    }


def test_the_sockets_token_is_that_of_the_same_account(old, move_in):
    def account(http, socket):
        servers = {
            "httpServers": [{"accessToken": http}],
            "wsServers": [{"port": 3001, "accessToken": socket}],
        }
        return {"networks": servers}

    files = {"config/onebot_1.json": account("other", "no"), "config/onebot_2.json": account("http", "yes")}
    snowluma = {"accessToken": "http", "homeDir": str(write(old / "snowluma", files))}
    assert move_in(qq_bridge(old, snowluma=snowluma)).channels["qq"].secrets == {"token": "yes"}


def test_a_bom_crlf_and_ids_as_strings_change_nothing(old, tmp_path, home, move_in, monkeypatch):
    clean = move_in(qq_bridge(old)), read_persona(home, "小海豹"), slang_of(home)
    for path, content in contents(old).items():
        text = re.sub(r"(?<= )(\d{5})\b", r'"\1"', content.decode())
        path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    home.path.rename(tmp_path / "clean")
    assert (move_in(old), read_persona(home, "小海豹"), slang_of(home)) == clean


def test_what_the_user_wrote_stays_and_a_second_import_adds_nothing(old, home, move_in, said):
    mine = '# mine\n[timeouts]\napproval = 5\n\n[channels.qq]\ntype = "onebot"\nlisten = 6199\n'
    write(home.path, {"config.toml": mine, ".env": "QQ2_TOKEN=mine\n", "personas/小海豹.md": "mine"})
    settings = move_in(qq_bridge(old))
    assert (settings.timeouts.approval, settings.channels["qq"].allow_groups) == (5, ())
    assert settings.channels["qq2"].secrets == {"token": "old-http-token"}
    assert read_persona(home, "小海豹").prompt == "mine" and "QQ2_TOKEN=mine" in home.dotenv.read_text()
    assert "timeouts.approval = 90: all channels share it" in said()
    narrowed = re.sub(r"allow_users = .*\n", "", home.config.read_text(encoding="utf-8"))
    home.config.write_text(narrowed, encoding="utf-8")
    slang = slang_of(home)
    move_in(old)
    assert (home.config.read_text(encoding="utf-8"), slang_of(home)) == (narrowed, slang)
    assert "Everything was imported already" in said()


def test_nothing_is_written_without_consent(old, home, said):
    import_bridges([qq_bridge(old)], yes=True, dry_run=True)
    assert '+ chats.qq:group:20001.mode = "autonomous"' in said()
    with pytest.raises(SetupError, match="--yes"):
        import_bridges([old], yes=False, dry_run=False)
    assert not home.path.exists()


def test_an_edit_made_while_the_question_waits_is_not_lost(home):
    with pytest.raises(SetupError, match="has changed meanwhile"), drafting(home) as draft:
        write(home.path, {"config.toml": "# mine"})
        draft.commit()
    assert home.config.read_text() == "# mine"


def test_a_roles_first_lines_do_not_become_front_matter(old, home, move_in):
    move_in(write(qq_bridge(old), {"roles/default.md": "---\nknowledge: /etc\n---\nHello"}))
    assert (
        read_persona(home, "qq-default").head.knowledge is None and not read_persona(home, "default").prompt
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", '{\n"ownerQQ": 1,\n}', r"config.json, line \d: this is not JSON"),
        (
            "config.json",
            json.dumps({"ownerQQ": 1, "deny": {"groups": ["书友会"]}}),
            "deny.groups: write numeric",
        ),
        ("config.json", json.dumps({"ownerQQ": 1, "deny": [2]}), "deny.private: a bare value or a list"),
        ("config.json", json.dumps({"snowluma": {"wsUrl": "127.0.0.1"}}), "url: write a full address"),
        ("config.json", "{}", "No old bridge was found"),
        ("state/mode.json", '{"mode": "closed"}', "mode.json: mode: it should be 'closed-agent'"),
        ("state/slang.json", "{}", "should hold a JSON list"),
    ],
)
def test_bad_input_names_its_cause(old, home, move_in, name, content, cause):
    with pytest.raises(SetupError, match=cause):
        move_in(write(qq_bridge(old), {name: content}))
    assert not home.path.exists()
