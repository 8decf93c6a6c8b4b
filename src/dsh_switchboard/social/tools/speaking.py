"""Tools that speak in this chat, within the send limits, and that choose when to listen again."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from dsh_switchboard.config.section import as_list
from dsh_switchboard.core.chat_log import ChatLog
from dsh_switchboard.core.modes import AUTONOMOUS, CHAT, SOCIAL, named
from dsh_switchboard.core.seams import Scene, Tool, ToolArguments
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.channel import Capabilities, Rate
from dsh_switchboard.model.chat import Person
from dsh_switchboard.model.outbound import Manner, Outgoing
from dsh_switchboard.model.rates import Allowance
from dsh_switchboard.model.step import Denied, ToolResult
from dsh_switchboard.model.talk import Jotting
from dsh_switchboard.social import clock
from dsh_switchboard.social.bursts import LONGEST_BURST, burst, split_burst
from dsh_switchboard.social.company import Company
from dsh_switchboard.social.presence import Presence
from dsh_switchboard.social.tools.reading import LineNumber, members_of
from dsh_switchboard.social.waking import Waking
from dsh_switchboard.store import journal, lines
from dsh_switchboard.text.inert import well_formed


def _listed(given: Any) -> Any:
    """Models give one item for a list, or the list's JSON as a string."""
    with suppress(ValidationError):
        return _STRINGS.validate_json(given) if isinstance(given, str) else as_list(given)
    return [given]


_STRINGS = TypeAdapter(list[str], config={"defer_build": True})
Said = Annotated[str, Field(min_length=1, max_length=2_000)]
Words = Annotated[list[Annotated[str, Field(max_length=64)]], Field(max_length=20), BeforeValidator(_listed)]


class ReplyTo(ToolArguments):
    """Answer by quoting the message with this number. Your other text is then not sent."""

    number: LineNumber
    text: str


class SendMessages(ToolArguments):
    """Say something: one message, or a few short ones that go a moment apart."""

    messages: Annotated[list[Said], Field(min_length=1, max_length=LONGEST_BURST), BeforeValidator(_listed)]
    quote: Annotated[LineNumber, Field(description="The number of a message to quote.")] = 0
    mention: Annotated[str, Field(description="The id of a person to mention.")] = ""
    end_turn: Annotated[bool, Field(description="You have nothing more to do now.")] = False


class React(ToolArguments):
    """Put an emoji on a message."""

    number: LineNumber
    emoji: str = "👍"


class Poke(ToolArguments):
    """Poke a person."""

    id: str


class Rest(ToolArguments):
    """End your turn. What you give changes when you wake next; the rest stays as it is. A mention, a quote of
    you or a private message always wakes you, as does any message in the five minutes after you speak."""

    chance: (
        Annotated[
            float, Field(ge=0, le=1, description="Of waking for any message: 1 follows the talk, 0 lurks.")
        ]
        | None
    ) = None
    names: Annotated[bool, Field(description="Wake for your name.")] | None = None
    questions: bool | None = None
    pokes: bool | None = None
    keywords: Words | None = None
    speakers: Annotated[Words, Field(description="Ids of people to wake for.")] | None = None
    alarm_minutes: (
        Annotated[int, Field(ge=0, le=10_080, description="Wake after this long anyway; 0 cancels.")] | None
    ) = None


class TellOwner(ToolArguments):
    """Leave a note for the person who runs you: a problem, abuse, or something that you lack."""

    note: Said


def require_room(presence: Presence, count: int = 1) -> None:
    if (room := presence.machine.room(presence.moment())) < count:
        raise Denied(f"the send limit leaves room for {room} now; say less, or rest")


