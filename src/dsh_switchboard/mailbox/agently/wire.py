"""What agently-cli prints, in each of the shapes that have been reported, and the flags that it takes."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parseaddr
from typing import Any

from dsh_switchboard.mailbox.agently.calls import Json
from dsh_switchboard.mailbox.html import text_of
from dsh_switchboard.mailbox.letters import (
    LONGEST_SNIPPET,
    Enclosure,
    Folder,
    Letter,
    Page,
    Party,
    Profile,
    Query,
    Summary,
)
from dsh_switchboard.net.failures import MALFORMED
from dsh_switchboard.text.inert import one_line, well_formed

log = logging.getLogger(__name__)

_FOLDERS: dict[str, Folder] = {"inbox": "inbox", "sent": "sent", "trash": "trash", "spam": "spam"}


def flags(**values: object) -> Iterator[str]:
    """Always --name=value, so that no value can be taken for a flag."""
    for key, value in values.items():
        name = f"--{key.strip('_').replace('_', '-')}"
        for each in value if isinstance(value, tuple | list) else [value]:
            if each:
                yield name if each is True else f"{name}={well_formed(str(each)).replace(chr(0), '')}"


def finding(query: Query) -> list[str]:
    is_search = bool(query.text or query.sender or query.recipient)
    return [
        *("message", "+search" if is_search else "+list"),
        *flags(dir=query.folder, limit=query.limit, cursor=query.cursor),
        *flags(after=_written(query.after), before=_written(query.before)),
        *flags(is_unread=query.unread_only, has_attachments=query.with_attachments),
        *flags(q=query.text, search_in=query.text and f"SEARCH_IN_{query.search_in.upper()}"),
        *flags(from_=query.sender, to=query.recipient),
    ]


def page(data: Json, folder: Folder) -> Page:
    mails, paging = [], data.get("pagination") or {}
    for row in data.get("data") or ():
        try:
            mails.append(_summary(row, folder))
        except MALFORMED as error:
            log.warning("A mail that agently-cli listed could not be read: %r", error)
    return Page(tuple(mails), (paging.get("has_more") and paging.get("next_cursor")) or "")


def letter(data: Json) -> Letter:
    body = well_formed(data.get("body") or "")
    enclosures = tuple(
        Enclosure(
            each.get("attachment_id") or "",
            _line(each.get("filename") or each.get("name")),
            each.get("content_type") or "application/octet-stream",
            int(each.get("size") or 0),
            "" if each.get("attachment_id") else each.get("download_url") or "",
        )
        for each in data.get("attachments") or ()
    )
    text = text_of(body) if str(data.get("body_format")).upper() == "HTML" else body.strip()
    return Letter(_summary(data, "inbox"), text, _parties(data.get("cc")), attachments=enclosures)


def profile(data: Json) -> Profile:
    primary, *others = sorted(data["aliases"], key=lambda alias: not alias.get("is_primary"))
    most, usual = data.get("constraints") or {}, Profile("")
    return Profile(
        primary["email"],
        _line(primary.get("name")),
        tuple(alias["email"] for alias in others),
        int(most.get("max_attachment_count") or usual.most_attachments),
        int(most.get("max_total_attachments_size_bytes") or usual.most_attached_bytes),
        (data.get("rate_limits") or {}).get("daily_send_quota"),
    )


def _summary(row: Json, folder: Folder) -> Summary:
    place = row.get("dir")
    received_at = datetime.fromisoformat(row["created_at"])
    return Summary(
        row.get("message_id") or row["id"],
        _FOLDERS.get(str(place.get("dir_name") if isinstance(place, dict) else place).lower(), folder),
        next(iter(_parties([row.get("from")])), Party("")),
        _parties(row.get("to")),
        _line(row.get("subject")),
        one_line(_line(row.get("snippet")), LONGEST_SNIPPET),
        received_at.replace(tzinfo=received_at.tzinfo or UTC),
        bool(row.get("is_read")),
        bool(row.get("has_attachments") or row.get("attachments")),
    )


def _parties(listed: Any) -> tuple[Party, ...]:
    pairs = (
        parseaddr(each) if isinstance(each, str) else (each.get("name"), each.get("email"))
        for each in filter(None, listed or ())
    )
    return tuple(Party(_line(address).lower(), _line(name)) for name, address in pairs)


def _line(text: Any) -> str:
    return one_line(well_formed(text or ""), 1000)


def _written(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else ""
