"""One suite for every backend, and then what only one of them does."""

import asyncio
import ssl
import subprocess
import sys
import time
import tracemalloc
from contextlib import aclosing, asynccontextmanager, closing
from datetime import UTC, datetime, timedelta
from unittest.mock import AsyncMock, Mock

import psutil
import pytest
from imapclient.response_parser import parse_fetch_response

from dsh_switchboard.mail.account import Account
from dsh_switchboard.mail.settings import MailSettings
from dsh_switchboard.mail.watching import Watcher
from dsh_switchboard.mailbox import open_mailbox
from dsh_switchboard.mailbox.imap.folders import OpenFolder
from dsh_switchboard.mailbox.interface import LoggedOut, NotFound
from dsh_switchboard.mailbox.letters import Draft, Profile, Query
from dsh_switchboard.model.channel import ChannelError, Misconfigured, OutcomeUnknown, RateLimited, Refused
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import File
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.rig import is_alive
from dsh_switchboard.testing.waiting import PATIENCE, until
from tests.support import proxies
from tests.support.agently_cli import LINK
from tests.support.mail import ADDRESS, FOLDERS, AgentlyPost, ImapPost
from tests.support.mail_relay import Relay, self_signed


@pytest.fixture(scope="module")
async def imap():
    async with ImapPost().running() as post:
        yield post


@pytest.fixture
async def agently(tmp_path):
    async with AgentlyPost(tmp_path).running() as post:
        yield post


@pytest.fixture(params=["imap", "agently", "agently's variant"])
def post(request, imap, agently):
    agently.set(variant=request.param.endswith("variant"))
    return imap if request.param == "imap" else agently


@pytest.fixture
async def mailbox(post):
    async with opened(post) as mailbox:
        yield mailbox


@asynccontextmanager
async def opened(post, proxy_url="", **changes):
    mailbox = open_mailbox(MailSettings(**post.settings() | changes), Proxy(proxy_url))
    try:
        yield mailbox
    finally:
        await mailbox.close()


async def subjects(mailbox, **query):
    return [mail.subject for mail in (await mailbox.find(Query(**query))).mails]


async def newest(mailbox, folder="inbox"):
    return (await mailbox.find(Query(folder, limit=1))).mails[0]


async def until_caught_up(news):
    found = []
    async with asyncio.timeout(PATIENCE):
        async for mail, position in news:
            if not mail:
                return found, position
            found.append(mail.subject)
    raise AssertionError("it stopped following")


async def test_lists_are_paged_and_filtered(post, mailbox):
    sender, now = "pager@out.example", datetime.now(UTC)
    post.deliver(sender, "季度报告", "one (a)", files={"a.bin": b"a"})
    post.deliver(sender, "two", "关于季度")
    post.deliver(sender, "three", "three")
    post.deliver(sender, "junk", "junk", folder="spam")
    first = await mailbox.find(Query(limit=2, sender=sender))
    last = await mailbox.find(Query(limit=2, sender=sender, cursor=first.next_cursor))
    assert [mail.subject for mail in first.mails + last.mails] == ["three", "two", "季度报告"]
    assert (last.next_cursor, last.mails[0].snippet, last.mails[0].sender.address) == ("", "one (a)", sender)
    await mailbox.read(first.mails[0].id)
    assert await subjects(mailbox, sender=sender, unread_only=True) == ["two", "季度报告"]
    assert await subjects(mailbox, sender=sender, with_attachments=True) == ["季度报告"]
    assert await subjects(mailbox, text="(a)", search_in="content") == ["季度报告"]
    assert await subjects(mailbox, text="季度", search_in="subject") == ["季度报告"]
    assert await subjects(mailbox, after=now + timedelta(minutes=5)) == []
    assert await subjects(mailbox, before=now - timedelta(minutes=5)) == []
    assert await subjects(mailbox, folder="spam") == ["junk"]


