"""Personas: Markdown files in the home, each with optional front matter that names its skills."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dsh_switchboard.config.home import Home
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.model.problem import SetupError

DEFAULT = "default"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Persona:
    prompt: str = ""
    skills: tuple[str, ...] = ()


def persona_names(home: Home) -> list[str]:
    return sorted({DEFAULT, *(path.stem for path in home.personas.glob("*.md"))})


def read_persona(home: Home, name: str) -> Persona:
    """`name` must be one of `persona_names`."""
    import yaml

    path = home.personas / f"{name}.md"
    text = read_text(path)
    found = _FRONT_MATTER.fullmatch(text)
    if found is None:
        return Persona(text.strip())
    try:
        listed = (yaml.safe_load(found[1]) or {}).get("skills") or []
        skills = listed.replace(",", " ").split() if isinstance(listed, str) else listed
        return Persona(found[2].strip(), tuple(map(str, skills)))
    except (yaml.YAMLError, AttributeError, TypeError):
        raise SetupError(f"{path}: write its front matter as `skills: [one, another]`.") from None
