"""Where features plug into the core. The other two seams are Channel and Mode."""

from __future__ import annotations

import unicodedata
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError

from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.model.spend import Charge
from dsh_switchboard.model.step import Denied, ToolSpec
from dsh_switchboard.model.turn import Request, Turn

if TYPE_CHECKING:
    from dsh_switchboard.core.operations import Operations


class Refusal(Exception):
    """An operation will not be done. `key` names the text that says why."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.key, self.values = key, values


@dataclass(frozen=True, slots=True)
class Invocation:
    message: Message
    argument: str
    say: Texts
    do: Operations
    """Acts as the sender, in this conversation."""
    afterwards: list[Callable[[], None]] = field(default_factory=list)
    """Called once the reply is stored."""

    @property
    def keywords(self) -> str:
        """The argument as words and numbers are compared: in one case and one width."""
        return unicodedata.normalize("NFKC", self.argument).casefold()

    @property
    def unquoted(self) -> str:
        return self.argument.strip("\"'“”‘’«»「」")

    def when(self, moment: float) -> str:
        return f"{datetime.fromtimestamp(moment, ZoneInfo(self.do.services.config.timezone)):%Y-%m-%d %H:%M}"


@dataclass(frozen=True, slots=True)
class Command:
    """Help, menus and the reference come from this. Its texts are `help.<name>` and `usage.<name>`."""

    name: str
    role: Role
    run: Callable[[Invocation], Awaitable[Outgoing | str | None]]
    section: str = ""
    """Its heading in /help. A command without one is for buttons only."""
    aliases: tuple[str, ...] = ()
    spends_buttons: bool = False
    """Once it has run from a button, the buttons beside that one are removed."""
    agent_only: bool = False
    slow: bool = False
    """Later messages do not wait for it, and if a restart cuts it off it is not run again."""


@dataclass(frozen=True, slots=True)
class Scene:
    """Whose turn it is, and where."""

    address: Address
    session_id: str
    restricted: bool
    folder: str
    principal: Person
    reply_to: str = ""
    """The message that began it."""
    is_prompted: bool = True
    """False if a schedule, goal or job began it."""
    is_subagent: bool = False


Arguments = TypeVar("Arguments", bound=BaseModel)


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    """The argument model gives the schema and the validation; its docstring is what the model reads."""

    name: str
    arguments: type[Arguments]
    run: Callable[[Arguments, Scene], Awaitable[str]]
    modes: frozenset[str]
    read_only: bool = False
    """A turn that was cut off after calling it may run again unasked."""
    is_offered: Callable[[Scene], bool] = lambda _scene: True
    """Within those modes. It should seldom change for a chat: that costs the model's cached prefix."""

    @cached_property
    def spec(self) -> ToolSpec:
        schema: dict[str, Any] = self.arguments.model_json_schema()
        for described in (schema, *schema["properties"].values()):
            described.pop("title", None)
        return ToolSpec(self.name, schema.pop("description"), schema)

    async def call(self, given: Any, scene: Scene) -> str:
        """Raises Denied, in words for the model."""
        try:
            arguments = self.arguments.model_validate(given)
        except ValidationError as error:
            raise Denied(
                "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            ) from None
        try:
            return await self.run(arguments, scene)
        except ProblemError as error:
            raise Denied(f"{Texts('en').cause(error.problem)} {error.problem.detail}".strip()) from None


class StepGate(Protocol):
    async def objection(self, scene: Scene) -> Problem | None:
        """Asked before every model step and tool call. A problem ends the turn, and the chat is told."""


class Meter(Protocol):
    def note(
        self, charge: Charge, session_id: str, request: Request, *, opens_turn: bool
    ) -> Awaitable[object]:
        """It may have been told before. It must queue its write at once, ahead of the turn's own."""


class TurnObserver(Protocol):
    def turn_ended(self, scene: Scene, turn: Turn) -> None: ...
