"""Personas: Markdown files in the home, with optional front matter, on top of a few samples."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, ValidationError

from dsh_switchboard.config.home import Home
from dsh_switchboard.config.mistakes import explain_invalid
from dsh_switchboard.config.section import Folder, Section
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.model.problem import SetupError

DEFAULT = "default"
LONGEST_PROMPT = 8_000
"""Characters that a chat's model is given."""
SAMPLES = Path(__file__).with_name("samples")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"(#{1,6})\s")
_MODE_TAG = re.compile(r"\s*[\[【〔](agent|chat|social|autonomous)[\]】〕]", re.IGNORECASE)


def _split_at(separators: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        listed = re.split(f"[{separators}]", str(value)) if isinstance(value, str | int) else value
        return [each for each in listed if str(each).strip()] if isinstance(listed, list) else listed

    return BeforeValidator(split)


class FrontMatter(Section):
    model_config = ConfigDict(extra="ignore")

    skills: Annotated[tuple[str, ...], _split_at(r",\s")] = ()
    nicknames: Annotated[tuple[str, ...], _split_at(",，、")] = ()
    knowledge: Folder | None = None
    picture: Folder | None = None


@dataclass(frozen=True, slots=True)
class Persona:
    prompt: str = ""
    head: FrontMatter = FrontMatter.model_construct()  # noqa: RUF009 (it is frozen)

    def prompt_in(self, mode: str) -> str:
        """Without the sections whose headings are tagged for other modes, such as `## Jokes [social]`."""
        kept, skipped_level = [], 0
        for line in self.prompt.splitlines():
            heading = _HEADING.match(line)
            if heading and (not skipped_level or len(heading[1]) <= skipped_level):
                tags = {tag.lower() for tag in _MODE_TAG.findall(line)}
                skipped_level = len(heading[1]) if tags and mode not in tags else 0
            if not skipped_level:
                kept.append(_MODE_TAG.sub("", line) if heading else line)
        return "\n".join(kept).strip()


def persona_names(home: Home) -> list[str]:
    return sorted({DEFAULT, *(path.stem for path in (*home.personas.glob("*.md"), *SAMPLES.glob("*.md")))})


def persona_file(home: Home, name: str) -> Path | None:
    """The home's own, or else the sample."""
    files = (folder / f"{name}.md" for folder in (home.personas, SAMPLES))
    return next((path for path in files if path.stem == name and path.is_file()), None)


def read_persona(home: Home, name: str) -> Persona:
    path = persona_file(home, name)
    try:
        return parse_persona(read_text(path)) if path else Persona()
    except ValueError as error:
        raise SetupError(f"{path}: {error}") from None


@lru_cache(maxsize=64)
def parse_persona(source: str) -> Persona:
    """Its ValueError says what is wrong."""
    found = _FRONT_MATTER.fullmatch(source)
    if found is None:
        return Persona(source.strip())
    import yaml

    try:
        written = {key: value for key, value in (yaml.safe_load(found[1]) or {}).items() if value}
        return Persona(found[2].strip(), FrontMatter.model_validate(written))
    except (yaml.YAMLError, AttributeError):
        raise ValueError("write its front matter as lines such as `skills: [one, another]`.") from None
    except ValidationError as error:
        raise ValueError(str(explain_invalid(error, FrontMatter, ()))) from None
