"""The system prompt: behaviour, then persona, then the rules that no edit removes.

Nothing in it varies from turn to turn, so the model's cache of it holds.
"""

from __future__ import annotations

from pathlib import Path

from dsh_switchboard.config.home import Home
from dsh_switchboard.config.personas import LONGEST_PROMPT, Persona, persona_file, read_persona
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.core import prompts
from dsh_switchboard.core.directory import Chat
from dsh_switchboard.core.modes import Mode
from dsh_switchboard.core.services import Services
from dsh_switchboard.i18n import catalog
from dsh_switchboard.model.problem import Problem, SetupError


def system_prompt(services: Services, chat: Chat, instructions: str) -> str:
    home, mode = services.config.home, chat.mode
    language = chat.language or services.config.settings.language
    texts, persona = _texts(language), persona_of(services, chat).prompt_in(mode.name)[:LONGEST_PROMPT]
    layers = [
        read_text(behaviour_file(home, mode)).strip() or built_in_behaviour(mode, language),
        "" if mode.restricted else read_text(home.soul).strip(),
        persona and f"{texts['heading.persona']}\n{persona}",
        chat.briefing and f"{texts['heading.briefing']}\n{chat.briefing}",
        instructions,
        rules_of(mode, language),
    ]
    return "\n\n".join(filter(None, layers))


def persona_of(services: Services, chat: Chat) -> Persona:
    """One that is gone or broken is the owner's to hear of. The chat goes on without it."""
    home, name = services.config.home, chat.manners.persona
    try:
        if name and not persona_file(home, name):
            raise SetupError(f"{home.personas / name}.md is not there")
        return read_persona(home, name) if name else Persona()
    except SetupError as error:
        services.delivery.alert(Problem("PERSONA_UNUSABLE", str(error)), name)
        return Persona()


def behaviour_file(home: Home, mode: Mode) -> Path:
    return home.prompts / f"{mode.name}.md"


def built_in_behaviour(mode: Mode, language: str) -> str:
    return _texts(language)[f"behaviour.{mode.name}"]


def rules_of(mode: Mode, language: str) -> str:
    names = ("all", "restricted" if mode.restricted else "", mode.name)
    return "\n".join(filter(None, (_texts(language).get(f"rules.{name}") for name in names)))


def _texts(language: str) -> dict[str, str]:
    return catalog("zh" if language == "zh" else "en", prompts.__name__)
