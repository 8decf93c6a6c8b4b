"""Make a stored message ready for the agent: look up its quote, fetch its files, hear its voice."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from dsh_switchboard.core.backlog import Backlog
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.services import Services
from dsh_switchboard.media import pictures
from dsh_switchboard.media.download import Downloader
from dsh_switchboard.media.shelf import Shelf, safe_name
from dsh_switchboard.model.channel import ChannelError, Refused, TooLarge
from dsh_switchboard.model.inbound import Attachment, Message
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.problem import DISK_IS_FULL, Problem, ProblemError
from dsh_switchboard.model.records import Entry, new_ticket
from dsh_switchboard.store import inbox

log = logging.getLogger(__name__)

Result = TypeVar("Result")

MOST_ATTACHMENTS = 20
_PAUSES = (0.5, 2.0, 5.0)  # long enough for a channel to connect after a restart
_DOWNLOAD_NEWS_EVERY = 20.0
_NAMES = {"image": "picture", "file": "file", "voice": "voice", "video": "video.mp4"}


def is_ready(message: Message) -> bool:
    return not message.unresolved and not any(attachment.is_pending for attachment in message.attachments)


def taken_over(message: Message) -> Message:
    """Files that another gateway received are to be had from the database."""
    return replace(
        message,
        attachments=tuple(
            replace(each, path="", picture_path="") if each.copy and not Path(each.path).exists() else each
            for each in message.attachments
        ),
    )


async def make_ready(services: Services, backlog: Backlog, entry: Entry) -> None:
    """Starts when the message arrives, not when its turn comes: media addresses expire."""
    replies = backlog.replies(entry)
    reception = Reception(services, replies, lambda: entry in backlog)
    message, remarks = await reception.received(), reception.remarks
    if entry not in backlog:
        return  # it was stopped meanwhile
    if message.is_empty:
        last = remarks.pop() if remarks else replies.text(replies.say("limit.empty"))
        await backlog.finish([entry], *remarks, replace(last, purpose="error"))
    elif message.text != entry.message.text and services.asks.take_spoken_answer(message):
        await backlog.finish([entry], *remarks)
    else:
        await services.delivery.post(
            backlog.address, *remarks, along=lambda db: inbox.revise(db, entry, message)
        )
        entry.message = message


class Reception:
    def __init__(
        self, services: Services, replies: Replies, is_awaited: Callable[[], bool] = lambda: False
    ) -> None:
        self._is_awaited = is_awaited
        self.remarks: list[Outgoing] = []
        """What its sender might be told."""
        self._services, self._replies, self._address = services, replies, replies.address
        self._channel = services.links[replies.address.channel].channel
        self._told_of_download_at = 0.0

    async def received(self) -> Message:
        message = await self._completed(self._replies.entry.message)
        if len(message.attachments) > MOST_ATTACHMENTS:
            self._remark(self._replies.say("media.too_many", most=MOST_ATTACHMENTS))
        taken = await asyncio.gather(*map(self._take, message.attachments[:MOST_ATTACHMENTS]))
        spoken = (attachment.transcript for attachment in taken if not attachment.quoted)
        text = "\n".join(filter(None, [message.text, *spoken]))
        kept = tuple(attachment for attachment in taken if attachment.quoted or not attachment.transcript)
        return replace(message, text=text, attachments=kept)

    async def _completed(self, message: Message) -> Message:
        try:
            if message.unresolved:
                message = await _patiently(lambda: self._channel.complete(message))
        except Exception as error:
            log.warning("A message in %s could not be looked up in full: %r", message.address.key, error)
            self._remark(self._replies.say("media.incomplete"))
        return replace(message, unresolved="")

    async def _take(self, attachment: Attachment) -> Attachment:
        """What fails is explained, and the rest of the message goes on."""
        try:
            if attachment.is_pending and not attachment.transcript:
                attachment = await self._fetched(attachment)
            if attachment.kind == "voice":
                attachment = await self._heard(attachment)
        except Exception as error:
            problem = (
                error.problem if isinstance(error, ProblemError) else Problem("DOWNLOAD_FAILED", repr(error))
            )
            name = safe_name(attachment.name, _NAMES[attachment.kind])
            if problem.code == "FILE_TOO_LARGE":
                problem = replace(
                    problem,
                    detail=problem.detail or f"> {self._services.config.settings.files.largest_in_mib:g} MiB",
                )
            self.remarks.append(self._replies.about_file(name, problem))
            return replace(attachment, name=name, failure=problem.code, handle="")
        return replace(attachment, handle="")  # it may hold a key

    async def _fetched(self, attachment: Attachment) -> Attachment:
        config = self._services.config
        rules, limit = (
            self._services.directory.rules[self._address.channel],
            config.settings.files.largest_in,
        )
        if attachment.copy and (content := await self._services.database.run(inbox.copy_of, attachment.copy)):
            return await self._shelve_patiently(attachment, attachment.name, content)
        if attachment.size > limit:
            raise TooLarge
        async with self._services.downloads:
            fetch = Downloader(config.proxy_for(rules), self._channel.own_host, limit)
            found = await _patiently(lambda: self._channel.download(attachment, fetch))
            if isinstance(found, str):
                return replace(attachment, transcript=found)
            if len(found.content) > limit:
                raise TooLarge
            if config.settings.standby and self._is_awaited():
                attachment = replace(attachment, copy=new_ticket())
                await self._services.database.run(inbox.keep_copy, attachment.copy, found.content)
            return await self._shelve_patiently(attachment, attachment.name or found.name, found.content)

    async def _shelve_patiently(self, attachment: Attachment, name: str, content: bytes) -> Attachment:
        """The platform may not give it again, so on a full disk it waits in memory."""
        while True:
            try:
                return await asyncio.to_thread(self._shelve, attachment, name, content)
            except OSError as error:
                if error.errno not in DISK_IS_FULL or not self._is_awaited():
                    raise
            log.error("%s cannot be saved on a full disk; trying again in 2 s.", safe_name(name, "A file"))
            await asyncio.sleep(2)

    def _shelve(self, attachment: Attachment, name: str, content: bytes) -> Attachment:
        picture = pictures.for_model(content) if attachment.kind in ("image", "file") else None
        name = safe_name(name, f"picture.{picture.extension}" if picture else _NAMES[attachment.kind])
        path = self._services.shelf.put(self._address, name, content)
        shown = Shelf.put_beside(path, f".for-model.{picture.extension}", picture.content) if picture else ""
        return replace(attachment, name=name, size=len(content), path=str(path), picture_path=str(shown))

    async def _heard(self, voice: Attachment) -> Attachment:
        transcript = voice.transcript or await self._services.transcribe(
            Path(voice.path), self._on_model_download
        )
        if not transcript.strip():
            raise ProblemError("VOICE_FAILED", "no speech was heard")
        self.remarks.append(
            self._replies.text(self._replies.say("media.transcript", text=transcript), "aside")
        )
        return replace(voice, transcript=transcript)

    def _on_model_download(self, share: float) -> None:
        if time.monotonic() - self._told_of_download_at > _DOWNLOAD_NEWS_EVERY:
            self._told_of_download_at = time.monotonic()
            news = self._replies.text(
                self._replies.say("media.downloading_model", share=f"{share:.0%}"), "aside"
            )
            self._services.tasks.spawn(self._services.delivery.post(self._address, news))

    def _remark(self, text: str) -> None:
        self.remarks.append(self._replies.text(text, "remark"))


async def _patiently(attempt: Callable[[], Awaitable[Result]]) -> Result:
    for pause in _PAUSES:
        try:
            return await attempt()
        except Refused:
            raise
        except ChannelError:
            await asyncio.sleep(pause)
    return await attempt()
