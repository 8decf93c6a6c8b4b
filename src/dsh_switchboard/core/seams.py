"""Where features plug into the core. The other two seams are Channel and Mode."""

from __future__ import annotations

import unicodedata
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, ValidationError

from dsh_switchboard.config.hosts import DEFAULT_HOST
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.model.spend import Charge
from dsh_switchboard.model.step import Denied, ToolResult, ToolSpec
from dsh_switchboard.model.turn import Request, Turn
from dsh_switchboard.store.database import Work

if TYPE_CHECKING:
    from dsh_switchboard.core.operations import Operations
    from dsh_switchboard.core.replies import Replies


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
    host: str = DEFAULT_HOST


class ToolArguments(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)


Arguments = TypeVar("Arguments", bound=BaseModel)


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    """The argument model gives the schema and the validation; its docstring is what the model reads."""

    name: str
    arguments: type[Arguments]
    run: Callable[[Arguments, Scene], Awaitable[str | ToolResult]]
    modes: frozenset[str]
    read_only: bool = False
    """A turn that was cut off after calling it may run again unasked."""
    speaks: bool = False
    """Once it has succeeded, the turn's own text is not sent as well."""
    is_offered: Callable[[Scene], bool] = lambda _scene: True
    """Within those modes. It should seldom change for a chat: that costs the model's cached prefix."""

    @cached_property
    def spec(self) -> ToolSpec:
        """Without what says nothing: it is sent with every request."""
        schema: dict[str, Any] = self.arguments.model_json_schema()
        for model in (schema, *schema.get("$defs", {}).values()):
            del model["title"]
            for described in model["properties"].values():
                described.pop("title", None)
                if not described.get("default", True):
                    del described["default"]
                if {"type": "null"} in described.get("anyOf", ()) and len(described["anyOf"]) == 2:
                    described.update(described.pop("anyOf")[0])
        return ToolSpec(self.name, " ".join(schema.pop("description").split()), schema)

    async def call(self, given: Any, scene: Scene) -> ToolResult:
        """Raises Denied, in words for the model."""
        if isinstance(given, dict):  # models write null for what they mean to leave out
            given = {name: value for name, value in given.items() if value is not None}
        try:
            arguments = self.arguments.model_validate(given)
        except ValidationError as error:
            raise Denied(
                "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            ) from None
        try:
            result = await self.run(arguments, scene)
        except ProblemError as error:
            raise Denied(f"{Texts('en').cause(error.problem)} {error.problem.detail}".strip()) from None
        return ToolResult(result) if isinstance(result, str) else result


class StepGate(Protocol):
    async def objection(self, scene: Scene) -> Problem | None:
        """Asked before every model step and tool call. A problem ends the turn, and the chat is told."""


class Attention(Protocol):
    """Chooses the moments of a self-paced mode, and gives its turns their messages."""

    def stir(self, address: Address) -> None:
        """There are new lines in the conversation's log."""

    def settings_changed(self, chat: Address) -> None: ...

    def forget(self, person: Address) -> None:
        """Of what it holds outside the log."""

    def acts(self, address: Address) -> None:
        """The turn is about to call a tool that may write, so it must not be tried again."""

    def speech(self, replies: Replies, text: str) -> list[Outgoing]:
        """What is sent of the text that a turn ended with."""

    def turn_over(self, address: Address, code: str) -> Work:
        """`code` is empty if it went well. The work is done in the commit that finishes its entry."""


class Briefer(Protocol):
    async def brief(self, scene: Scene, message: Message) -> str:
        """It goes with a turn's message, not into the system prompt, so the cached prefix stays."""


class Meter(Protocol):
    def note(
        self, charge: Charge, session_id: str, request: Request, *, opens_turn: bool
    ) -> Awaitable[object]:
        """It may have been told before. It must queue its write at once, ahead of the turn's own."""


class TurnObserver(Protocol):
    def turn_ended(self, scene: Scene, turn: Turn) -> None: ...
