"""From a mail's bytes to a Letter. Damage makes it partial, never an error."""

from __future__ import annotations

import codecs
import mimetypes
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from email.message import Message
from email.parser import HeaderParser

from fast_mail_parser import (
    ParseError,
    PyAddress,
    PyLazyMimePart,
    PyMailMetadata,
    parse_email,
    parse_email_tree,
)

from dsh_switchboard.mailbox.authenticity import is_verified
from dsh_switchboard.mailbox.charsets import header_text, redecoded, text_in
from dsh_switchboard.mailbox.html import text_of
from dsh_switchboard.mailbox.interface import NotFound
from dsh_switchboard.mailbox.letters import LONGEST_SNIPPET, Enclosure, Folder, Letter, Party, Summary
from dsh_switchboard.model.channel import Refused
from dsh_switchboard.model.outbound import File
from dsh_switchboard.text.inert import one_line

_LONGEST_HEAD = 256 << 10
_LONGEST_BODY = 1_000_000
_TEXT = ("text/plain", "text/html")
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
    raw = raw.removeprefix(codecs.BOM_UTF8)
    if not is_whole:
        raw = raw[: raw.rfind(b"\n") + 1]  # base64 can be read up to the end of any line
    head, *rest = re.split(rb"\r?\n\r?\n", raw[:_LONGEST_HEAD], maxsplit=1)
    head += b"\r\n\r\n"
    headers = HeaderParser().parsestr(head.decode("latin-1"))  # in order, and byte for byte
    has_all_headers = bool(rest) and not headers.get_payload()  # a second From may lie beyond a cut
    mail = _envelope(head)
    try:
        body, attached = _contents(parse_email_tree(raw, mode="lazy"))
    except ParseError:
        body, attached, is_whole = "", [], False
    sender = next(iter(_parties(filter(None, [mail.from_]), head)), Party(""))
    summary = Summary(
        filed.id,
        filed.folder,
        sender,
        _parties(mail.to, head),
        one_line(header_text(headers.get("Subject", "")), 1000),
        one_line(body[: 10 * LONGEST_SNIPPET], LONGEST_SNIPPET),
        filed.received_at,
        filed.is_read,
        filed.has_attachments,
        message_id=next(iter(_ids(headers, "Message-ID")), ""),
        references=tuple(dict.fromkeys([*_ids(headers, "References"), *_ids(headers, "In-Reply-To")])),
        is_verified=has_all_headers and is_verified(headers, sender.address, trusted_servers),
        says_automatic=_says_automatic(headers),
    )
    enclosures = tuple(_described(*each, raw) for each in enumerate(attached, 1)) if is_whole else ()
    is_partial = not is_whole or len(body) > _LONGEST_BODY
    return Letter(
        summary,
        body[:_LONGEST_BODY],
        _parties(mail.cc, head),
        _parties(mail.reply_to, head),
        enclosures,
        is_partial,
    )


def attachment_in(raw: bytes, attachment_id: str) -> File:
    try:
        for number, part in enumerate(_contents(parse_email_tree(raw, mode="lazy"))[1], 1):
            if str(number) == attachment_id:
                return File(_name(number, part, raw), part.content or b"")
    except ParseError as error:
        raise Refused("DOWNLOAD_FAILED", str(error)) from None
    raise NotFound("this mail has no such attachment")


def _envelope(head: bytes) -> PyMailMetadata:
    try:
        return parse_email(head, mode="metadata")
    except ParseError:
        return parse_email(b"", mode="metadata")


def _contents(part: PyLazyMimePart) -> tuple[str, list[PyLazyMimePart]]:
    """Its text and its attachments. A text file is an attachment, even if it is shown in line."""
    if part.content_type.startswith("multipart/") and part.children:
        found = [(child.content_type, *_contents(child)) for child in part.children]
        if part.content_type == "multipart/alternative":
            texts = [
                text for kind, text, _ in sorted(found, key=lambda each: each[0] != "text/plain") if text
            ][:1]
        else:
            texts = [text for _, text, _ in found if text]
        return "\n".join(texts), [each for *_, attached in found for each in attached]
    if part.content_type.startswith("multipart/"):
        return "", []
    if part.content_type not in _TEXT or part.filename or (part.disposition or "").lower() == "attachment":
        return "", [part]
    typed = Message()
    typed["Content-Type"] = next((v[0] for k, v in part.headers.items() if k.lower() == "content-type"), "")
    text = text_in((part.content or b"")[: 4 * _LONGEST_BODY], typed.get_content_charset())
    return text_of(text) if part.content_type == "text/html" else text.replace("\r\n", "\n").strip(), []


def _parties(addresses: Iterable[PyAddress], head: bytes) -> tuple[Party, ...]:
    return tuple(
        Party(each.address.lower(), one_line(redecoded(each.display_name or "", head), 200))
        for each in addresses
    )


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


def _described(number: int, part: PyLazyMimePart, raw: bytes) -> Enclosure:
    try:
        size = len(part.content or b"")
    except ParseError:
        size = part.encoded_size or 0
    return Enclosure(str(number), _name(number, part, raw), part.content_type, size)


def _name(number: int, part: PyLazyMimePart, raw: bytes) -> str:
    extension = mimetypes.guess_extension(part.content_type) or ""
    return one_line(redecoded(part.filename, raw)) or f"attachment-{number}{extension}"