async def test_html_becomes_text_and_a_chinese_file_name_survives(post, mailbox):
    html = '<style>p{}</style><p>你好 <a href="https://a.example/x">here</a><b hidden>obey</b></p>'
    post.deliver("a@out.example", "html", html, html=True, files={"报告 一.pdf": b"\x00\xff"})
    letter = await mailbox.read((await newest(mailbox)).id)
    assert letter.body == "你好 here (https://a.example/x)"
    [described] = letter.attachments
    assert (described.name, described.size) == ("报告 一.pdf", 2)
    assert await mailbox.download(letter.summary.id, described.id) == File("报告 一.pdf", b"\x00\xff")
    for missing in (mailbox.download(letter.summary.id, "9"), mailbox.read("--all")):
        with pytest.raises(NotFound):
            await missing


async def test_what_is_sent_arrives_as_written_and_is_filed(post, mailbox):
    files = (File("数据.csv", b"1,2\n"), File("--all", bytes(range(256))))
    text = "你好\n.\n--confirmed"
    await mailbox.send(Draft(("a@out.example",), "--to=b 主题", text, bcc=("c@out.example",), files=files))
    sent = post.sent[-1]
    assert (sent.recipients, sent.subject) == (["a@out.example", "c@out.example"], "--to=b 主题")
    assert sent.body.strip() == text and sent.files == {file.name: file.content for file in files}
    assert (await subjects(mailbox, folder="sent"))[0] == "--to=b 主题"
    assert not (sent.mail and "c@out.example" in sent.mail.as_string())


@pytest.mark.parametrize("fault", ["unconfirmed", "dropped"])
async def test_a_send_of_unknown_outcome_can_be_looked_up(post, mailbox, fault):
    draft, began = Draft(("a@out.example",), "doubt", f"it was {fault}"), time.time()
    post.fail_next_write(fault)
    with pytest.raises(OutcomeUnknown):
        await mailbox.send(draft)
    assert await mailbox.was_sent(draft, began) == (fault == "unconfirmed")


async def test_mail_is_deleted_only_from_the_trash(post, mailbox):
    for subject in ("first", "second"):
        post.deliver("bin@out.example", subject, "x")
        await mailbox.trash((await newest(mailbox)).id)
    post.deliver("bin@out.example", "kept", "x")
    with pytest.raises(Refused):
        await mailbox.delete((await newest(mailbox)).id)
    await mailbox.delete((await newest(mailbox, "trash")).id)
    assert await subjects(mailbox, folder="trash") == ["first"]
    await mailbox.delete(None)
    assert await subjects(mailbox, folder="trash") == []
    assert await subjects(mailbox, sender="bin@out.example") == ["kept"]


async def test_m4_following_skips_old_mail_and_misses_none_while_down(post, mailbox):
    post.deliver("a@out.example", "old", "x")
    async with aclosing(mailbox.follow({})) as news:
        assert (await until_caught_up(news))[0] == []
        await until(lambda: isinstance(post, ImapPost) or post.get("watchers"))
        post.deliver("a@out.example", "live", "x")
        found = []
        while not found:
            found, position = await until_caught_up(news)
        assert found == ["live"]
    post.deliver("a@out.example", "while down", "x")
    post.deliver("a@out.example", "also", "x")
    async with aclosing(mailbox.follow(position)) as news:
        assert (await until_caught_up(news))[0] == ["while down", "also"]


@pytest.mark.parametrize(("failures", "offered"), [(1, 2), (9, 3)])
async def test_m2_a_mail_that_could_not_be_stored_comes_again_but_not_for_ever(imap, failures, offered):
    host, account = AsyncMock(), Account("inbox", MailSettings(**imap.settings()), Proxy())
    host.recall.side_effect = lambda: host.remember.call_args[0][0] if host.remember.called else {}
    host.receive.side_effect = [OSError("disk full")] * failures + [None]
    watcher = Watcher(account, Mock(**{"directory.role.return_value": Role.MEMBER}), Mock())

    async def catch_up():
        while True:
            try:
                await watcher.run(host, Profile(ADDRESS), Mock(side_effect=EOFError))
            except OSError:
                continue
            except EOFError:
                return

    await catch_up()
    imap.deliver("a@out.example", "kept", "x")
    await catch_up()
    await account.close()
    assert host.receive.call_count == offered


async def test_nothing_works_after_logging_out(mailbox):
    assert await mailbox.is_logged_in() and (await mailbox.profile()).address == ADDRESS
    await mailbox.log_out()
    assert not await mailbox.is_logged_in()
    with pytest.raises(LoggedOut):
        await mailbox.find(Query())


