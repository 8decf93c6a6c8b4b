"""The Mailbox on IMAP and SMTP."""

from __future__ import annotations

import asyncio
import logging
import selectors
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from imapclient import SEEN, IMAPClient

from dsh_switchboard.mailbox import composing, parsing
from dsh_switchboard.mailbox.imap.connection import Connection
from dsh_switchboard.mailbox.imap.folders import OPENING, OpenFolder, file_as_sent, made
from dsh_switchboard.mailbox.imap.smtp import Submission
from dsh_switchboard.mailbox.imap.sockets import Dialler
from dsh_switchboard.mailbox.interface import LoggedOut, Mailbox, Position
from dsh_switchboard.mailbox.letters import Draft, Letter, Page, Profile, Query, Summary
from dsh_switchboard.mailbox.parsing import Filed
from dsh_switchboard.mailbox.settings import MailboxSettings
from dsh_switchboard.model.channel import ChannelError, Refused, TooLarge
from dsh_switchboard.model.outbound import File
from dsh_switchboard.net.proxy import Proxy

log = logging.getLogger(__name__)

Result = TypeVar("Result")

LARGEST_MAIL = 72 << 20  # 50 MiB of files, in base64
_KEPT_FOR = 30.0
_FILES_SENT_MAIL = ("smtp.gmail.com",)


