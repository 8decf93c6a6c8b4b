"""The Mailbox on agently-cli."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import TypeVar

from dsh_switchboard.mailbox.agently import following, wire
from dsh_switchboard.mailbox.agently.calls import Calls, Json
from dsh_switchboard.mailbox.agently.program import HOST, Program
from dsh_switchboard.mailbox.agently.wire import flags
from dsh_switchboard.mailbox.interface import Mailbox, Position
from dsh_switchboard.mailbox.letters import Draft, Letter, Page, Profile, Query, Summary, bare_subject
from dsh_switchboard.mailbox.settings import MailboxSettings
from dsh_switchboard.model.channel import Refused
from dsh_switchboard.model.outbound import File
from dsh_switchboard.net.failures import MALFORMED
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.inert import one_line

Result = TypeVar("Result")

_LINK = re.compile(rf"https://{re.escape(HOST)}/[!#-&(-;=?-~]+")  # an update notice prints other addresses
_CLOCK_SLACK = 120.0


class AgentlyMailbox(Mailbox):
    def __init__(self, settings: MailboxSettings, proxy: Proxy) -> None:
        self._settings, self._program = settings, Program(settings, proxy)
        self._calls = Calls(self._program, settings.command_timeout)
        self._profile: Profile | None = None

    async def is_logged_in(self) -> bool:
        status = await self._calls.ask(["auth", "status"])
        if not (is_in := bool(status.get("logged_in") or status.get("status") == "logged_in")):
            self._profile = None
        return is_in

    async def log_in(self, show_link: Callable[[str], None]) -> None:
        link, said, began = "", "", asyncio.get_running_loop().time()
        try:
            async with (
                self._program.running(["auth", "login"], one_stream=True) as process,
                asyncio.timeout(self._settings.login_link_timeout) as deadline,
            ):
                assert process.stdout
                async for line in process.stdout:
                    said = line.decode(errors="replace").strip() or said
                    if not link and (found := _LINK.search(said)):
                        deadline.reschedule(began + self._settings.login_timeout)
                        show_link(link := found[0])
                if await process.wait():
                    raise Refused("MAIL_LOGIN_FAILED", one_line(said, 300))
        except TimeoutError:
            late = "nobody agreed in time" if link else "agently-cli printed no link in time"
            raise Refused("MAIL_LOGIN_FAILED", late) from None
        self._profile = None

    async def log_out(self) -> None:
        await self._calls.ask(["auth", "logout"])
        self._profile = None

    async def profile(self) -> Profile:
        self._profile = self._profile or await _understood(self._adopt, await self._calls.ask(["+me"]))
        return self._profile

    async def find(self, query: Query) -> Page:
        await self.profile()  # for the limits
        listed = await self._calls.ask(wire.finding(query))
        return await _understood(lambda data: wire.page(data, query.folder), listed)

    async def read(self, mail_id: str, *, peek: bool = False) -> Letter:
        return await _understood(wire.letter, await self._calls.ask(["message", "+read", *flags(id=mail_id)]))

    async def download(self, mail_id: str, attachment_id: str) -> File:
        with self._program.scratch_folder() as folder:
            wanted = flags(msg=mail_id, att=attachment_id, output=".")
            saved = await self._calls.ask(["attachment", "+download", *wanted], folder)
            return await asyncio.to_thread(_saved_file, folder, saved)

    async def send(self, draft: Draft) -> None:
        with self._program.scratch_folder() as folder:
            staged = await asyncio.to_thread(_stage, draft, folder)
            await self._calls.write(["message", *_addressing(draft), *staged], folder)

    async def was_sent(self, draft: Draft, since: float) -> bool:
        """The service gives a sent mail no id that we could know, so it is known by its looks."""
        return any(
            mail.received_at.timestamp() >= since - _CLOCK_SLACK
            and bare_subject(mail.subject) == bare_subject(draft.subject)
            and draft.to[0].lower() in (party.address for party in mail.to)
            and _begin_alike(draft.text, mail.snippet)
            for mail in (await self.find(Query("sent", limit=50))).mails
        )

    async def trash(self, mail_id: str) -> None:
        await self._calls.write(["message", "+trash", *flags(id=mail_id)])

    async def delete(self, mail_id: str | None) -> None:
        await self._calls.write(["message", "+delete", *flags(id=mail_id, all=mail_id is None)])

    def follow(self, position: Position) -> AsyncGenerator[tuple[Summary | None, Position]]:
        return following.follow(self._program, self.find, position)

    async def close(self) -> None:
        pass  # each process ends with the call that started it

    def _adopt(self, data: Json) -> Profile:
        limits = data.get("rate_limits") or {}
        self._calls.limit(*(int(limits.get(f"requests_per_{span}") or 0) for span in ("minute", "hour")))
        return wire.profile(data)


async def _understood(read: Callable[[Json], Result], data: Json) -> Result:
    try:
        return await asyncio.to_thread(read, data)
    except MALFORMED as error:
        raise Refused("MAIL_REFUSED", f"agently-cli's reply was not understood: {error!r}") from None


def _begin_alike(text: str, snippet: str) -> bool:
    """A snippet is cut short, or else goes on into the service's footer."""
    text, snippet = (re.sub(r"\W", "", each) for each in (text, snippet))
    return snippet.startswith(text) or (bool(snippet) and text.startswith(snippet))


def _addressing(draft: Draft) -> list[str]:
    """Never +reply: the service would choose the recipient, and does not say whom."""
    people = flags(to=draft.to, cc=draft.cc, bcc=draft.bcc)
    if letter := draft.forwarded:
        return [
            "+forward",
            *flags(id=letter.summary.id, include_attachments=bool(letter.attachments)),
            *people,
        ]
    return ["+send", *people, *flags(subject=draft.subject)]


def _stage(draft: Draft, folder: Path) -> list[str]:
    """Copies, so that what is sent cannot change between the two phases."""
    (folder / "body").write_bytes((draft.html or draft.text).encode())
    paths = [f"./{number}/{file.name}" for number, file in enumerate(draft.files)]
    for path, file in zip(paths, draft.files, strict=True):
        (folder / path).parent.mkdir()
        (folder / path).write_bytes(file.content)
    return [*flags(body_file="./body", body_format="html" if draft.html else "plain", attachment=paths)]


def _saved_file(folder: Path, saved: Json) -> File:
    path = (folder / str(saved.get("saved_to"))).resolve()
    if not (path.is_relative_to(folder.resolve()) and path.is_file()):
        raise Refused("DOWNLOAD_FAILED", "agently-cli saved no file")
    return File(saved.get("filename") or saved.get("name") or path.name, path.read_bytes())
