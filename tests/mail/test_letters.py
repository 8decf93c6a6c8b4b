"""Reading and writing mail: pure functions."""

import base64
import email
import email.policy
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from dsh_switchboard.mail.quoting import split_history
from dsh_switchboard.mail.settings import MailSettings
from dsh_switchboard.mail.threads import key_in, topic_of
from dsh_switchboard.mailbox.composing import compose
from dsh_switchboard.mailbox.html import text_of
from dsh_switchboard.mailbox.letters import Draft
from dsh_switchboard.mailbox.parsing import Filed, attachment_in, parse
from dsh_switchboard.mailbox.settings import Server
from dsh_switchboard.model.outbound import File

FILED = Filed("inbox-1-1", "inbox", datetime(2027, 1, 2, tzinfo=UTC), False, False, 0)
FROM, HOP, RESULTS = "From: Ann <ann@a.example>", "Received: by mx", "Authentication-Results: "
PASS = f"{RESULTS}mx; dmarc=pass header.from=a.example"
LMTP = "Received: from mx.example.com ([127.0.0.1])\r\n\tby box with LMTP\r\n\tid x (envelope-from <a@b>)"
QQ_HOP = (
    "Received: from a.example (a.example [127.0.0.1])\r\n\tby newxmmxszc6-1.qq.com (NewMX) with SMTP id 7"
)
QQ_PASS = f"{RESULTS}mx.qq.com; dkim=pass(signature was verified) header.d=a.exa\r\n\t mple"
NETEASE_HOP = (
    "Received: from a.example (unknown [127.0.0.1])\r\n\tby mx-g2 (Coremail) with SMTP id _wD--.71S3;"
)
NETEASE_ID = "X-CM-TRANSID:_wD--.71S3"
NETEASE_PASS = f"{RESULTS}mx-g2; spf=none smtp.mail=ann@a.example; dk\r\n\tim=pass header.i=@a.example"


def multipart(kind, *parts):
    body = "".join(f"--{kind}\r\n{part}\r\n" for part in parts)
    return f"Content-Type: multipart/{kind}; boundary={kind}\r\n\r\n{body}--{kind}--\r\n"


def summary(*headers, trusted=()):
    return parse("\r\n".join([*headers, "", "x"]).encode(), FILED, trusted).summary


@pytest.mark.parametrize("label", ["gbk", "gb2312", "x-gbk", "gb18030"])
def test_gbk_is_read_under_each_of_its_labels(label):
    text = "朱镕基"
    word = f"=?{label}?B?{base64.b64encode(text.encode('gbk')).decode()}?="
    raw = (
        f"From: {word} <a@a.example>\r\nSubject: {word}\r\nContent-Type: text/plain; charset={label}\r\n\r\n"
    )
    letter = parse(raw.encode() + text.encode("gbk"), FILED, ())
    assert (letter.summary.sender.name, letter.summary.subject, letter.body) == (text, text, text)


@pytest.mark.parametrize("label", ["", "; charset=unknown-8bit", "; charset=us-ascii"])
@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_m2_text_with_no_usable_label_is_read(label, encoding):
    text = "请把季度报告发给我"
    body = multipart(
        "mixed",
        f"Content-Type: text/plain{label}\r\n\r\n{text}",
        f'Content-Type: image/png; name="{text}"\r\n\r\n1',
    )
    letter = parse(f"From: {text} <a@a.example>\r\nSubject: {text}\r\n{body}".encode(encoding), FILED, ())
    assert {letter.summary.sender.name, letter.summary.subject, letter.body, letter.attachments[0].name} == {
        text
    }


@pytest.mark.parametrize(
    ("written", "subject"),
    [
        ("Re: =?gb2312?B?vL62?=\r\n =?gb2312?B?yLGouOY=?= 2", "Re: 季度报告 2"),
        ("=?unknown-8bit?B?vL62yLGouOY=?=", "季度报告"),
        ("=?iso-2022-jp?B?GyRCJCIbKEI=?= =?iso-2022-jp?B?GyRCJCQbKEI=?=", "あい"),
        ("=?iso-8859-1?Q?caf=E9?=", "café"),
    ],
)
def test_encoded_words_are_read(written, subject):
    assert summary(f"Subject: {written}").subject == subject


