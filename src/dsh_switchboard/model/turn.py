"""One turn of the agent, as far as it has come."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import StrEnum

from dsh_switchboard.model.problem import Problem

_THOUGHT = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)


def without_thought(text: str) -> str:
    """Some servers leave the model's reasoning at the head of its text, finished or not."""
    return _THOUGHT.sub("", text)


class Origin(StrEnum):
    """What put a message in front of the agent."""

    CHAT = "chat"
    SCHEDULE = "schedule"
    JOB = "job"
    GOAL = "goal"
    BROWSER = "browser"
    """Someone typed it in the Harness's own UI."""
    OTHER = "other"

    @property
    def is_replayable(self) -> bool:
        """Its text is all that it takes to run it again; a goal's rounds need the goal's driver."""
        return self in (Origin.CHAT, Origin.SCHEDULE, Origin.JOB)


@dataclass(frozen=True, slots=True)
class Input:
    id: str
    ticket: str
    """The ticket that we sent it under, or else its id."""
    origin: Origin
    text: str
    at: float
    causes: tuple[str, ...] = ()
    """The schedules, jobs or goal that it came from."""


@dataclass(slots=True)
class ToolCall:
    name: str
    arguments: str
    """JSON, as the model wrote it."""
    succeeded: bool = False
    reached_goal: bool = False
    started: tuple[str, ...] = ()
    """The schedules, jobs or goal that it set going."""
    problem: Problem | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """What the model said in one step."""

    text: str
    tools: tuple[str, ...] = ()
    cut_short: bool = False


@dataclass(frozen=True, slots=True)
class Usage:
    uncached: int = 0
    cached: int = 0
    output: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(self.uncached + other.uncached, self.cached + other.cached, self.output + other.output)

    @property
    def total(self) -> int:
        return self.uncached + self.cached + self.output

    @property
    def cache_hit_rate(self) -> float:
        return self.cached / (self.cached + self.uncached) if self.cached else 0.0


@dataclass(frozen=True, slots=True)
class Request:
    """One request to a model, as the Harness logged it."""

    id: str
    """Within its session; the same however often the log is read."""
    at: float
    step: int
    model: str
    """Empty for one that failed, of which the Harness does not say."""
    usage: Usage


class Ending(StrEnum):
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    """One of the two processes went away."""


@dataclass(slots=True, eq=False)
class Turn:
    number: int
    started_at: float
    inputs: list[Input] = field(default_factory=list)
    steps: int = 0
    replies: list[Reply] = field(default_factory=list)
    awaits_model: bool = True
    """An input or a tool result has not been answered yet."""
    calls: dict[str, ToolCall] = field(default_factory=dict)
    presented: dict[str, str] = field(default_factory=dict)
    """Paths that the agent marked as its results, with what it said of each."""
    draft: str = ""
    """The text that the model is writing now."""
    retries: int = 0
    """How often the present model request has failed."""
    requests: list[Request] = field(default_factory=list)
    ending: Ending | None = None
    problem: Problem | None = None
    ended_at: float = 0.0

    @property
    def usage(self) -> Usage:
        return sum((request.usage for request in self.requests), Usage())

    @property
    def context_tokens(self) -> int:
        """The size of the last model request, with its reply."""
        return self.requests[-1].usage.total if self.requests else 0


@dataclass(frozen=True, slots=True)
class Schedule:
    id: str
    session_id: str
    title: str
    next_at: float | None
    """None once it will not fire again."""
    fired_at: float

    @property
    def code(self) -> str:
        """Short enough to type."""
        return self.id[-6:]
