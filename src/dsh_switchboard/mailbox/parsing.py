"""From a mail's bytes to a Letter. Damage makes it partial, never an error."""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.message import Message
from email.parser import BytesHeaderParser

from fast_mail_parser import ParseError, PyAddress, PyLazyAttachment, PyLazyMail, parse_email

from dsh_switchboard.mailbox.authenticity import is_verified
from dsh_switchboard.mailbox.html import text_of
from dsh_switchboard.mailbox.interface import NotFound
from dsh_switchboard.mailbox.letters import LONGEST_SNIPPET, Enclosure, Folder, Letter, Party, Summary
from dsh_switchboard.model.channel import Refused
from dsh_switchboard.model.outbound import File
from dsh_switchboard.text.inert import one_line

_LONGEST_HEAD = 256 << 10
_LONGEST_BODY = 1_000_000
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_ROBOT_HEADERS = ("List-Id", "List-Unsubscribe", "X-Autoreply", "X-Autorespond", "X-QQ-Auto-Reply")


@dataclass(frozen=True, slots=True)
class Filed:
    """What the server knows of a mail, beside its bytes."""

    id: str
    folder: Folder
    received_at: datetime
    is_read: bool
    has_attachments: bool
    size: int


def parse(raw: bytes, filed: Filed, trusted_servers: Sequence[str], *, is_whole: bool = True) -> Letter:
    if not is_whole:
        raw = raw[: raw.rfind(b"\n") + 1]  # base64 can be read up to the end of any line
    head, *rest = re.split(rb"\r?\n\r?\n", raw[:_LONGEST_HEAD], maxsplit=1)
    head += b"\r\n\r\n"
    headers = BytesHeaderParser().parsebytes(head)  # in order and undecoded, as authentication needs them
    has_all_headers = bool(rest) and not headers.get_payload()  # a second From may lie beyond a cut
    mail = _parsed(raw)
    is_whole = is_whole and mail is not None
    mail = mail or _parsed(head) or parse_email(b"", mode="lazy")
    plain = "\n".join(mail.text_plain).replace("\r\n", "\n").strip()
    body = plain or text_of("\n".join(mail.text_html))
    sender = next(iter(_parties(filter(None, [mail.from_]))), Party(""))
    summary = Summary(
        filed.id,
        filed.folder,
        sender,
        _parties(mail.to),
        one_line(mail.subject, 1000),
        one_line(body[: 10 * LONGEST_SNIPPET], LONGEST_SNIPPET),
        filed.received_at,
        filed.is_read,
        filed.has_attachments,
        message_id=next(iter(_ids(headers, "Message-ID")), ""),
        references=tuple(dict.fromkeys([*_ids(headers, "References"), *_ids(headers, "In-Reply-To")])),
        is_verified=has_all_headers and is_verified(headers, sender.address, trusted_servers),
        says_automatic=_says_automatic(headers),
    )
    enclosures = tuple(_described(*each) for each in enumerate(mail.attachments, 1)) if is_whole else ()
    is_partial = not is_whole or len(body) > _LONGEST_BODY
    return Letter(
        summary, body[:_LONGEST_BODY], _parties(mail.cc), _parties(mail.reply_to), enclosures, is_partial
    )


def attachment_in(raw: bytes, attachment_id: str) -> File:
    try:
        for number, part in enumerate(parse_email(raw, mode="lazy").attachments, 1):
            if str(number) == attachment_id:
                return File(_name(number, part), part.content)
    except ParseError as error:
        raise Refused("DOWNLOAD_FAILED", str(error)) from None
    raise NotFound("this mail has no such attachment")


def _parsed(raw: bytes) -> PyLazyMail | None:
    with suppress(ParseError):
        return parse_email(raw, mode="lazy")
    return None


def _parties(addresses: Iterable[PyAddress]) -> tuple[Party, ...]:
    return tuple(Party(each.address.lower(), one_line(each.display_name or "", 200)) for each in addresses)


def _ids(headers: Message, name: str) -> list[str]:
    return _MESSAGE_ID.findall(str(headers.get(name, "")))


def _says_automatic(headers: Message) -> bool:
    def word(name: str, default: str = "") -> str:
        return str(headers.get(name, default)).partition(";")[0].strip().lower()

    return (
        word("Auto-Submitted", "no") != "no"
        or word("Precedence") in ("bulk", "junk", "list", "auto_reply")
        or word("Return-Path") == "<>"
        or word("Content-Type") == "multipart/report"
        or any(name in headers for name in _ROBOT_HEADERS)
    )


def _described(number: int, part: PyLazyAttachment) -> Enclosure:
    try:
        size = len(part.content)
    except ParseError:
        size = part.encoded_size
    return Enclosure(str(number), _name(number, part), part.mimetype, size)


def _name(number: int, part: PyLazyAttachment) -> str:
    return one_line(part.filename) or f"attachment-{number}{mimetypes.guess_extension(part.mimetype) or ''}"
