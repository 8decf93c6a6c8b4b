"""The limits that the manual states, from both sides. The figures are the manual's, not the code's."""

import json
import shutil
import time
from types import SimpleNamespace

import pytest
from pydantic import ValidationError
from sqlalchemy import func, select

from dsh_switchboard.channels import settings_model
from dsh_switchboard.channels.feishu.channel import FeishuChannel
from dsh_switchboard.channels.onebot.channel import OneBotChannel
from dsh_switchboard.channels.onebot.memory import Memory
from dsh_switchboard.channels.telegram.channel import TelegramChannel
from dsh_switchboard.channels.wecom.channel import WeComChannel
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.config.settings import ChatSettings
from dsh_switchboard.console.keys import Keys
from dsh_switchboard.core import intake
from dsh_switchboard.core.agendas import Agendas
from dsh_switchboard.core.ask_texts import approval_body
from dsh_switchboard.core.compose import as_repeat, compose
from dsh_switchboard.core.prompt import prompt_for
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.i18n import Texts
from dsh_switchboard.mail import arguments
from dsh_switchboard.mail.held import Held
from dsh_switchboard.mail.outgoing import MOST_BYTES
from dsh_switchboard.model.channel import TooLarge
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Message, Quote
from dsh_switchboard.model.outbound import Outgoing, Part
from dsh_switchboard.model.rates import Pacer
from dsh_switchboard.model.records import Entry
from dsh_switchboard.social.tools.folders import _best_passages
from dsh_switchboard.store import chats, console, retention, schema
from dsh_switchboard.store.database import open_database
from dsh_switchboard.tasks.wire import Run, StatusQuery

CHAT, DAY, NOW = Address("c", "private", "7"), 86_400, 1_800_000_000
TELEGRAM, QQ, WECOM, FEISHU = (
    each.capabilities for each in (TelegramChannel, OneBotChannel, WeComChannel, FeishuChannel)
)


@pytest.fixture(scope="module")
async def database(tmp_path_factory):
    async with open_database(tmp_path_factory.mktemp("limits") / "db") as opened:
        yield opened


@pytest.fixture
def config(tmp_path):
    (home := Home(tmp_path / "home")).create()
    return load_config(home, settings_model)


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda n: Run(task="x" * n), 200_000),
        (lambda n: StatusQuery(task_id="t", wait=n), 120),
        (lambda n: arguments.Watch(seconds=n), 600),
        (lambda n: arguments.List(limit=n), 50),
        (lambda n: settings_model("mail")(type="mail", backend="agently", default_limit=n), 50),
        (lambda n: settings_model("wecom")(type="wecom", bot_id="b", secret="s", welcome="x" * n), 2_000),
        (lambda n: ChatSettings(briefing="x" * n), 2_000),
    ],
    ids=["task", "wait", "mail_watch", "mail_list", "default_limit", "welcome", "briefing"],
)
def test_a_value_at_its_limit_is_taken_and_one_more_is_not(make, most):
    make(most)
    with pytest.raises(ValidationError, match=f"(at most|equal to) {most}"):
        make(most + 1)


@pytest.mark.parametrize(
    ("rates", "most", "seconds"),
    [
        (TELEGRAM.private_rates, 1, 1),
        (TELEGRAM.group_rates, 20, 60),
        (TELEGRAM.overall_rates, 28, 1),
        (QQ.private_rates, 1, 1),
        (QQ.private_rates, 30, 60),
        (QQ.group_rates, 20, 60),
        (QQ.overall_rates, 60, 60),
        (WECOM.private_rates, 24, 60),
        (WECOM.group_rates, 900, 3600),
        (FEISHU.group_rates, 5, 1),
        (FEISHU.overall_rates, 50, 1),
        (FEISHU.overall_rates, 1_000, 60),
        ([intake.MEMBER_RATE], 30, 300),
        ([intake.CHAT_RATE], 100, 300),
        ([intake.STRANGER_RATE], 5, 900),
    ],
)
def test_so_many_pass_in_a_window_and_no_more(rates, most, seconds):
    pacer, now, passed = Pacer(rates), 0.0, 0
    while (now := now + pacer.wait(now)) < seconds:
        pacer.record(now)
        passed += 1
    assert passed == most


@pytest.mark.parametrize(
    ("capabilities", "size"), [(TELEGRAM, 4_096), (QQ, 3_000), (WECOM, 20_400), (FEISHU, 7_000)]
)
def test_a_part_fills_its_platforms_limit_but_for_the_room_of_a_repeat_mark(capabilities, size):
    most = size - capabilities.limit.measure("↻ \n\n")
    [whole], cut = (compose(Outgoing("1" * length), capabilities, str) for length in (most, most + 1))
    assert len(cut) == 2 and capabilities.limit.measure(as_repeat(whole, capabilities).text) <= size


@pytest.mark.parametrize(("pages", "bundles"), [(2, [0, 0]), (3, [3]), (10, [10]), (11, [10, 1])])
def test_qq_merges_three_to_ten_parts(pages, bundles):
    parts = compose(Outgoing("\n\n".join(["x" * 2_900] * pages)), QQ, str)
    assert [len(part.pages) for part in parts] == bundles


