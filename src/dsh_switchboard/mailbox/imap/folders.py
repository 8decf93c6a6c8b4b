"""One folder on a live connection. Every call blocks, and none loads more than a page of mail."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, cast

from imapclient import DELETED, SEEN, IMAPClient
from imapclient.imapclient import _literal

from dsh_switchboard.mailbox.interface import NotFound, Position
from dsh_switchboard.mailbox.letters import Folder, Query
from dsh_switchboard.mailbox.parsing import Filed
from dsh_switchboard.model.channel import Refused
from dsh_switchboard.text.inert import one_line

OPENING = 32 << 10
"""The bytes of a mail that a list reads: its headers and the start of its text."""
_WINDOW = 50_000  # mails a search; the reply is one line, and imaplib refuses a line over 1 MB
_BATCH, _MOST_EXAMINED = 100, 2_000
_ID = re.compile(r"(inbox|sent|trash|spam)-([0-9]{1,20})-([1-9][0-9]{0,9})")
_FLAGS = {"sent": b"\\sent", "trash": b"\\trash", "spam": b"\\junk"}
_NAMES = {
    "sent": ("Sent", "Sent Messages", "Sent Items", "Sent Mail", "已发送", "Отправленные"),
    "trash": ("Trash", "Deleted Messages", "Deleted Items", "已删除", "Корзина", "Удаленные"),
    "spam": ("Junk", "Spam", "Junk Email", "垃圾邮件", "垃圾箱", "Спам"),
}
_SEARCH_KEYS = {"all": "TEXT", "subject": "SUBJECT", "content": "BODY"}


def name_of(client: IMAPClient, folder: Folder) -> str | None:
    """By the server's own flag, or else by the usual names."""
    if folder == "inbox":
        return "INBOX"
    listed, usual = client.list_folders(), [name.lower() for name in _NAMES[folder]]
    flagged = (name for flags, _, name in listed if _FLAGS[folder] in map(bytes.lower, flags))
    named = (name for _, _, name in listed if re.sub(r"^inbox[./]", "", name.lower()) in usual)
    return next(flagged, None) or next(named, None)


def made(client: IMAPClient, folder: Folder) -> str:
    if not (name := name_of(client, folder)):
        client.create_folder(name := _NAMES[folder][0])
    return name


def file_as_sent(client: IMAPClient, raw: bytes) -> None:
    # Not `append`, which scans a large mail in one call that holds up every thread.
    verdict, said = client.multiappend(made(client, "sent"), [{"msg": raw, "flags": [SEEN]}])
    if verdict != "OK":
        raise Refused("MAIL_REFUSED", repr(said))


