"""The form for how the agent behaves in one chat, which several pages show."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from dsh_switchboard.config.personas import DEFAULT, persona_names
from dsh_switchboard.console.page import Done
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.modes import SOCIAL
from dsh_switchboard.core.operations import Operations
from dsh_switchboard.social.mingling import Mingling
from dsh_switchboard.social.waking import Waking

_NO_PERSONA = "-"
_ALWAYS = ("persona", "briefing")
_RESTRICTED = ("quiet_hours", "blocked_words", "tools", "research_slang")
_SELF_PACED = (
    *("keywords", "chance", "wakes_per_hour", "sends_per_minute", "sends_per_hour"),
    *("openers", "learn_slang"),
)
_LISTS, _SWITCHES = ("keywords", "blocked_words", "tools"), ("openers", "learn_slang", "research_slang")


def manners_form(do: Operations) -> list[dict[str, Any]]:
    """A chat's, which its topics inherit."""
    chat, stored = do.chat, do.services.directory.preferred(do.address.chat)
    added = sorted((chat.allowed_tools or frozenset()) - (chat.mode.allowed_tools or frozenset()))
    in_force = dict(chat.manners) | {"briefing": chat.briefing, "tools": added}
    kind = Mingling if chat.mode is SOCIAL else Waking
    defaults = {"chance": kind.default_chance, "wakes_per_hour": kind.default_wakes_per_hour}
    in_force |= {key: value for key, value in defaults.items() if in_force[key] is None}
    personas = [_NO_PERSONA, *(name for name in persona_names(do.services.config.home) if name != DEFAULT)]
    return [
        {
            "key": key,
            "choices": personas if key == "persona" else ("true", "false") if key in _SWITCHES else (),
            "in_force": _typed(in_force[key]),
            "stored": _typed(stored.get(key)) or _NO_PERSONA * (key == "persona" and key in stored),
        }
        for key in _keys(do)
    ]


async def manners(visit: Visit) -> Done:
    do = visit.do(visit.address("chat").chat)
    typed = {field["key"]: (visit.value(field["key"]), field["stored"]) for field in manners_form(do)}
    changes = {
        key: _parsed(key, new) for key, (new, old) in typed.items() if key in visit.form and new != old
    }
    if changes:
        await do.set_manners(**changes)
    return Done(visit.text("ui.saved"))


def _keys(do: Operations) -> Iterator[str]:
    yield from _ALWAYS
    yield from _RESTRICTED if do.chat.mode.restricted else ()
    yield from _SELF_PACED if do.chat.mode.is_self_paced else ()


def _typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _parsed(key: str, typed: str) -> object:
    """None for what config.toml says."""
    if key in _LISTS:
        return [word.strip() for word in re.split("[,，、;；]", typed) if word.strip()] or None
    return "" if key == "persona" and typed == _NO_PERSONA else typed or None