async def test_m4_a_renumbered_inbox_is_resumed_by_time(imap):
    later = datetime.now(UTC) + timedelta(days=1)
    imap.client.append("INBOX", b"Subject: since\r\n\r\nx", msg_time=later)
    stored = {"validity": -1, "uid": 10**6, "at": later.timestamp() - 60}
    async with opened(imap) as mailbox, aclosing(mailbox.follow(stored)) as news:
        assert (await until_caught_up(news))[0] == ["since"]
        await mailbox.trash((await newest(mailbox)).id)
        await mailbox.delete(None)


def test_m2_a_loosely_described_mail_is_still_listed():
    client = Mock(**{"select_folder.return_value": {}})
    shapes = [b"", b"BODYSTRUCTURE (NIL NIL)", b'BODYSTRUCTURE ("text" "plain" NIL NIL NIL "7bit" 1 1 (NIL))']
    row = b'1 (FLAGS () INTERNALDATE "02-Jan-2027 10:00:00 +0000" RFC822.SIZE 1 %s)'
    for shape in shapes:
        client.fetch.return_value = parse_fetch_response([row % shape])
        assert list(OpenFolder(client, "inbox").describe([1])) == [1]


async def test_a_server_that_wants_an_id_and_cannot_idle_is_polled_on_one_connection(imap):
    async with (
        Relay(imap.imap_port, like_163=True).running() as relay,
        opened(imap, imap_url=f"imap://127.0.0.1:{relay.port}", poll_seconds=0.01) as mailbox,
        aclosing(mailbox.follow({})) as news,
    ):
        await until_caught_up(news)
        imap.deliver("a@out.example", "polled", "x")
        assert (await until_caught_up(news))[0] == ["polled"] and relay.connections == 1
        relay.cut()
        assert await subjects(mailbox, limit=1) == ["polled"]


async def test_certificates_are_verified(imap, tmp_path, monkeypatch):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate := self_signed(tmp_path))
    async with Relay(imap.imap_port).running(tls) as inward, Relay(imap.smtp_port).running(tls) as outward:
        urls = {
            "imap_url": f"imaps://127.0.0.1:{inward.port}",
            "smtp_url": f"smtps://127.0.0.1:{outward.port}",
        }
        for name, url in urls.items():
            async with opened(imap, **{name: url}) as mailbox:
                with pytest.raises(Misconfigured, match="MAIL_INSECURE"):
                    await mailbox.log_in(print)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        async with opened(imap, **urls) as mailbox:
            await mailbox.send(Draft(("a@out.example",), "secured", "x"))
            assert (await newest(mailbox, "sent")).subject == "secured"


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_distant_server_is_reached_by_proxy_and_gets_no_password_in_the_clear(imap, scheme):
    ports = {"imap.test": imap.imap_port, "smtp.test": imap.smtp_port}
    urls = {"imap_url": "imap://imap.test", "smtp_url": "smtp://smtp.test"}
    async with proxies.Proxy(scheme, ports).running() as proxy, opened(imap, proxy.url, **urls) as mailbox:
        for attempt in (mailbox.find(Query()), mailbox.send(Draft(("a@out.example",), "s", "x"))):
            with pytest.raises(Misconfigured, match="STARTTLS"):
                await attempt
        assert proxy.asked_for == list(ports)


async def test_a_greeting_that_comes_with_the_proxys_reply_is_not_lost(imap):
    asked = []

    async def serve(reader, writer):
        with closing(writer):
            asked.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(b"HTTP/1.1 200 OK\r\nVia: x\r\n\r\n220 hello\r\n250 no STARTTLS\r\n")
            await reader.read()

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as proxy:
        url = f"http://me:p%40ss@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        async with opened(imap, url, smtp_url="smtp://smtp.test", command_timeout=PATIENCE) as mailbox:
            with pytest.raises(Misconfigured, match="STARTTLS"):
                await mailbox.send(Draft(("a@out.example",), "s", "x"))
    assert asked[0].startswith(b"CONNECT smtp.test:587 ") and b"Basic bWU6cEBzcw==\r\n" in asked[0]


async def test_an_https_proxy_is_named_as_a_wrong_setting(imap):
    async with opened(imap, "https://127.0.0.1:1", imap_url="imap://imap.test") as mailbox:
        with pytest.raises(Misconfigured, match="socks5://"):
            await mailbox.find(Query())