@dataclass(frozen=True, slots=True)
class Speaking:
    services: Services
    company: Company
    _quotes: Allowance = field(default_factory=lambda: Allowance(Rate(20, 60)))

    @property
    def tools(self) -> list[Tool[Any]]:
        alone, has_log = named(AUTONOMOUS), lambda scene: self.services.delivery.is_logged(scene.address)
        return [
            Tool("reply_to", ReplyTo, self.reply_to, named(CHAT, SOCIAL), speaks=True, is_offered=has_log),
            Tool("send_messages", SendMessages, self.send_messages, alone, speaks=True),
            Tool(
                "react", React, self.react, alone, is_offered=lambda scene: bool(self._can(scene).reactions)
            ),
            Tool("poke", Poke, self.poke, alone, is_offered=lambda scene: self._can(scene).pokes),
            Tool("rest", Rest, self.rest, alone, read_only=True),
            Tool("tell_owner", TellOwner, self.tell_owner, alone, read_only=True),
        ]

    async def reply_to(self, arguments: ReplyTo, scene: Scene) -> str:
        ref = (await ChatLog(self.services, scene.address).line(arguments.number)).message.ref
        if not arguments.text.strip():
            raise Denied("text: it is empty")
        if self.services.directory.chat(scene.address).mode is SOCIAL:
            require_room(presence := self.company.of(scene.address))
            texts = split_burst(arguments.text, presence.machine.room(presence.moment()))
            await presence.say(burst(texts, presence.random, ref, quotes=True))
        elif self._quotes.take(scene.address, time.monotonic()):
            answer = Outgoing(arguments.text, "answer", reply_to=ref, manner=Manner(quotes=True))
            await self.services.delivery.post(scene.address, answer)
        else:
            raise Denied("that is too many in a minute")
        return "Sent."

    async def send_messages(self, arguments: SendMessages, scene: Scene) -> ToolResult:
        presence = self.company.of(scene.address)
        ref = (await presence.log.line(arguments.quote)).message.ref if arguments.quote else ""
        person = (
            await self._member(scene, arguments.mention)
            if arguments.mention and scene.address.is_group
            else None
        )
        texts = [text for message in arguments.messages for text in split_burst(message, 1)]
        if not texts:
            raise Denied("there is nothing in that to send; to say nothing, call rest")
        require_room(presence, len(texts))
        await presence.say(burst(texts, presence.random, ref, quotes=bool(ref), mentions=person))
        return ToolResult("Sent.", ends_turn=arguments.end_turn)

    async def react(self, arguments: React, scene: Scene) -> str:
        presence, emoji = self.company.of(scene.address), arguments.emoji.replace("\ufe0f", "").strip()
        if emoji not in self._can(scene).reactions:
            raise Denied(f"choose one of {' '.join(self._can(scene).reactions)}")
        ref = (await presence.log.line(arguments.number)).message.ref
        await self._count_gesture(presence)
        await self.services.links[scene.address.channel].channel.react(scene.address, ref, emoji)
        return "Done."

    async def poke(self, arguments: Poke, scene: Scene) -> str:
        person = await self._member(scene, arguments.id)
        await self._count_gesture(self.company.of(scene.address))
        await self.services.links[scene.address.channel].channel.poke(scene.address, person.id)
        return "Done."

    async def rest(self, arguments: Rest, scene: Scene) -> ToolResult:
        presence = self.company.of(scene.address)
        machine = presence.machine
        assert isinstance(machine, Waking)
        machine.triggers = replace(
            machine.triggers, **arguments.model_dump(exclude_none=True, exclude={"alarm_minutes"})
        )
        if (minutes := arguments.alarm_minutes) is not None:
            machine.alarm_at = clock.now() + 60 * minutes if minutes else None
        if machine.wake:
            machine.wake.act()
        await self.services.database.run(presence.saving())
        return ToolResult(f"Resting. You wake for: {asdict(machine.triggers)}", ends_turn=True)

    async def tell_owner(self, arguments: TellOwner, scene: Scene) -> str:
        jotting = Jotting(time.time(), "feedback", "", well_formed(arguments.note))
        await self.services.database.run(journal.add, scene.address, jotting)
        return "It is in their console."

    async def _member(self, scene: Scene, person_id: str) -> Person:
        """Only someone who is here, so never everyone, and never a person elsewhere."""
        spoke = await self.services.database.run(lines.speakers, scene.address)
        known = [each for each, _ in spoke if each.id == person_id] or await members_of(
            self.services, scene.address
        )
        for person in known:
            if person.id == person_id:
                return person
        raise Denied("nobody here has that id; list_members shows who does")

    @staticmethod
    async def _count_gesture(presence: Presence) -> None:
        require_room(presence)
        presence.machine.spoke(1, presence.moment())
        await presence.say([])

    def _can(self, scene: Scene) -> Capabilities:
        return self.services.delivery.capabilities(scene.address)
