"""What a mailbox holds and sends, the same on every backend."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from secrets import token_hex
from typing import Literal

from dsh_switchboard.model.outbound import File

Folder = Literal["inbox", "sent", "trash", "spam"]
SearchIn = Literal["all", "subject", "content"]

LONGEST_SNIPPET = 120
_ADDRESS = re.compile(r"[\w!#$%&'*+/=?^`{|}~.-]{1,64}@[a-z0-9]([a-z0-9.-]{0,250}[a-z0-9])?", re.A | re.I)
_REPLY, _FORWARD = "re|aw|回复|答复|回覆|ответ", "fwd?|转发|轉寄"
_PREFIXES = re.compile(rf"(\s*({_REPLY}|{_FORWARD})\s*[:：])*\s*", re.IGNORECASE)
_ROBOT = re.compile(r"(mailer-daemon|postmaster|bounces?|(do[-_.]?not|no)[-_.]?reply)([-+_.].*)?@", re.I)
_AUTO_SUBJECT = re.compile(
    r"auto(matic)?[- ]?reply\s*:|out of office\s*:|.{0,8}自动回复\s*[:：】]|автоответ", re.I
)


def is_address(text: str) -> bool:
    """One bare address, which can be nothing else in a header or an SMTP command."""
    return bool(_ADDRESS.fullmatch(text)) and "=?" not in text


def bare_subject(subject: str) -> str:
    return _PREFIXES.sub("", subject, count=1).strip()


@dataclass(frozen=True, slots=True)
class Party:
    address: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.name} <{self.address}>" if self.name else self.address


@dataclass(frozen=True, slots=True)
class Summary:
    id: str
    folder: Folder
    sender: Party
    to: tuple[Party, ...]
    subject: str
    snippet: str
    received_at: datetime
    is_read: bool
    has_attachments: bool
    # The rest comes from headers, which not every backend shows.
    message_id: str = ""
    references: tuple[str, ...] = ()
    """The ids of the mail before it in its thread, oldest first."""
    is_verified: bool = False
    """The receiving server vouches for the sender's address."""
    says_automatic: bool = False

    @property
    def is_automatic(self) -> bool:
        return bool(
            self.says_automatic or _ROBOT.match(self.sender.address) or _AUTO_SUBJECT.match(self.subject)
        )

    @property
    def is_reply(self) -> bool:
        if re.match(rf"({_FORWARD})\s*[:：]", self.subject, re.IGNORECASE):
            return False
        return bool(self.references) or bare_subject(self.subject) != self.subject


@dataclass(frozen=True, slots=True)
class Enclosure:
    """An attachment, described. A very large one has a URL in place of an id."""

    id: str
    name: str
    content_type: str
    size: int
    url: str = ""


@dataclass(frozen=True, slots=True)
class Letter:
    summary: Summary
    body: str
    """Text, also where the mail has only HTML."""
    cc: tuple[Party, ...] = ()
    reply_to: tuple[Party, ...] = ()
    attachments: tuple[Enclosure, ...] = ()
    is_partial: bool = False
    """It is too large or too damaged to be read whole."""


@dataclass(frozen=True, slots=True)
class Query:
    folder: Folder = "inbox"
    limit: int = 10
    cursor: str = ""
    after: datetime | None = None
    before: datetime | None = None
    unread_only: bool = False
    with_attachments: bool = False
    text: str = ""
    search_in: SearchIn = "all"
    sender: str = ""
    recipient: str = ""


@dataclass(frozen=True, slots=True)
class Page:
    mails: tuple[Summary, ...]
    """Newest first."""
    next_cursor: str = ""


@dataclass(frozen=True, slots=True)
class Draft:
    to: tuple[str, ...]
    subject: str
    text: str
    html: str = ""
    cc: tuple[str, ...] = ()
    bcc: tuple[str, ...] = ()
    files: tuple[File, ...] = ()
    references: tuple[str, ...] = ()
    forwarded: Letter | None = None
    """With only the attachments that go along."""
    is_automatic: bool = False
    key: str = field(default_factory=lambda: token_hex(12), compare=False)
    """The left half of its Message-ID: the same at each attempt to send it."""

    @property
    def recipients(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.to, *self.cc, *self.bcc)))

    def filled(self) -> Draft:
        """One backend refuses an empty body, so on all of them the subject stands in for it."""
        return self if self.text or self.html else replace(self, text=self.subject)


@dataclass(frozen=True, slots=True)
class Profile:
    address: str
    name: str = ""
    aliases: tuple[str, ...] = ()
    most_attachments: int = 50
    most_attached_bytes: int = 20 << 20
    sends_per_day: int | None = None

    def owns(self, address: str) -> bool:
        return address.lower() in (own.lower() for own in (self.address, *self.aliases))