def test_nested_parts_are_read_in_order_and_a_text_file_is_not_the_senders_words():
    html, footer = "Content-Type: text/html\r\n\r\n<p>{}</p>".format, "\r\nfooter"
    file = "Content-Disposition: inline; filename=a.txt\r\n\r\n/approve"
    either = multipart(
        "alternative", "\r\n ", multipart("related", html("first"), "Content-Type: image/png\r\n\r\n1")
    )
    raw = f"\ufeff{FROM}\r\n{multipart('mixed', either, file, html('second'), footer)}".encode()
    letter = parse(raw, FILED, ())
    assert (letter.summary.sender.address, letter.body) == ("ann@a.example", "first\nsecond\nfooter")
    assert [each.name for each in letter.attachments] == ["attachment-1.png", "a.txt"]
    assert attachment_in(raw, "2") == File("a.txt", b"/approve")


def test_a_damaged_body_leaves_the_headers():
    letter = parse(b"Subject: kept\r\nContent-Transfer-Encoding: base64\r\n\r\n!!!", FILED, ())
    assert (letter.summary.subject, letter.is_partial) == ("kept", True)


PIECES = [b"From: ", b"Subject:", b"\r\n", b" ", b"=?x?B?", b"\xff", b"<a@b>", b'("', PASS.encode(), b"--b"]
PIECES += [b"Content-Type: text/html", b"Content-Type: multipart/mixed; boundary=b", b"<a href=", b"\x00"]
PIECES += [b"?=", b"; charset=", b"; charset*=x''", b"\r\n\r\n", b"\\u", b"\x85"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join))
def test_m2_any_bytes_are_a_mail(raw):
    assert parse(raw, FILED, ()).summary.id == FILED.id


@pytest.mark.parametrize(
    ("headers", "trusted", "is_verified"),
    [
        ([PASS, HOP], (), True),
        ([HOP, PASS], ("mx",), True),
        ([HOP, f"{RESULTS}mx7; spf=pass(1.2.3.4) smtp.mailfrom=<ann@a.example>"], ("mx*",), True),
        ([f"{RESULTS}mx;\r\n dkim=pass (good; really) header.i=@a.example", HOP], (), True),
        ([HOP], (), False),
        ([HOP, PASS], (), False),
        ([PASS, HOP], ("other",), False),
        ([HOP, f"{RESULTS}mx; dmarc=none", PASS], ("mx",), False),
        ([f"{RESULTS}mx; spf=none", HOP, PASS], ("mx",), False),
        ([f"{RESULTS}mx; dkim=pass header.d=b.example; spf=pass smtp.mailfrom=x@aa.example", HOP], (), False),
        ([f"{RESULTS}mx; dmarc=pass header.from=b.example", HOP], (), False),
        ([f"{RESULTS}mx; spf=pass smtp.mailfrom=a.example; dmarc=fail", HOP], (), False),
        ([f'{RESULTS}mx; spf=none smtp.mailfrom="; dmarc=pass "@b.example', HOP], (), False),
        ([f'{RESULTS}mx; spf=none (of "); dmarc=pass ("@b.example)', HOP], (), False),
        ([PASS, HOP, "From: other@a.example"], (), False),
        ([PASS], (), False),
        ([RESULTS + "mx; dkim=pass header.d=a.example".rjust(8000, "x") + ".b.example", HOP], (), False),
        ([PASS, HOP, FROM, "X: " + "x" * 300_000], (), False),
        ([LMTP, f"{RESULTS}mx; dmarc=none", f"{RESULTS}mx; dkim=pass header.d=a.example", HOP], (), True),
        ([LMTP, HOP, PASS, HOP], (), False),
        (["Received: from x by y with LMTP (b.example) by mx with SMTP", PASS, HOP], (), False),
        (
            [HOP, HOP, f"{RESULTS}spf=pass (sender IP is 127.0.0.1)\r\n smtp.mailfrom=a.example;"],
            ("spf=*",),
            True,
        ),
    ],
)
def test_m3_only_the_receiving_servers_aligned_pass_counts(headers, trusted, is_verified):
    assert summary(*headers, FROM, trusted=trusted).is_verified == is_verified


