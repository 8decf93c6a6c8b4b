"""Tools for what the agent keeps of this chat: its memory and the group's slang."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from dsh_switchboard.core.modes import AUTONOMOUS, named
from dsh_switchboard.core.seams import Scene, Tool, ToolArguments
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.step import Denied
from dsh_switchboard.model.talk import Memory, MemoryKind
from dsh_switchboard.social.briefing import memory_line, term_line
from dsh_switchboard.social.study import LONGEST_TERM, Finding, Study
from dsh_switchboard.store import memories, slang
from dsh_switchboard.text.inert import one_line, well_formed
from dsh_switchboard.text.relevance import folded, ranked

_MOST_LISTED = 20


class UseMemory(ToolArguments):
    """Your memory of this chat. A topic lasts a day and a thought two hours; an impression (one for each
    person) and a note stay. What bears on the talk is shown to you unasked."""

    action: Literal["remember", "search", "forget"]
    text: Annotated[str, Field(max_length=300, description="What to remember, or to look for.")] = ""
    kind: MemoryKind = "note"
    about: Annotated[str, Field(max_length=64, description="The id of the person concerned.")] = ""
    id: Annotated[int, Field(ge=0, lt=2**31, description="Of the memory to forget.")] = 0


class UseSlang(ToolArguments):
    """Look up this group's slang. With a meaning, suggest the term instead, for a person to confirm."""

    term: Annotated[str, Field(max_length=LONGEST_TERM)] = ""
    meaning: str = ""


@dataclass(frozen=True, slots=True)
class Keeping:
    services: Services
    study: Study

    @property
    def tools(self) -> list[Tool[Any]]:
        alone = named(AUTONOMOUS)
        return [  # doing either twice changes nothing, so they count as reading
            Tool("memory", UseMemory, self.memory, alone, read_only=True),
            Tool(
                "slang",
                UseSlang,
                self.slang,
                alone,
                read_only=True,
                is_offered=lambda scene: scene.address.is_group,
            ),
        ]

    async def memory(self, arguments: UseMemory, scene: Scene) -> str:
        database, text = self.services.database, well_formed(one_line(arguments.text))
        if arguments.action == "forget":
            if not await database.run(memories.remove, scene.address, arguments.id):
                raise Denied("you have no memory with that id")
            return "Forgotten."
        if arguments.action == "remember":
            if not text or (arguments.kind == "impression" and not arguments.about):
                raise Denied("give the text, and for an impression whom it is about")
            memory = Memory(arguments.kind, text, time.time(), well_formed(arguments.about))
            await database.run(memories.add, scene.address, memory)
            return "Remembered."
        kept = await database.run(memories.of, scene.address, time.time())
        listed = [memory_line(each) for each in kept if arguments.about in ("", each.about)]
        return _matching(text, listed)

    async def slang(self, arguments: UseSlang, scene: Scene) -> str:
        if arguments.term and arguments.meaning:
            finding = Finding(term=arguments.term, meaning=arguments.meaning)
            if not await self.study.suggest(scene.address.chat, [finding]):
                raise Denied("nobody here has said that lately")
            return "Suggested."
        confirmed = await self.services.database.run(slang.of, scene.address, "confirmed")
        return _matching(arguments.term, list(map(term_line, confirmed)))


def _matching(query: str, listed: list[str]) -> str:
    best = ranked(query, list(map(folded, listed)), _MOST_LISTED) if query else range(len(listed))
    return "\n".join(listed[index] for index in best[:_MOST_LISTED]) or "⟦Nothing.⟧"
