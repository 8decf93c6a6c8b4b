"""A chat's log, as the model reads it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dsh_switchboard.core.prompt import LONGEST_QUOTE, describe, name_of
from dsh_switchboard.core.reception import Reception, is_ready
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.vision import seeing_model
from dsh_switchboard.model.channel import ChannelError
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.step import Denied
from dsh_switchboard.model.talk import Line
from dsh_switchboard.store import lines
from dsh_switchboard.text.inert import foreign, in_quotes

PAGE = 12_000
"""Characters. The Harness moves a much longer tool result into a file."""
_GLIMPSE = 80
_MOST_LOOKED_UP, _LOOK_UP_WITHIN = 12, 3.0


class Written(NamedTuple):
    number: int
    text: str
    is_whole: bool
    """It reaches the line's end."""


def last_that_fit(written: Sequence[Written], room: int) -> Sequence[Written]:
    """At least one."""
    sizes = accumulate(len(each.text) for each in reversed(written))
    return written[-max(1, sum(size <= room for size in sizes)) :]


@dataclass(frozen=True, slots=True)
class ChatLog:
    """Of one conversation. Every query names it, so no number leads to another's."""

    services: Services
    address: Address

    async def line(self, number: int) -> Line:
        for line in await self.services.database.run(lines.numbered, self.address, [number]):
            return line
        raise Denied("this chat has no message with that number")

    async def opened(self, line: Line) -> Line:
        """With its files fetched, and its forwards and voice read."""
        if is_ready(line.message):
            return line
        services, message = self.services, line.message
        replies = Replies(self.address, Entry(message, 0), services.directory, services.delivery)
        return await self._revised(line, await Reception(services, replies).received())

    async def written(
        self, shown: Sequence[Line], longest: int, *, start: int = 0, close_up: Collection[int] = ()
    ) -> list[Written]:
        """Those in `close_up` have their pictures shown, and their quotes in full."""
        unresolved = [line for line in shown if line.message.unresolved][-_MOST_LOOKED_UP:]
        resolved = {line.number: line for line in await asyncio.gather(*map(self._looked_up, unresolved))}
        refs = {line.message.replying_to for line in shown} - {""}
        numbers = await self.services.database.run(lines.numbers_of, self.address, refs) if refs else {}
        return [
            self._write(
                resolved.get(line.number, line),
                numbers,
                slice(start, start + longest),
                line.number in close_up,
            )
            for line in shown
        ]

    def pictures_in(self, shown: Sequence[Line]) -> list[str]:
        paths = [
            each.picture_path for line in shown for each in line.message.attachments if each.picture_path
        ]
        return paths if paths and seeing_model(self.services, self.address) else []

    async def _looked_up(self, line: Line) -> Line:
        with suppress(ChannelError, TimeoutError):
            async with asyncio.timeout(_LOOK_UP_WITHIN):
                message = await self.services.links[self.address.channel].channel.complete(line.message)
            return await self._revised(line, replace(message, unresolved=""))
        return line

    async def _revised(self, line: Line, message: Message) -> Line:
        await self.services.database.run(lines.revise, revised := Line(line.number, message))
        return revised

    def _write(self, line: Line, numbers: dict[str, int], wanted: slice, is_close: bool) -> Written:
        message, quoted = line.message, numbers.get(line.message.replying_to)
        head = [f"#{line.number} {self._when(message.sent_at)}", self._author(line)]
        head += ["pokes you" if message.is_poke else "to you"] * message.addressed
        body = foreign(message.text[: wanted.stop + 1])
        if quoted:
            glimpse = f": {in_quotes(message.quote.text, _GLIMPSE)}" if message.quote else ""
            head.append(f"replying to #{quoted}{glimpse}")
        if message.quote and (is_close or not quoted):
            passed_on = foreign(message.quote.text[:LONGEST_QUOTE])
            by = f", by {name_of(message.quote.author)}" if message.quote.author.label else ""
            body += f"\n⟦Quoted message{by}⟧\n{passed_on}\n⟦End of quote⟧"
        if wanted.start and wanted.start >= len(body):  # or the line would count as read, unseen
            raise Denied("the message ends before that start")
        is_whole = len(body) <= wanted.stop
        notes = [
            f"⟦{each.kind}, not opened⟧"
            if each.is_pending or (each.picture_path and not is_close)
            else describe(each, restricted=True, sees_pictures=bool(self.pictures_in([line])))
            for each in message.attachments
        ]
        notes += ["⟦something that you cannot see⟧"] * message.has_unreadable
        notes += [f"⟦Cut short: read_chat number {line.number}, start {wanted.stop}⟧"] * (not is_whole)
        return Written(
            line.number, " ".join(filter(None, [f"⟦{', '.join(head)}⟧", body[wanted], *notes])), is_whole
        )

    def _author(self, line: Line) -> str:
        if line.is_own:
            return "you"
        sender = line.message.sender
        role = self.services.directory.role(self.address, sender)
        return f"{name_of(sender)} id {foreign(sender.id)}" + f" ({role.word})" * (role > Role.MEMBER)

    def _when(self, moment: float) -> str:
        layout = "%H:%M" if time.time() - moment < 12 * 3600 else "%m-%d %H:%M"
        return datetime.fromtimestamp(moment, ZoneInfo(self.services.config.timezone)).strftime(layout)