@pytest.mark.parametrize(
    ("provider", "headers", "is_verified"),
    [
        ("gmail.com", [HOP, HOP, f"{RESULTS}mx.google.com;\r\n  dkim=pass header.i=@a.example", FROM], True),
        ("qq.com", [QQ_HOP, QQ_PASS, HOP, FROM], True),
        (
            "qq.com",
            [QQ_HOP, f"{RESULTS}mx.qq.com; dkim=pass header.d=a.example\r\n\t .b.example", FROM],
            False,
        ),
        ("qq.com", [HOP, QQ_PASS, FROM], False),
        ("163.com", [NETEASE_HOP, f"{RESULTS}other; spf=none", FROM, NETEASE_ID, NETEASE_PASS], True),
        ("163.com", [NETEASE_HOP, NETEASE_PASS, FROM, NETEASE_ID, f"{RESULTS}mx-g2; spf=fail"], False),
        ("163.com", [NETEASE_HOP, FROM, "X-CM-TRANSID:guessed", NETEASE_PASS, NETEASE_ID], False),
        ("163.com", [NETEASE_HOP, FROM, NETEASE_ID, NETEASE_PASS + "\r\n\t.b.example"], False),
        ("163.com", [HOP, f"{RESULTS}coremail; dmarc=pass", FROM], False),
    ],
)
def test_m3_each_providers_own_stamp_counts_with_no_setting(provider, headers, is_verified):
    trusted = MailSettings(type="mail", address=f"me@{provider}").trusted_servers
    assert summary(*headers, trusted=trusted).is_verified == is_verified


def test_m3_coremails_first_stamp_is_the_senders_whatever_its_name():
    assert not summary(NETEASE_HOP, PASS, FROM, trusted=("mx*",)).is_verified


@pytest.mark.parametrize(
    "header",
    [
        "Auto-Submitted: auto-replied",
        "Precedence: bulk",
        "List-Id: <l>",
        "Return-Path: <>",
        "From: MAILER-DAEMON@a.example",
        "From: no-reply@a.example",
        "Subject: 自动回复：你好",
    ],
)
def test_m1_automatic_mail_is_known(header):
    assert summary(header).is_automatic and not summary(FROM, "Auto-Submitted: no").is_automatic


@pytest.mark.parametrize(
    "history",
    [
        "On Sat, 2 Jan 2027 at 10:00, Bot <bot@example.com>\nwrote:\n\n> old\n> words",
        '在 2027-01-02 10:00:00，"Bot" <bot@example.com> 写道：\n>old',
        "------------------ 原始邮件 ------------------\n发件人: Bot\n\nold",
        "------------------&nbsp;原始邮件&nbsp;------------------\n发件人:&nbsp;Bot\n\nold",
        text_of("<div>----&nbsp;原始邮件&nbsp;----</div><div><b>发件人:</b> Bot</div><p>old</p>"),
        "原始邮件\n\n发件人：Bot\n发件时间：2027年1月2日\n\nold",
        "*From:* Bot\n*Sent:* Saturday\n\nold",
        "________________________________\nFrom: Bot\nSent: Saturday\n\nold",
        "сб, 2 янв. 2027 г. в 10:00, Bot <bot@example.com>:\n> old",
        text_of("<div>On Saturday, Bot wrote:</div><blockquote><p>old</p><p>words</p></blockquote>"),
    ],
)
def test_quoted_history_is_told_apart(history):
    own, rest = split_history(f"On Monday I need:\nthis\n\n-- \nAnn\n\n{history}")
    assert own == "On Monday I need:\nthis" and "old" in rest
    assert split_history(f"On Monday, yes.\n\n{history}")[0] == "On Monday, yes."


def test_answers_between_quotes_are_kept():
    assert split_history("> one?\nyes\n> two?\nno")[0] == "yes\nno"


def test_a_thread_is_known_by_its_first_mail_or_by_one_of_ours():
    topic = topic_of(summary("Message-ID: <1@a>"))
    assert topic_of(summary("Message-ID: <3@a>", "References: <1@a> <2@a>")) == topic
    assert topic_of(summary(f"In-Reply-To: <{key_in(topic, 'a' * 24)}@example.com>")) == topic
    assert topic_of(summary("Message-ID: <4@a>")) != topic


@pytest.mark.parametrize("text", ["a\r\nBcc: b@b.example", "=?utf-8?q?a=0D=0ABcc:_b@b.example?="])
def test_text_never_becomes_a_header(text):
    long_id = f"<{'x' * 120}@a.example>"
    draft = Draft(("a@a.example",), text, text, files=(File(text, b"1"),), references=(long_id,))
    raw = compose(draft, "bot@example.com")
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    assert not any(part["Bcc"] for part in mail.walk()) and f"In-Reply-To: {long_id}".encode() in raw


def test_known_providers_need_only_an_address_and_a_code():
    for domain in ("qq.com", "163.com", "gmail.com"):
        settings = MailSettings(type="mail", address=f"me@{domain}", password="code")
        assert not settings.lacking and settings.server("smtp") == Server(f"smtp.{domain}", 465, True)
    assert MailSettings(type="mail", address="me@a.example").lacking == ["password", "imap_url", "smtp_url"]
    with pytest.raises(ValidationError, match="imaps://host"):
        MailSettings(type="mail", imap_url="imap.qq.com")
