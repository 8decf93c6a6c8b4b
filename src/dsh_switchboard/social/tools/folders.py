"""Tools over what the owner has laid out: a persona's knowledge and picture, and voice clips."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from dsh_switchboard.config.load import Config
from dsh_switchboard.config.personas import FrontMatter
from dsh_switchboard.core.files import largest_file
from dsh_switchboard.core.instructions import persona_of
from dsh_switchboard.core.modes import AUTONOMOUS, MODES, named
from dsh_switchboard.core.seams import Scene, Tool, ToolArguments
from dsh_switchboard.core.services import Services
from dsh_switchboard.media.shelf import safe_name
from dsh_switchboard.model.outbound import File, Manner, Outgoing
from dsh_switchboard.model.step import Denied, ToolResult
from dsh_switchboard.social.company import Company
from dsh_switchboard.social.tools.speaking import require_room
from dsh_switchboard.social.tools.stickers import shown_to_model
from dsh_switchboard.text.decoding import decoded
from dsh_switchboard.text.inert import foreign
from dsh_switchboard.text.relevance import folded, ranked
from dsh_switchboard.text.rich import RichText
from dsh_switchboard.text.split import Limit, split

MOST_FILES, MOST_BYTES = 2_000, 16 << 20
_TEXTS = (".md", ".markdown", ".txt", ".rst", ".csv")
_SOUNDS = (".mp3", ".ogg", ".oga", ".opus", ".m4a", ".wav", ".amr", ".silk")
_PASSAGE, _MOST_PASSAGES = Limit(1_200), 5


class SearchKnowledge(ToolArguments):
    """Search the documents that you were given."""

    query: Annotated[str, Field(min_length=1)]


class SendVoice(ToolArguments):
    """Send a prepared voice clip. With no name, list them."""

    name: str = ""


class OwnPicture(ToolArguments):
    """See what you look like."""


@dataclass(frozen=True, slots=True)
class Folders:
    services: Services
    company: Company

    @property
    def tools(self) -> list[Tool[Any]]:
        alone, config = named(AUTONOMOUS), self.services.config
        return [
            Tool(
                "search_knowledge",
                SearchKnowledge,
                self.search,
                frozenset(MODES),
                True,
                is_offered=lambda scene: bool(self._head(scene).knowledge),
            ),
            Tool(
                "own_picture",
                OwnPicture,
                self.picture,
                alone,
                True,
                is_offered=lambda scene: bool(self._head(scene).picture),
            ),
            Tool(
                "send_voice",
                SendVoice,
                self.voice,
                alone,
                is_offered=lambda _: bool(config.settings.social.voice_folder),
            ),
        ]

    async def search(self, arguments: SearchKnowledge, scene: Scene) -> str:
        folder = self._head(scene).knowledge
        assert folder
        found = await asyncio.to_thread(_best_passages, self.services.config, folder, arguments.query)
        return "\n".join(f"⟦From {foreign(name)}⟧\n{foreign(text)}" for name, text in found) or "⟦Nothing.⟧"

    async def picture(self, _arguments: OwnPicture, scene: Scene) -> ToolResult:
        path = self._head(scene).picture
        assert path
        if not (self.services.config.may_leave(path.resolve(), path.resolve().parent) and path.is_file()):
            raise Denied("the picture is not there")
        return await shown_to_model(self.services, scene, await asyncio.to_thread(path.read_bytes))

    async def voice(self, arguments: SendVoice, scene: Scene) -> str:
        config = self.services.config
        assert config.settings.social.voice_folder
        clips = await asyncio.to_thread(
            lambda folder: dict(_files_in(config, folder, _SOUNDS)), config.settings.social.voice_folder
        )
        path = clips.get(arguments.name)
        if path is None:
            return "The clips:\n" + foreign("\n".join(islice(clips, 200)))
        if path.stat().st_size > largest_file(self.services, scene.address):
            raise Denied("that clip is too large")
        presence, file = (
            self.company.of(scene.address),
            File(safe_name(path.name, "voice"), await asyncio.to_thread(path.read_bytes)),
        )
        require_room(presence)
        await presence.say([Outgoing("", "answer", file=file, manner=Manner(is_casual=True, is_voice=True))])
        return "Sent."

    def _head(self, scene: Scene) -> FrontMatter:
        return persona_of(self.services, self.services.directory.chat(scene.address)).head


def _files_in(config: Config, folder: Path, endings: Collection[str]) -> Iterator[tuple[str, Path]]:
    """By the name that the model may know. Hidden ones are left out, and links that lead away."""

    def walk() -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))

    for path in islice((path for path in walk() if path.suffix.lower() in endings), MOST_FILES):
        if path.is_file() and config.may_leave(resolved := path.resolve(), folder):
            yield path.relative_to(folder).as_posix(), resolved


def _best_passages(config: Config, folder: Path, query: str) -> list[tuple[str, str]]:
    files, room = [], MOST_BYTES
    for name, path in _files_in(config, folder, _TEXTS):
        if (stat := path.stat()).st_size <= room:
            files.append((name, path, stat.st_mtime_ns))
            room -= stat.st_size
    passages, searched = _passages(tuple(files))
    return [passages[index] for index in ranked(query, searched, _MOST_PASSAGES)]


@lru_cache(maxsize=2)
def _passages(files: tuple[tuple[str, Path, int], ...]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each with its file's name; then the same as they are searched."""
    passages = [
        (name, piece.text)
        for name, path, _ in files
        for piece in split(RichText(decoded(path.read_bytes()) or ""), _PASSAGE)
    ]
    return passages, [folded(f"{name}\n{text}") for name, text in passages]
