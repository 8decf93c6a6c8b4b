"""Tools that read this chat."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from dsh_switchboard.core.chat_log import PAGE, ChatLog, Written, last_that_fit
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.modes import AUTONOMOUS, CHAT, SOCIAL, named
from dsh_switchboard.core.prompt import name_of
from dsh_switchboard.core.seams import Scene, Tool, ToolArguments
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.channel import ChannelError
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.step import ToolResult
from dsh_switchboard.model.talk import Line
from dsh_switchboard.social import clock
from dsh_switchboard.social.company import Company
from dsh_switchboard.social.presence import Presence
from dsh_switchboard.store import lines
from dsh_switchboard.text.inert import foreign, well_formed
from dsh_switchboard.text.relevance import folded


def _bare(number: Any) -> Any:
    """Models write it as they read it, with its "#"."""
    return number.strip().removeprefix("#") or 0 if isinstance(number, str) else number


LineNumber = Annotated[
    int, Field(ge=0, lt=2**53), BeforeValidator(_bare), WithJsonSchema({"type": "integer"})
]
_MOST_LINES, _MOST_MEMBERS, _MOST_PICTURES = 40, 50, 5
_SETTLED_AFTER = 6.0  # seconds with nothing more, after which a person has finished typing


class ReadChat(ToolArguments):
    """Read this chat's history: the latest messages, those before a number, or those with the words in
    search. Or open one number, with its pictures and forwards."""

    before: LineNumber = 0
    search: str = ""
    number: LineNumber = 0
    start: LineNumber = 0


class ReadUnread(ToolArguments):
    """Read messages that you have not been shown, the oldest first unless you ask for the newest."""

    newest: bool = False


class ListMembers(ToolArguments):
    """List people with their ids: who has spoken lately, then others."""

    name: Annotated[str, Field(description="Only those whose name or id holds this.")] = ""


class WaitForMessages(ToolArguments):
    """Wait for new messages, and for their senders to finish typing."""

    seconds: Annotated[int, Field(ge=1, le=300)] = 30


@dataclass(frozen=True, slots=True)
class Reading:
    services: Services
    conversations: Conversations
    company: Company

    @property
    def tools(self) -> list[Tool[Any]]:
        alone, has_log = named(AUTONOMOUS), lambda scene: self.services.delivery.is_logged(scene.address)
        return [
            Tool(
                "read_chat",
                ReadChat,
                self.read_chat,
                named(CHAT, SOCIAL, AUTONOMOUS),
                True,
                is_offered=has_log,
            ),
            Tool("read_unread", ReadUnread, self.read_unread, alone, read_only=True),
            Tool("list_members", ListMembers, self.list_members, alone, read_only=True),
            Tool("wait_for_messages", WaitForMessages, self.wait_for_messages, alone, read_only=True),
        ]

    async def read_chat(self, arguments: ReadChat, scene: Scene) -> ToolResult:
        log = ChatLog(self.services, scene.address)
        if not arguments.number:
            return ToolResult(self._given(scene, await history(log, arguments.before, arguments.search)))
        line = await log.opened(await log.line(arguments.number))
        written = await log.written([line], PAGE, start=arguments.start, close_up=[line.number])
        return ToolResult(self._given(scene, written), log.pictures_in([line])[:_MOST_PICTURES])

    async def read_unread(self, arguments: ReadUnread, scene: Scene) -> str:
        presence = self.company.of(scene.address)
        written = await presence.log.written(
            await self._unread(presence, 0, oldest=not arguments.newest), PAGE
        )
        fitting = (
            last_that_fit(written, PAGE) if arguments.newest else last_that_fit(written[::-1], PAGE)[::-1]
        )
        given = self._given(scene, fitting)
        return f"{given}\n⟦More are unread.⟧" if await self._unread(presence, 0, oldest=True) else given

    async def list_members(self, arguments: ListMembers, scene: Scene) -> str:
        counts = {
            person.id: count
            for person, count in await self.services.database.run(lines.speakers, scene.address)
        }
        people = await members_of(self.services, scene.address)
        found = [each for each in people if folded(arguments.name) in folded(f"{each.name} {each.id}")]
        listed = [
            f"{name_of(each)} id {foreign(each.id)}, {counts.get(each.id, 0)} recent messages"
            for each in found[:_MOST_MEMBERS]
        ]
        return "\n".join([*listed, f"⟦{len(listed)} of {len(found)}⟧"])

    async def wait_for_messages(self, arguments: WaitForMessages, scene: Scene) -> str:
        presence = self.company.of(scene.address)
        wake = presence.machine.wake
        after = max([presence.machine.shown, *(wake.showing if wake else ())])
        found = await self.conversations.find(scene.session_id)
        if found and found[1].running:
            await found[1].running.wait(_talk_settles(presence, after, clock.now() + arguments.seconds))
        news = await self._unread(presence, after, oldest=False)
        return self._given(scene, last_that_fit(await presence.log.written(news, PAGE // 4), PAGE))

    async def _unread(self, presence: Presence, after: int, *, oldest: bool) -> list[Line]:
        seen = list(presence.machine.wake.showing) if presence.machine.wake else []
        return await self.services.database.run(
            lines.unread, presence.address, _MOST_LINES, after, seen, oldest=oldest
        )

    def _given(self, scene: Scene, written: Sequence[Written]) -> str:
        if self.services.directory.chat(scene.address).mode.is_self_paced:
            self.company.of(scene.address).machine.show([each.number for each in written if each.is_whole])
        return "\n".join(each.text for each in written) or "⟦No messages.⟧"


async def history(log: ChatLog, before: int, search: str) -> Sequence[Written]:
    words = well_formed(search[:200]).split()
    found: list[Line] = []
    while len(found) < _MOST_LINES:
        more, before = await log.services.database.run(
            lines.search, log.address, words, _MOST_LINES - len(found), before
        )
        found[:0] = more
        if not before:
            break
    return last_that_fit(await log.written(found, PAGE // 8), PAGE)


async def members_of(services: Services, address: Address) -> list[Person]:
    people = {person.id: person for person, _ in await services.database.run(lines.speakers, address)}
    with suppress(ChannelError):
        for person in (
            await services.links[address.channel].channel.members(address.chat) if address.is_group else ()
        ):
            people[person.id] = person if person.name else people.get(person.id, person)
    return list(people.values())


async def _talk_settles(presence: Presence, after: int, deadline: float) -> None:
    while True:
        presence.talk.clear()
        machine = presence.machine
        until = min(deadline, machine.heard_at + _SETTLED_AFTER) if machine.heard > after else deadline
        if clock.now() >= until:
            return
        await clock.wait(presence.talk, until)
