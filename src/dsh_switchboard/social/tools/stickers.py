"""The tool for stickers."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from dsh_switchboard.core.chat_log import ChatLog
from dsh_switchboard.core.modes import AUTONOMOUS, named
from dsh_switchboard.core.seams import Scene, Tool, ToolArguments
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.vision import seeing_model
from dsh_switchboard.media import pictures
from dsh_switchboard.model.channel import Rate
from dsh_switchboard.model.outbound import File, Manner, Outgoing
from dsh_switchboard.model.rates import Allowance
from dsh_switchboard.model.step import Denied, ToolResult
from dsh_switchboard.social import clock
from dsh_switchboard.social.company import Company
from dsh_switchboard.social.tools.reading import LineNumber
from dsh_switchboard.social.tools.speaking import require_room
from dsh_switchboard.store import stickers
from dsh_switchboard.text.inert import foreign, one_line, well_formed
from dsh_switchboard.text.relevance import folded, ranked

LONGEST_NOTE = 200
_MOST_LISTED = 40


class UseStickers(ToolArguments):
    """Your stickers: list them, look at one, send one, keep the picture in a message as one, or change the
    note on one that you kept."""

    action: Literal["list", "look", "send", "keep", "note"]
    id: Annotated[int, Field(ge=0, lt=2**31, description="The sticker's.")] = 0
    number: Annotated[LineNumber, Field(description="The message to keep it from, or to quote.")] = 0
    note: Annotated[str, Field(description="What it shows and when it fits; for list, what to look for.")] = (
        ""
    )


async def shown_to_model(services: Services, scene: Scene, content: bytes) -> ToolResult:
    picture = (
        await asyncio.to_thread(pictures.for_model, content)
        if seeing_model(services, scene.address)
        else None
    )
    if picture is None:
        raise Denied("you cannot see it")
    path = await asyncio.to_thread(
        services.shelf.put, scene.address, f"picture.{picture.extension}", picture.content
    )
    return ToolResult("Here it is.", [str(path)])


@dataclass(frozen=True, slots=True)
class Stickers:
    services: Services
    company: Company
    _kept: Allowance = field(default_factory=lambda: Allowance(Rate(10, 3600)))

    @property
    def tools(self) -> list[Tool[Any]]:
        return [Tool("stickers", UseStickers, self.use, named(AUTONOMOUS))]

    async def use(self, arguments: UseStickers, scene: Scene) -> str | ToolResult:
        database, note = self.services.database, well_formed(one_line(arguments.note, LONGEST_NOTE))
        if arguments.action == "list":
            return await self._listed(scene, note)
        if arguments.action == "keep":
            return await self._keep(scene, arguments.number, note)
        if arguments.action == "note":
            if not await database.run(stickers.annotate, arguments.id, note, scene.address):
                raise Denied("you kept no sticker with that id in this chat")
            return "Noted."
        content = await database.run(stickers.content_of, arguments.id, scene.address)
        if content is None:
            raise Denied("there is no sticker with that id")
        if arguments.action == "look":
            return await shown_to_model(self.services, scene, content)
        presence = self.company.of(scene.address)
        ref = (await presence.log.line(arguments.number)).message.ref if arguments.number else ""
        file, manner = (
            File(f"sticker.{pictures.extension_of(content)}", content),
            Manner(True, bool(ref), pause=1.0),
        )
        require_room(presence)
        sticker = Outgoing("", "answer", reply_to=ref, file=file, manner=manner)
        await presence.say([sticker], lambda db: stickers.count_use(db, arguments.id))
        return "Sent."

    async def _listed(self, scene: Scene, query: str) -> str:
        usable = await self.services.database.run(stickers.usable_in, scene.address)
        best = ranked(query, [folded(each.note) for each in usable], _MOST_LISTED)
        found = [usable[index] for index in best] or usable[:_MOST_LISTED]
        listed = [f"{each.id}. {foreign(each.note) or '(no note)'}" for each in found]
        return "\n".join([*listed, f"⟦{len(listed)} of {len(usable)}⟧"])

    async def _keep(self, scene: Scene, number: int, note: str) -> str:
        log = ChatLog(self.services, scene.address)
        message = (await log.opened(await log.line(number))).message
        paths = [Path(each.path) for each in message.attachments if each.picture_path and not each.quoted]
        content = await asyncio.to_thread(_sticker_at, paths[0]) if paths else None
        if content is None:
            raise Denied("that message has no picture that would do")
        if not self._kept.take(scene.address.chat, clock.now()):
            raise Denied("you have kept enough for this hour")
        kept = await self.services.database.run(stickers.add, scene.address, content, note, message.sender.id)
        if kept is None:
            raise Denied("there is no room for more")
        return f"Kept as sticker {kept}."


def _sticker_at(path: Path) -> bytes | None:
    return pictures.as_sticker(path.read_bytes()) if path.exists() else None