def test_qq_looks_back_a_day_at_most(monkeypatch):
    memory = Memory()
    monkeypatch.setattr(time, "time", lambda: NOW)
    memory.hear(Message("1", CHAT, Person("7"), "", NOW))
    memory.catch_up()
    heard_to = memory.since
    for later, skipped in ((DAY, 0), (DAY + 1, 1)):
        monkeypatch.setattr(time, "time", lambda later=later: heard_to + later)
        assert memory.since == heard_to + skipped


@pytest.mark.parametrize("length", [20_000, 20_001])
def test_a_quote_is_cut_past_20000_characters(length):
    message = Message("1", CHAT, Person("7"), "", 0, quote=Quote(Person(""), "鲸" * length))
    prompt = prompt_for(Entry(message, 0), Role.OWNER)
    assert (prompt.count("鲸"), "cut short" in prompt) == (20_000, length > 20_000)


@pytest.mark.parametrize("length", [12_000, 12_001])
def test_an_approval_shows_12000_characters_and_warns_of_more(length):
    approval = SimpleNamespace(tool="bash", reason="")
    body = approval_body(Texts("en"), approval, json.dumps({"command": "鲸" * length}))
    assert (body.count("鲸"), "left out" in body) == (12_000, length > 12_000)


async def test_a_checklist_has_50_items_of_1000_characters(database):
    agendas = Agendas(database, None, None)
    with pytest.raises(Refusal):
        await agendas.add(CHAT, "x" * 1_001)
    for _ in range(50):
        await agendas.add(CHAT, "x" * 1_000)
    with pytest.raises(Refusal):
        await agendas.add(CHAT, "x")
    assert len(agendas.of(CHAT).tasks) == 50


async def test_the_last_200_knocks_and_console_messages_are_kept(database):
    def oldest_after(db, numbers):
        for name in map(str, numbers):
            chats.knock(db, CHAT.of_person(name), name)
            console.save(db, CHAT, console.Shown(name, Part("")))
        return chats.recent_knocks(db, "c", 999)[-1][1], console.all_in(db, CHAT)[0].key

    assert await database.run(oldest_after, range(200)) == ("0", "0")
    assert await database.run(oldest_after, [200]) == ("1", "1")


def row_of(table, **values):
    blanks = {str: "", int: 0, float: 0.0, bool: False, dict: {}}
    needed = (
        column for column in table.c if not column.nullable and column is not table.autoincrement_column
    )
    return {column.name: blanks.get(column.type.python_type, {}) for column in needed} | values


def count(db, table):
    return db.scalar(select(func.count()).select_from(table))


@pytest.mark.parametrize(
    ("table", "values", "days"),
    [
        (schema.outbox, {"queued_at": NOW, "failure": "refused"}, 7),
        (schema.tasks, {"created_at": NOW}, 30),
        (schema.lines, {"at": NOW}, 30),
        (schema.sessions, {"used_at": NOW}, 400),
        (schema.ledger, {"at": NOW}, 400),
        (schema.audit, {"at": NOW}, 400),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
async def test_a_record_is_kept_for_its_days_and_no_longer(database, config, table, values, days):
    await database.run(lambda db: db.execute(table.insert(), row_of(table, **values)))
    for seconds, left in ((0, 1), (1, 0)):
        await database.run(retention.sweep, NOW + days * DAY + seconds, config.settings.social.history_days)
        assert await database.run(count, table) == left


@pytest.mark.parametrize(("table", "most"), [(schema.audit, 100_000), (schema.lines, 10_000_000)])
async def test_a_log_keeps_so_many_rows(database, table, most):
    def oldest_after(db, number):
        key = {"key": str(number)} if "key" in table.c else {}
        db.execute(table.insert(), row_of(table, id=number, at=NOW, **key))
        retention.sweep(db, NOW, 30)
        return db.scalar(select(func.min(table.c.id)))

    assert [await database.run(oldest_after, number) for number in (1, most, most + 1)] == [1, 1, most]
    await database.run(lambda db: db.execute(table.delete()))


def test_a_login_lasts_30_days(config, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    cookie = (keys := Keys(config)).new_cookie()
    for age, is_good in ((30 * DAY - 1, True), (30 * DAY, False)):
        monkeypatch.setattr(time, "time", lambda age=age: NOW + age)
        assert keys.accepts_cookie(cookie) is is_good


@pytest.mark.parametrize(("free", "is_full"), [(1 << 20, False), ((1 << 20) - 1, True)])
def test_a_disk_is_full_under_one_mib(tmp_path, monkeypatch, free, is_full):
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=free))
    assert Home(tmp_path).is_full() is is_full


def test_a_reply_by_mail_carries_20_mib(tmp_path):
    held = Held(tmp_path, MOST_BYTES)
    held.add(CHAT, Part("", file_name="a", key="a"), bytes(20 << 20))
    with pytest.raises(TooLarge):
        held.add(CHAT, Part("", file_name="b", key="b"), b"1")


def test_knowledge_is_2000_files(tmp_path, config):
    (folder := tmp_path / "knowledge").mkdir()
    for number in range(1, 2_002):
        (folder / f"{number:04}.md").write_text("whale" * (number >= 2_000))
    assert _best_passages(config, folder, "whale") == [("2000.md", "whale")]
