"""What a conversation is working towards."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Item:
    text: str
    done: bool = False


@dataclass(frozen=True, slots=True)
class Agenda:
    goal: Item | None = None
    tasks: tuple[Item, ...] = ()
