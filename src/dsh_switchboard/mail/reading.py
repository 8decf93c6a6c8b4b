"""The tools that read a mailbox."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from dsh_switchboard.core.files import require_inside
from dsh_switchboard.mail import arguments, views
from dsh_switchboard.mail.errand import Errand
from dsh_switchboard.mail.views import Json, outside
from dsh_switchboard.mailbox.interface import NotFound
from dsh_switchboard.mailbox.letters import Enclosure, Query
from dsh_switchboard.media.shelf import safe_name
from dsh_switchboard.model.outbound import File
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.model.step import Denied

_MOST_NAMESAKES = 1000


async def list_mail(errand: Errand, asked: arguments.List) -> Json:
    return await _find(errand, _query(errand, asked))


async def search(errand: Errand, asked: arguments.Search) -> Json:
    query = replace(_query(errand, asked), text=asked.query, search_in=asked.search_in)
    return await _find(errand, replace(query, sender=asked.sender, recipient=asked.recipient))


async def read(errand: Errand, asked: arguments.Read) -> Json:
    letter = await errand.mailbox.read(asked.id)
    errand.account.changed()
    return outside(mail=views.letter(letter, errand.zone, asked.start))


async def watch(errand: Errand, asked: arguments.Watch) -> Json:
    mail = await errand.account.next_mail(asked.seconds)
    return outside(mail=mail and views.summary(mail, errand.zone))


async def download(errand: Errand, asked: arguments.Download) -> Json:
    errand.require_folder()
    folder = await asyncio.to_thread(_folder_inside, errand, asked.directory)
    listed = (await errand.mailbox.read(asked.id, peek=True)).attachments
    wanted = _named(listed, asked.attachment_id)
    if wanted.url:
        return outside(**views.enclosure(wanted), path=None)
    file = await errand.mailbox.download(asked.id, wanted.id)
    try:
        path = await asyncio.to_thread(_save_new, folder, file)
    except OSError as error:
        raise Denied(f"it could not be saved: {error.strerror}") from None
    return outside(**views.enclosure(replace(wanted, size=len(file.content))), path=str(path))


def _query(errand: Errand, asked: arguments.List) -> Query:
    def zoned(moment: datetime | None) -> datetime | None:
        return moment and moment.replace(tzinfo=moment.tzinfo or ZoneInfo(errand.zone))

    settings = errand.account.settings
    return Query(
        asked.folder or settings.default_folder,
        asked.limit or settings.default_limit,
        asked.cursor,
        zoned(asked.after),
        zoned(asked.before),
        asked.unread_only,
        asked.with_attachments,
    )


async def _find(errand: Errand, query: Query) -> Json:
    page = await errand.mailbox.find(query)
    mails = [views.summary(mail, errand.zone) for mail in page.mails]
    return outside(mails=mails, next_cursor=page.next_cursor or None)


def _named(listed: tuple[Enclosure, ...], attachment_id: str) -> Enclosure:
    """With no id, the only one; or else the first that has none."""
    if not attachment_id and len(listed) == 1:
        return listed[0]
    if found := next((each for each in listed if each.id == attachment_id), None):
        return found
    raise NotFound(f"its attachment ids are: {', '.join(each.id for each in listed) or 'none'}")


def _folder_inside(errand: Errand, directory: str) -> Path:
    errand.require_local_folder()
    try:
        folder = Path(errand.scene.folder, directory).resolve()
        require_inside(errand.services, errand.scene, str(folder))
    except (ProblemError, ValueError, RuntimeError):
        raise Denied("attachments are saved only under the working folder") from None
    return folder


def _save_new(folder: Path, file: File) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    first = folder / safe_name(file.name, "attachment")
    for number in range(1, _MOST_NAMESAKES):
        path = first if number == 1 else first.with_stem(f"{first.stem} ({number})")
        try:
            with path.open("xb") as saved:  # which also refuses a link
                saved.write(file.content)
        except FileExistsError:
            continue
        return path
    raise Denied(f"{_MOST_NAMESAKES} files there have this name")
