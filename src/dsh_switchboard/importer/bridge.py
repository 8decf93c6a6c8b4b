"""An old bridge, said in Switchboard's terms."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dsh_switchboard.model.talk import Term

Values = dict[str, Any]
"""By setting. None leaves it at its default."""


@dataclass(slots=True)
class Bridge:
    title: str
    source: Path
    name: str = ""
    """The channel's, if no other has it."""
    channel: Values = field(default_factory=dict)
    """Empty if it cannot be imported."""
    chats: dict[str, Values] = field(default_factory=dict)
    """By a chat's key without the channel, such as group:20002."""
    general: dict[tuple[str, ...], Any] = field(default_factory=dict)
    """What holds for every channel here, by its path in config.toml."""
    personas: dict[str, str] = field(default_factory=dict)
    slang: dict[str, list[Term]] = field(default_factory=dict)
    """Keyed like `chats`."""
    left_behind: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)

    def refused(self, reason: str) -> Bridge:
        return Bridge(self.title, self.source, left_behind=[f"All of it: {reason}."])


def is_unset(value: Any) -> bool:
    return value in (None, "", [], {})


def filled(values: Values) -> Values:
    return {key: value for key, value in values.items() if not is_unset(value)}