class ImapMailbox(Mailbox):
    def __init__(self, settings: MailboxSettings, proxy: Proxy) -> None:
        self._settings = settings
        imap, smtp = (Dialler(settings.server(s), proxy, settings.command_timeout) for s in ("imap", "smtp"))
        self._connect = partial(Connection, imap, settings.login)
        self._connection, self._submission = self._connect(), Submission(smtp, settings.login)
        self._is_logged_out = False
        self._last: dict[str, bytes] = {}
        """The last mail fetched, for a moment, so that its attachments do not each fetch it again."""

    async def is_logged_in(self) -> bool:
        if not self._is_logged_out:
            await self._run(lambda _client: None)
        return not self._is_logged_out

    async def log_in(self, show_link: Callable[[str], None]) -> None:
        await self._connection.run(lambda _client: None)
        await self._submission.check()
        self._is_logged_out = False

    async def log_out(self) -> None:
        self._is_logged_out = True
        self._connection.hang_up()

    async def profile(self) -> Profile:
        self._require_login()
        return Profile(self._settings.address)

    async def find(self, query: Query) -> Page:
        def find(client: IMAPClient) -> Page:
            folder = OpenFolder(client, query.folder)
            found, cursor = folder.find(query)
            return Page(tuple(self._summaries(folder, found).values()), cursor)

        return await self._run(find)

    async def read(self, mail_id: str, *, peek: bool = False) -> Letter:
        def read(client: IMAPClient) -> Letter:
            folder, uid, filed = OpenFolder.holding(client, mail_id, writable=not peek)
            raw = self._content(folder, uid, filed)
            if not peek:
                client.add_flags([uid], [SEEN], silent=True)
            filed = replace(filed, is_read=filed.is_read or not peek)
            trusted = self._settings.trusted_servers
            return parsing.parse(raw, filed, trusted, is_whole=filed.size <= LARGEST_MAIL)

        return await self._fetch(read)

    async def download(self, mail_id: str, attachment_id: str) -> File:
        def download(client: IMAPClient) -> File:
            folder, uid, filed = OpenFolder.holding(client, mail_id, writable=False)
            if filed.size > LARGEST_MAIL:
                raise TooLarge(f"the mail is over {LARGEST_MAIL >> 20} MiB")
            return parsing.attachment_in(self._content(folder, uid, filed), attachment_id)

        return await self._fetch(download)

    async def send(self, draft: Draft) -> None:
        self._require_login()
        if original := draft.forwarded:
            carried = [await self.download(original.summary.id, each.id) for each in original.attachments]
            draft = replace(composing.with_forwarded(draft, original), files=(*draft.files, *carried))
        sender = self._settings.address
        raw = await asyncio.to_thread(composing.compose, draft, sender)
        await self._submission.send(sender, draft.recipients, raw)
        if self._settings.server("smtp").host in _FILES_SENT_MAIL:
            return
        try:
            if not await self.was_sent(draft, 0):
                await self._run(lambda client: file_as_sent(client, raw))
        except ChannelError as error:
            log.warning("A mail was sent, but no copy could be put in the sent folder: %s", error)

    async def was_sent(self, draft: Draft, since: float) -> bool:
        wanted = composing.message_id(draft, self._settings.address)
        latest = await self.find(Query("sent", limit=50 if since else 3))
        return any(mail.message_id == wanted for mail in latest.mails)

    async def trash(self, mail_id: str) -> None:
        def trash(client: IMAPClient) -> None:
            folder, uid, _ = OpenFolder.holding(client, mail_id, writable=True)
            if folder.folder == "trash":
                raise Refused("MAIL_REFUSED", "it is in the trash already")
            folder.move(uid, made(client, "trash"))

        await self._run(trash)

    async def delete(self, mail_id: str | None) -> None:
        def delete(client: IMAPClient) -> None:
            if mail_id is None:
                return OpenFolder(client, "trash", writable=True).erase(None)
            folder, uid, _ = OpenFolder.holding(client, mail_id, writable=True)
            if folder.folder != "trash":
                raise Refused("MAIL_REFUSED", "only mail in the trash can be deleted")
            return folder.erase(uid)

        await self._run(delete)

    async def follow(self, position: Position) -> AsyncGenerator[tuple[Summary | None, Position]]:
        """A second connection only rings. Its IDLE begins before each look, so no mail falls between."""
        can_idle = await self._run(lambda client: client.has_capability("IDLE"))
        bell, patience = self._connect(), self._settings.poll_seconds

        def look(client: IMAPClient) -> tuple[dict[int, Summary], Position]:
            folder = OpenFolder(client, "inbox")
            found, start = folder.news(position)
            return self._summaries(folder, found), start

        try:
            while True:
                if can_idle:
                    await bell.run(lambda client: (client.select_folder("INBOX", True), client.idle()))
                while True:
                    mails, position = await self._run(look)
                    if not mails:
                        break
                    for uid, mail in mails.items():
                        latest = max(position["at"], mail.received_at.timestamp())
                        yield mail, (position := position | {"uid": uid, "at": latest})
                yield None, position
                if can_idle:
                    await bell.run(partial(_end_idle_at_news, patience), is_idling=True)
                else:
                    await asyncio.sleep(patience)
        finally:
            bell.hang_up()

    async def close(self) -> None:
        await self.log_out()

    async def _run(self, job: Callable[[IMAPClient], Result]) -> Result:
        self._require_login()
        return await self._connection.run(job)

    async def _fetch(self, job: Callable[[IMAPClient], Result]) -> Result:
        try:
            return await self._run(job)
        finally:
            asyncio.get_running_loop().call_later(_KEPT_FOR, self._last.clear)

    def _require_login(self) -> None:
        if self._is_logged_out:
            raise LoggedOut

    def _summaries(self, folder: OpenFolder, found: dict[int, Filed]) -> dict[int, Summary]:
        openings, trusted = folder.content(list(found), is_whole=False), self._settings.trusted_servers
        return {
            uid: parsing.parse(openings.get(uid, b""), filed, trusted, is_whole=filed.size <= OPENING).summary
            for uid, filed in found.items()
        }

    def _content(self, folder: OpenFolder, uid: int, filed: Filed) -> bytes:
        if (raw := self._last.get(filed.id)) is None:
            self._last.clear()
            fetched = folder.content([uid], is_whole=filed.size <= LARGEST_MAIL)
            raw = self._last[filed.id] = fetched.get(uid, b"")
        return raw


def _end_idle_at_news(patience: float, client: IMAPClient) -> None:
    """Not `idle_check`, which fails on a line that arrives in two pieces."""
    with selectors.DefaultSelector() as selector:
        selector.register(client.socket(), selectors.EVENT_READ)
        selector.select(patience)
    client.idle_done()
