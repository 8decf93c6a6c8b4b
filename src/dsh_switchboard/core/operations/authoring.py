"""Operations on the two layers of the prompt: each mode's behaviour, and personas. All are an owner's."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from pathlib import Path

from dsh_switchboard.config.home import Home, write_private
from dsh_switchboard.config.personas import (
    DEFAULT,
    LONGEST_PROMPT,
    Persona,
    parse_persona,
    persona_file,
    persona_names,
    read_persona,
)
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.core.instructions import behaviour_file
from dsh_switchboard.core.modes import AUTONOMOUS, CHAT, SOCIAL, Mode
from dsh_switchboard.core.operations.actor import Actor
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.model.chat import Role
from dsh_switchboard.text.relevance import folded

LONGEST_FILE = 64_000
_BACKUPS_KEPT = 10
_OWN_WORDS = {SOCIAL: r"\[SILENT\]", AUTONOMOUS: r"\b(?:send_messages|wait_for_messages|read_unread|qq_\w+)"}
"""What means something in one mode only."""


def persona_warnings(source: str) -> Iterator[Refusal]:
    """Nothing here stops it from being saved, except a head that cannot be read."""
    persona = _parsed(source)
    texts = {mode: persona.prompt_in(mode.name) for mode in (CHAT, SOCIAL, AUTONOMOUS)}
    if (length := max(map(len, texts.values()))) > LONGEST_PROMPT:
        yield Refusal("persona.too_long", length=f"{length:,}", most=f"{LONGEST_PROMPT:,}")
    for owner, pattern in _OWN_WORDS.items():
        others = "\n".join(text for mode, text in texts.items() if mode is not owner)
        if found := re.search(pattern, others, re.ASCII):
            yield Refusal("persona.other_mode", word=found[0], mode=owner.name)
    for path in (persona.head.knowledge, persona.head.picture):
        if path and not path.exists():
            yield Refusal("persona.no_such_path", path=path)


class Authoring(Actor):
    async def set_persona(self, typed: str | None) -> list[Refusal]:
        """For the whole chat: "" for none, None for what config.toml says. Returns its warnings."""
        self.require(Role.OWNER)
        home = self.services.config.home
        name = typed and {folded(each): each for each in persona_names(home)}.get(folded(typed))
        if typed and not name:
            raise Refusal("persona.unknown", name=typed)
        name = "" if name == DEFAULT and not read_persona(home, name).prompt else name
        warnings = list(persona_warnings(self.persona_source(name))) if name else []
        await self.prefer(self.address.chat, persona=name)
        return warnings

    def persona_source(self, name: str) -> str:
        self.require(Role.OWNER)
        path = persona_file(self.services.config.home, name)
        return read_text(path) if path else ""

    async def save_persona(self, name: str, source: str) -> None:
        self.require(Role.OWNER, in_private=True)
        if not re.fullmatch(r"\w[\w -]{0,39}", name) or folded(name) in ("off", "clear"):
            raise Refusal("persona.bad_name")
        _parsed(source)
        write_private(self.services.config.home.personas / f"{name}.md", source)
        await self.audit("persona", name)

    async def delete_persona(self, name: str) -> None:
        """Of a sample's name, the sample comes back."""
        self.require(Role.OWNER, in_private=True)
        home = self.services.config.home
        if (path := persona_file(home, name)) is None or path.parent != home.personas:
            raise Refusal("persona.is_sample")
        path.unlink()
        await self.audit("persona_removed", name)

    async def save_behaviour(self, mode: Mode, text: str) -> None:
        """Empty for the built-in one. What it replaces becomes a backup."""
        self.require(Role.OWNER, in_private=True)
        _require_short(text)
        home = self.services.config.home
        path = behaviour_file(home, mode)
        if (former := read_text(path)).strip() not in ("", text.strip()):
            write_private(home.prompts / "backups" / f"{mode.name}-{time.time_ns() // 1000}.md", former)
            for _, old in behaviour_backups(home, mode)[_BACKUPS_KEPT:]:
                old.unlink()
        if text.strip():
            write_private(path, text)
        else:
            path.unlink(missing_ok=True)
        await self.audit("prompt", mode.name)


def behaviour_backups(home: Home, mode: Mode) -> list[tuple[float, Path]]:
    """The newest first, each with when it was replaced."""
    stamps = ((path.stem.partition("-")[2], path) for path in home.prompts.glob(f"backups/{mode.name}-*.md"))
    return sorted(((int(stamp) / 1e6, path) for stamp, path in stamps if stamp.isdecimal()), reverse=True)


def _parsed(source: str) -> Persona:
    _require_short(source)
    try:
        return parse_persona(source)
    except ValueError as error:
        raise Refusal("persona.bad_head", reason=error) from None


def _require_short(text: str) -> None:
    if len(text) > LONGEST_FILE:
        raise Refusal("limit.too_long", most=f"{LONGEST_FILE:,}")