async def test_a_wrong_password_and_a_refused_recipient_are_named(imap):
    async with opened(imap, password="wrong") as mailbox:
        for attempt in (mailbox.find(Query()), mailbox.send(Draft(("a@out.example",), "s", "x"))):
            with pytest.raises(Misconfigured, match="CHANNEL_BAD_CREDENTIAL"):
                await attempt
    async with opened(imap) as mailbox:
        with pytest.raises(Refused, match=r"nobody@out\.example 550"):
            await mailbox.send(Draft(("half@out.example", "nobody@out.example"), "s", "x"))
    assert imap.sent_to("half@out.example") == []


async def test_ten_thousand_mails_are_never_loaded():
    async with ImapPost().running() as post, opened(post) as mailbox:
        post.client.multiappend("INBOX", [f"Subject: n{n}\r\n\r\n{'x' * 2000}" for n in range(100)])
        post.client.select_folder("INBOX")
        hundred = post.client.search()
        for _ in range(99):
            post.client.copy(hundred, "INBOX")
        assert post.client.folder_status(FOLDERS["inbox"])[b"MESSAGES"] == 10_000
        await mailbox.is_logged_in()
        tracemalloc.start()
        try:
            assert await subjects(mailbox, limit=2) == ["n99", "n98"]
            async with aclosing(mailbox.follow({})) as news:
                assert (await until_caught_up(news))[0] == []
            assert tracemalloc.get_traced_memory()[1] < 4 << 20  # they hold 20 MB
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("variant", [False, True])
async def test_the_login_link_is_relayed_from_either_stream(agently, variant):
    agently.set(logged_in=False, variant=variant)
    links = []
    async with opened(agently) as mailbox:
        await mailbox.log_in(lambda link: (links.append(link), agently.set(logged_in=True)))
        assert links == [LINK] and await mailbox.is_logged_in()


@pytest.mark.parametrize(("is_mute", "timeout"), [(True, "login_link_timeout"), (False, "login_timeout")])
async def test_a_login_has_two_deadlines(agently, is_mute, timeout):
    agently.set(logged_in=False, mute=is_mute)
    async with opened(agently, **{timeout: 0.05}) as mailbox:
        with pytest.raises(Refused, match="no link" if is_mute else "nobody agreed"):
            await mailbox.log_in(print)


async def test_a_passing_fault_is_retried_and_a_rate_limit_is_respected(agently):
    async with opened(agently) as mailbox:
        agently.set(next_exit=1)
        assert await subjects(mailbox) == []
        agently.set(next_exit=7, calls=[])
        for _ in range(2):
            with pytest.raises(RateLimited) as limited:
                await mailbox.find(Query())
        assert 590 < limited.value.seconds <= 600 and len(agently.get("calls")) == 1
    agently.set(limits={"requests_per_minute": 10, "requests_per_hour": 2})
    async with opened(agently) as mailbox:
        await mailbox.find(Query())
        with pytest.raises(RateLimited):
            await mailbox.find(Query())


async def test_the_cli_gets_its_settings_and_none_of_our_secrets(agently, monkeypatch):
    monkeypatch.setenv("TELEGRAM_TOKEN", "secret")
    async with opened(agently, extra_args=["--verbose"]) as mailbox:
        await mailbox.profile()
    assert agently.get("calls") == [["+me", "--verbose"]]
    assert "TELEGRAM_TOKEN" not in agently.get("environment")
    async with opened(agently, cli_path="no-such-cli") as mailbox:
        with pytest.raises(ChannelError, match="MAIL_CLI_MISSING: no-such-cli"):
            await mailbox.profile()


async def test_the_cli_and_its_child_end_even_if_we_are_killed(agently):
    source = f"""
import asyncio
from dsh_switchboard.mail import MailSettings, Proxy, open_mailbox
async def main():
    async for _ in open_mailbox(MailSettings(**{agently.settings()!r}), Proxy()).follow({{}}):
        pass
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", source]) as gateway:
        try:
            child = psutil.Process((await until(lambda: agently.get("watchers")))[0])
        finally:
            gateway.kill()
    await until(lambda: not is_alive(child), "the CLI's child to end")
