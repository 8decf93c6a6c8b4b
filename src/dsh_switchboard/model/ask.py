"""What the agent asks a person in the middle of a turn."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Approval:
    tool: str
    call_id: str
    reason: str


@dataclass(frozen=True, slots=True)
class Option:
    label: str
    description: str = ""


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str
    options: tuple[Option, ...] = ()
    several: bool = False
    detail: str = ""
    approving_label: str = ""
    """Set when `detail` is a plan under review: the option that accepts it."""


@dataclass(frozen=True, slots=True)
class Answer:
    question_id: str
    selected: tuple[str, ...] = ()
    text: str = ""


@dataclass(frozen=True, slots=True)
class Ask:
    id: str
    session_id: str
    about: Approval | tuple[Question, ...]
    host: str
