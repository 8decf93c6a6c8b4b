"""Every text that a person reads in a chat, in each language."""

from __future__ import annotations

import functools
import re
import tomllib
from dataclasses import dataclass
from importlib import resources

from dsh_switchboard.model.problem import Problem
from dsh_switchboard.text.inert import Markdown, escape, one_line

LANGUAGES = ("en", "zh", "ru")


def language_of(tag: str) -> str | None:
    """`zh-Hans`, `ru_RU.UTF-8` and Windows's `Russian_Russia` name languages that we have."""
    code = re.split(r"[-_ ]", tag.lower())[0]
    code = {"english": "en", "chinese": "zh", "russian": "ru"}.get(code, code)
    return code if code in LANGUAGES else None


@functools.cache
def catalog(language: str, package: str = __package__) -> dict[str, str]:
    """The language's folder has a file for each feature, and any of them may add to a table."""
    files = sorted(resources.files(package).joinpath(language).iterdir(), key=lambda file: file.name)
    return {
        f"{table}.{key}": text
        for file in files
        for table, texts in tomllib.loads(file.read_text(encoding="utf-8")).items()
        for key, text in texts.items()
    }


def for_log(problem: Problem) -> str:
    cause, fix = (catalog("en")[f"{table}.{problem.code}"] for table in ("cause", "fix"))
    return f"{cause} {fix} [{': '.join(filter(None, [problem.code, problem.detail]))}]"


@dataclass(frozen=True, slots=True)
class Texts:
    language: str

    def __call__(self, key: str, /, **values: object) -> Markdown:
        """Values are escaped unless they are Markdown."""
        inert = {k: v if isinstance(v, Markdown) else escape(str(v)) for k, v in values.items()}
        return Markdown(catalog(self.language)[key].format_map(inert))

    def cause(self, problem: Problem) -> Markdown:
        return self(f"cause.{problem.code}")

    def problem(self, problem: Problem) -> Markdown:
        lines = [f"⚠️ {self.cause(problem)} `{problem.code}`", self(f"fix.{problem.code}")]
        if problem.detail:
            lines.append(f"> {escape(one_line(problem.detail, 400))}")
        return Markdown("\n".join(lines))

    def duration(self, seconds: float) -> Markdown:
        minutes, rest = divmod(max(0, round(seconds)), 60)  # the clock may have been set back
        if minutes >= 60:
            return self("time.hours", hours=minutes // 60, minutes=minutes % 60)
        return (
            self("time.minutes", minutes=minutes, seconds=rest)
            if minutes
            else self("time.seconds", seconds=rest)
        )
