"""What the Harness asks the core before a model step or a tool call, and the answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Caller:
    session_id: str
    child_id: str
    """Set when a subagent of the session is asking."""
    position: int
    """How far the session's feed must have been read to know all that the caller does."""
    host: str


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: Any


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class StepPlan:
    prompt: str
    tools: tuple[ToolSpec, ...]
    allowed: frozenset[str] | None
    """The Harness's own tools that may be offered; None means all."""
    model: str
    effort: str
    briefing: str
    """What goes in front of the message that opens a turn."""
    pictures: Mapping[str, Sequence[str]]
    """By ticket: the paths of the pictures that go with a message that this step takes."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    pictures: Sequence[str] = ()
    """Paths."""
    ends_turn: bool = False
    """The model is not asked again, which saves a request."""


class Denied(Exception):
    """The step or the call may not happen. The model may read the message."""