class OpenFolder:
    def __init__(self, client: IMAPClient, folder: Folder, *, writable: bool = False) -> None:
        """A folder that the server lacks is an empty one."""
        name = name_of(client, folder)
        status = client.select_folder(name, readonly=not writable) if name else {}
        self._client, self.folder = client, folder
        self._count: int = status.get(b"EXISTS", 0)
        self._validity: int = status.get(b"UIDVALIDITY", 0)

    @classmethod
    def holding(cls, client: IMAPClient, mail_id: str, *, writable: bool) -> tuple[OpenFolder, int, Filed]:
        if found := _ID.fullmatch(mail_id):
            opened, uid = cls(client, cast(Folder, found[1]), writable=writable), int(found[3])
            if opened._count and opened._validity == int(found[2]) and (filed := opened.describe([uid])):
                return opened, uid, filed[uid]
        raise NotFound(one_line(mail_id, 80))

    def describe(self, uids: Sequence[int]) -> dict[int, Filed]:
        """In the order given, less those that have gone."""
        rows = self._client.fetch(uids, ["FLAGS", "INTERNALDATE", "RFC822.SIZE", "BODYSTRUCTURE"])
        return {
            uid: Filed(
                f"{self.folder}-{self._validity}-{uid}",
                self.folder,
                (row[b"INTERNALDATE"] or datetime.now(UTC)).astimezone(UTC),
                SEEN in row[b"FLAGS"],
                _has_attachment(row.get(b"BODYSTRUCTURE")),
                row[b"RFC822.SIZE"],
            )
            for uid in uids
            if b"INTERNALDATE" in (row := rows.get(uid, {})) and DELETED not in row[b"FLAGS"]
        }

    def content(self, uids: Sequence[int], *, is_whole: bool) -> dict[int, bytes]:
        rows = self._client.fetch(uids, ["BODY.PEEK[]" if is_whole else f"BODY.PEEK[]<0.{OPENING}>"])
        return {uid: row.get(b"BODY[]") or row.get(b"BODY[]<0>") or b"" for uid, row in rows.items()}

    def find(self, query: Query) -> tuple[dict[int, Filed], str]:
        """With the cursor of the next page. A rare match may leave a page short."""
        found: dict[int, Filed] = {}
        candidates = self._search(_criteria(query), query.cursor)
        is_sifted = query.after or query.before or query.with_attachments
        size = _BATCH if is_sifted else query.limit + 1
        for _ in range(_MOST_EXAMINED // size):
            if not (batch := list(islice(candidates, size))):
                return found, ""
            for uid, filed in self.describe(batch).items():
                if _fits(filed, query):
                    if len(found) == query.limit:
                        return found, str(uid)
                    found[uid] = filed
        return found, str(next(candidates, ""))

    def news(self, position: Position) -> tuple[dict[int, Filed], Position]:
        """The next few mails after `position`, oldest first, and the position that they follow."""
        if position.get("validity") != self._validity:
            position = self._found_again(position)
        after = position["uid"]
        # n:* always takes in the newest mail, however low its number.
        uids = sorted(uid for uid in self._search(["UNDELETED", "UID", f"{after + 1}:*"]) if uid > after)
        return self.describe(uids[:_BATCH]), position

    def move(self, uid: int, destination: str) -> None:
        if self._client.has_capability("MOVE"):
            self._client.move([uid], destination)
        else:
            self._client.copy([uid], destination)
            self.erase(uid)

    def erase(self, uid: int | None) -> None:
        """None erases all."""
        if self._count:
            self._client.add_flags(uid or "1:*", [DELETED], silent=True)
            if uid and self._client.has_capability("UIDPLUS"):
                self._client.uid_expunge([uid])
            elif self.folder == "trash":  # elsewhere this would take what another program has only marked
                self._client.expunge()

    def _found_again(self, position: Position) -> Position:
        """The first time, all that is here is old. If the server renumbered it, what came since is not."""
        newest = self.describe(list(islice(self._search(["UNDELETED"]), 1)))
        start = {"validity": self._validity, "uid": max(newest, default=0)}
        if "at" not in position:
            return start | {"at": max((each.received_at.timestamp() for each in newest.values()), default=0)}
        since = Query(limit=_MOST_EXAMINED // 2, after=datetime.fromtimestamp(position["at"] + 1, UTC))
        missed, _ = self.find(since)
        return start | {"at": position["at"]} | ({"uid": min(missed) - 1} if missed else {})

    def _search(self, criteria: list[Any], cursor: str = "") -> Iterator[int]:
        """Newest first, from the cursor down."""
        if not re.fullmatch(r"[0-9]{0,10}", cursor):
            raise Refused("MAIL_REFUSED", "that is not a cursor of this mailbox")
        charset = None if all(str(word).isascii() for word in criteria) else "UTF-8"
        for top in range(self._count, 0, -_WINDOW):
            window = [f"{max(1, top - _WINDOW + 1)}:{top}"] if self._count > _WINDOW else []
            uids = sorted(self._client.search([*window, *criteria], charset), reverse=True)
            yield from (uid for uid in uids if not cursor or uid <= int(cursor))


def _criteria(query: Query) -> list[Any]:
    # A server compares whole days, in a zone of its own; `_fits` then compares the time.
    keyed = {
        "SINCE": query.after and query.after.date() - timedelta(days=1),
        "BEFORE": query.before and query.before.date() + timedelta(days=2),
        "FROM": one_line(query.sender),
        "TO": one_line(query.recipient),
        _SEARCH_KEYS[query.search_in]: one_line(query.text),
    }
    flags = ["UNDELETED", "UNSEEN"] if query.unread_only else ["UNDELETED"]
    return [*flags, *(word for key, value in keyed.items() if value for word in (key, _as_word(value)))]


def _as_word(value: Any) -> Any:
    """The library would send "(a)" or "{5}" bare, as syntax."""
    is_bare = isinstance(value, str) and value.isascii() and re.search(r"[^\w@.-]", value)
    return _literal(value.encode()) if is_bare else value


def _fits(filed: Filed, query: Query) -> bool:
    return (
        (not query.after or filed.received_at >= query.after)
        and (not query.before or filed.received_at < query.before)
        and (filed.has_attachments or not query.with_attachments)
    )


def _has_attachment(structure: Any) -> bool:
    """Servers describe a damaged mail loosely, and that must not stop a list."""
    if not structure:
        return False
    if structure.is_multipart:
        return any(map(_has_attachment, structure[0]))
    is_body = tuple(map(_word, structure[:2])) in ((b"text", b"plain"), (b"text", b"html"))
    dispositions = (each[0] for each in structure[7:] if isinstance(each, tuple) and each)
    return not is_body or b"attachment" in map(_word, dispositions)


def _word(value: object) -> bytes:
    return value.lower() if isinstance(value, bytes) else b""
