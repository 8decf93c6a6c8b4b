"""The `autonomous` mode: the agent sets what wakes it. A mention or a private message always does."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from datetime import time
from typing import ClassVar, Literal

from dsh_switchboard.model.talk import Heard
from dsh_switchboard.social.cues import is_question
from dsh_switchboard.social.machine import Machine, Moment, Reason, Wake
from dsh_switchboard.text.relevance import any_occurs, folded

_BATCH = 8.0
FOLLOW_UP = 5 * 60.0
"""After speaking it hears everything for this long, so that it cannot walk out on a reply."""
_OPENER_CHECK, _OPENER_SILENCE, _OPENER_CHANCE = (30 * 60.0, 90 * 60.0), 15 * 60.0, 0.3
_NIGHT = time(23), time(8)
_ALARM_SNOOZE = 15 * 60.0


@dataclass(slots=True)
class Triggers:
    names: bool = True
    questions: bool = True
    pokes: bool = True
    keywords: list[str] = field(default_factory=list)
    speakers: list[str] = field(default_factory=list)
    chance: float | None = None
    """Of waking for any other message; None for the chat's setting."""


@dataclass(slots=True)
class Waking(Machine):
    default_chance: ClassVar[float] = 0.05
    default_wakes_per_hour: ClassVar[int] = 12
    wakes_per_minute: ClassVar[int] = 1

    mode: Literal["autonomous"] = "autonomous"
    triggers: Triggers = field(default_factory=Triggers)
    alarm_at: float | None = None
    is_reminding: bool = False

    def _call_reason(self) -> Reason:
        return "reminder" if self.is_reminding else "call"

    def _is_call(self, line: Heard, moment: Moment) -> bool:
        return line.is_direct and not (line.is_poke and moment.is_group)

    def _notice(self, line: Heard, is_call: bool, moment: Moment) -> None:
        if self.opener_at is None:
            self.opener_at = moment.after(_OPENER_CHECK)
        if not is_call and (reason := self._trigger(line, moment)):
            self._want(reason, moment.now + _BATCH)

    def _trigger(self, line: Heard, moment: Moment) -> Reason | None:
        triggers, text = self.triggers, folded(line.text)
        chance = self._chance(moment) if triggers.chance is None else triggers.chance
        met: dict[Reason, bool] = {
            "poke": triggers.pokes and line.is_poke,
            "name": triggers.names and any_occurs(moment.names, text),
            "speaker": line.sender in triggers.speakers,
            "keyword": any_occurs((*triggers.keywords, *moment.manners.keywords), text),
            "question": triggers.questions and is_question(text),
            "reply": moment.now - self.spoke_at < FOLLOW_UP,
            "talk": moment.happens(chance),
        }
        return next((reason for reason, is_met in met.items() if is_met), None)

    def _pass_time(self, moment: Moment) -> None:
        now = moment.now
        if self.alarm_at is not None and now >= self.alarm_at:
            is_held = moment.is_quiet or self.is_paused
            self.alarm_at = now + _ALARM_SNOOZE if is_held else None
            if not is_held:
                self._want("alarm", now)
        if self.opener_at is not None and now >= self.opener_at:
            silence = now - self.heard_at
            self.opener_at = moment.after(_OPENER_CHECK) if silence < 86_400 else None
            is_apt = moment.manners.openers and silence >= _OPENER_SILENCE and not moment.is_quiet
            if is_apt and moment.happens(self._opener_chance(moment)):
                self.opener_at = None
                self._want("opener", now)

    def _opener_chance(self, moment: Moment) -> float:
        """Less at night, and less the more it has been talking."""
        is_night = not _NIGHT[1] <= moment.time_of_day < _NIGHT[0]
        has_said_much = sum(at > moment.now - 3600 for at in self.sends) >= 5
        damping = 0.3 ** (is_night + has_said_much) * 0.5 ** (moment.now - self.spoke_at < 30 * 60)
        return _OPENER_CHANCE * damping

    def _next_timer(self) -> float:
        return min(filter(None, [self.alarm_at, self.opener_at]), default=math.inf)

    def _after(self, wake: Wake, went_well: bool, moment: Moment) -> None:
        """Models forget that their text goes nowhere, so a call that got no deed is put once more."""
        self.is_reminding = (
            went_well and bool(wake.calls) and not (wake.has_acted or wake.reason == "reminder")
        )
        if self.is_reminding:
            self.calls[:0], self.calls_at = wake.calls, moment.now
