"""How the agent behaves among people: [social] for every chat, and the same keys for one under [chats]."""

from __future__ import annotations

import re
import unicodedata
from datetime import time
from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from dsh_switchboard.config.section import Folder, Ids, Section

_HOURS = re.compile(r"(\d\d?)(?::(\d\d))?\s*[-–—~至到]\s*(\d\d?)(?::(\d\d))?")


def is_within(hours: str, moment: time) -> bool:
    """`hours` is as a setting holds it, and may run past midnight."""
    start, _, end = hours.partition("-")
    now = f"{moment:%H:%M}"
    return start <= now < end if start <= end else now >= start or now < end


def _hours(typed: str) -> str:
    if not typed:
        return ""
    found = _HOURS.fullmatch(unicodedata.normalize("NFKC", typed))
    start, start_minute, end, end_minute = (int(n or 0) for n in found.groups()) if found else (99,) * 4
    if max(start, end) > 24 or max(start_minute, end_minute) > 59:
        raise ValueError('write two times of day, such as "23:00-08:00"')
    return f"{start % 24:02}:{start_minute:02}-{end % 24:02}:{end_minute:02}"


class Manners(Section):
    """A chat takes each value that it does not set from [social]."""

    persona: str = ""
    keywords: Ids = ()
    chance: Annotated[float, Field(ge=0, le=1)] | None = None
    openers: bool = True
    wakes_per_hour: NonNegativeInt | None = None
    sends_per_minute: PositiveInt = 8
    sends_per_hour: PositiveInt = 60
    quiet_hours: Annotated[str, AfterValidator(_hours)] = ""
    blocked_words: Ids = ()
    learn_slang: bool = True
    research_slang: bool = False


class SocialSettings(Manners):
    voice_folder: Folder | None = None
    history_days: Annotated[float, Field(ge=7)] = 30
    """No fewer, because the inbox keeps a message for a week to know it if it comes again."""
