"""Mail's limits, from both sides. The figures are the manual's."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import aiohttp
import pytest

from dsh_switchboard.channels import settings_model
from dsh_switchboard.mail import sharing, views
from dsh_switchboard.mail.watching import Watcher
from dsh_switchboard.mailbox.agently import following
from dsh_switchboard.mailbox.agently.backend import AgentlyMailbox
from dsh_switchboard.mailbox.agently.calls import Calls
from dsh_switchboard.mailbox.agently.program import Program
from dsh_switchboard.mailbox.imap.backend import ImapMailbox
from dsh_switchboard.mailbox.imap.connection import Connection
from dsh_switchboard.mailbox.letters import Letter, Page, Party, Profile, Summary
from dsh_switchboard.model.channel import RateLimited, TooLarge
from dsh_switchboard.model.chat import Role
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.waiting import until
from tests.support.parts import HOUR, MIB, MINUTE, config_in, said, services_with
from tests.support.virtual_time import EPOCH, comes_at, ends_at, for_ever, on_virtual_time

WITH_FILE = (
    b"From: ann@example.com\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n\r\nHello\r\n"
    b'--b\r\nContent-Type: application/pdf\r\nContent-Disposition: attachment; filename="a.pdf"\r\n\r\n'
    b"PDF\r\n--b--\r\n"
)


def settings(**values):
    return settings_model("mail")(type="mail", address="bot@gmail.com", password="secret", **values)


def mail(number, seconds=0):
    sender, at = Party("ann@example.com"), datetime.fromtimestamp(EPOCH + seconds, UTC)
    return Summary(str(number), "inbox", sender, (), "Hi", "", at, False, False, is_verified=True)


@pytest.fixture
def imap(monkeypatch):
    """The client of every IMAP connection. Its server has no IDLE."""

    async def run(_connection, job):
        return job(client)

    client = MagicMock(**{"has_capability.return_value": False, "search.return_value": []})
    client.select_folder.return_value = {b"EXISTS": 1, b"UIDVALIDITY": 1}
    client.fetch.return_value = {}
    monkeypatch.setattr(Connection, "run", run)
    return client


@on_virtual_time
async def test_only_the_start_of_a_mail_over_72_mib_is_read(imap):
    row = {b"INTERNALDATE": datetime.now(UTC), b"FLAGS": (), b"RFC822.SIZE": 72 * MIB, b"BODY[]": WITH_FILE}
    imap.fetch.return_value = {1: row}
    letter = await (mailbox := ImapMailbox(settings(), Proxy())).read("inbox-1-1")
    assert imap.fetch.call_args.args[1] == ["BODY.PEEK[]"] and not letter.is_partial
    assert (await mailbox.download("inbox-1-1", letter.attachments[0].id)).content == b"PDF"

    row[b"RFC822.SIZE"] += 1
    mailbox = ImapMailbox(settings(), Proxy())
    assert (await mailbox.read("inbox-1-1")).is_partial
    assert imap.fetch.call_args.args[1][0].startswith("BODY.PEEK[]<0.")
    with pytest.raises(TooLarge):
        await mailbox.download("inbox-1-1", letter.attachments[0].id)


@on_virtual_time
async def test_an_inbox_without_idle_is_looked_at_every_60_s(imap):
    news = ImapMailbox(settings(), Proxy()).follow({})
    assert (await anext(news))[0] is None
    assert (await ends_at(60, anext(news)))[0] is None


@pytest.mark.parametrize("length", [10_000, 10_001])
def test_a_mail_is_read_10000_characters_at_a_time(length):
    page = views.letter(Letter(mail(1), "鲸" * length), "UTC", 0)
    assert (len(page["body"]), page["next_start"]) == (10_000, 10_000 if length > 10_000 else None)


@pytest.mark.parametrize("count", [5, 6])
def test_a_row_shows_five_recipients(count):
    assert len(views.summary(replace(mail(1), to=(Party("bo@example.com"),) * count), "UTC")["to"]) == 5


@pytest.mark.parametrize(("count", "first"), [(500, 0), (501, 1)])
async def test_500_events_wait_for_a_harness_that_is_away(tmp_path, count, first):
    shared = sharing.Sharing(config := config_in(tmp_path), {}, ["mail"])
    for number in range(count):
        shared.announce({"number": number})
    shared.start()
    try:
        await until((path := config.harness_home / sharing.MAIL_FILE).exists, "its address")
        contact = json.loads(path.read_text())
        async with (
            aiohttp.ClientSession(headers={"Authorization": f"Bearer {contact['token']}"}) as http,
            http.post(f"{contact['url']}/follow") as reply,
        ):
            _tools, oldest = await reply.content.readline(), await reply.content.readline()
    finally:
        await shared.stop()
    assert json.loads(oldest) == {"received": {"number": first}}


async def watched(tmp_path, role, times, **values):
    """For each mail, whether it began a turn; and what was said without one."""
    services, host = services_with(config_in(tmp_path)), AsyncMock(**{"recall.return_value": {}})
    services.directory.role.return_value = role
    services.directory.rules = {"c": SimpleNamespace(type="telegram")}
    began = []

    async def follow(_position):
        for number, seconds in enumerate(times):
            await asyncio.sleep(seconds - (times[number - 1] if number else 0))
            host.receive.reset_mock()
            yield mail(number, seconds), {}
            began.append(host.receive.called)

    mailbox = SimpleNamespace(follow=follow, read=AsyncMock(return_value=Letter(mail(0), "Hello")))
    account = SimpleNamespace(name="mail", settings=settings(**values), mailbox=mailbox)
    await Watcher(account, services, MagicMock()).run(host, Profile("bot@gmail.com"), MagicMock())
    return began, len(said(services))


@pytest.mark.parametrize(("last", "is_answered"), [(HOUR - 1, False), (HOUR, True)])
@on_virtual_time
async def test_an_address_gets_20_replies_an_hour(tmp_path, last, is_answered):
    outcome = await watched(tmp_path, Role.MEMBER, [0] * 20 + [last])
    assert outcome == ([True] * 20 + [is_answered], not is_answered)


@pytest.mark.parametrize(("last", "is_turn"), [(5 * MINUTE - 0.1, False), (5 * MINUTE + 0.1, True)])
@on_virtual_time
async def test_past_20_turns_in_five_minutes_a_rule_sends_notices(tmp_path, monkeypatch, last, is_turn):
    monkeypatch.setattr(Summary, "is_automatic", True)  # so that only the rule acts on it
    rules = {"support": {"chat": "c:private:7", "prompt": "Sum it up."}}
    outcome = await watched(tmp_path, Role.STRANGER, [0] * 20 + [last], rules=rules)
    assert outcome == ([True] * 20 + [is_turn], not is_turn)


@pytest.mark.parametrize(("count", "first"), [(2_000, "0"), (2_001, "1")])
@on_virtual_time
async def test_after_downtime_the_latest_2000_mails_are_followed(count, first):
    newest_first = [mail(number, number) for number in reversed(range(count))]

    async def find(query):
        end = (start := int(query.cursor or 0)) + query.limit
        return Page(tuple(newest_first[start:end]), str(end) if end < count else "")

    program = MagicMock(**{"running.return_value.__aenter__.side_effect": for_ever})
    oldest, _ = await anext(following.follow(program, find, {"seen": {}, "from": 0}))
    assert oldest.id == first


def cli(printed=b"", *, ends):
    """For `Program.running`."""

    @asynccontextmanager
    async def running(*_arguments, **_options):
        out, err = asyncio.StreamReader(), asyncio.StreamReader()
        out.feed_data(printed)
        for stream in (out, err) if ends else ():
            stream.feed_eof()
        starts.append(True)
        yield SimpleNamespace(stdout=out, stderr=err, wait=lambda: asyncio.sleep(0, 0))

    starts = running.starts = []
    return running


@on_virtual_time
async def test_the_clis_limit_for_a_minute_is_waited_out_and_past_the_hours_a_call_is_refused():
    calls = Calls(SimpleNamespace(running=cli(b'{"ok": true}', ends=True)), 60)
    calls.limit(per_minute=2, per_hour=3)
    async with asyncio.timeout(0.1):
        for _ in range(2):
            await calls.ask(["+me"])
    assert await ends_at(MINUTE, calls.ask(["+me"])) == {"ok": True}
    with pytest.raises(RateLimited):
        await calls.ask(["+me"])


@pytest.mark.parametrize(("printed", "seconds"), [(b"", 30), (b"https://agent.qq.com/login\n", 300)])
@on_virtual_time
async def test_a_login_has_30_s_for_its_link_and_300_s_in_all(monkeypatch, printed, seconds):
    monkeypatch.setattr(Program, "running", cli(printed, ends=False))
    failure = await ends_at(seconds, AgentlyMailbox(settings(backend="agently"), Proxy()).log_in(MagicMock()))
    assert failure.problem.code == "MAIL_LOGIN_FAILED"


@on_virtual_time
async def test_a_cli_call_is_given_up_after_60_s_and_tried_again(monkeypatch):
    monkeypatch.setattr(Program, "running", running := cli(ends=False))
    asking = asyncio.create_task(AgentlyMailbox(settings(backend="agently"), Proxy()).is_logged_in())
    await comes_at(60, lambda: len(running.starts) == 2, within=0.5)
    asking.cancel()
