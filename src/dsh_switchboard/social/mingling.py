"""The `social` mode: watch, join in for a spell, probe a silence, take leave."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from dsh_switchboard.model.talk import Heard
from dsh_switchboard.social.cues import asks_the_agent
from dsh_switchboard.social.machine import Machine, Moment, Wake
from dsh_switchboard.text.relevance import any_occurs, folded

Phase = Literal["watching", "active", "probing", "leaving"]

_FIRST_LOOK, _NEXT_LOOK = (2.0, 6.0), (8.0, 30.0)
SPELL = (20 * 60.0, 50 * 60.0)
SILENCE, _PROBE_CHANCE, _PROBE_WAIT = 6 * 60.0, 0.4, 2 * 60.0
_LEAVING_WAIT = 5 * 60.0
_OPENER_CHECK, _OPENER_SILENCE, _OPENER_CHANCE = (45 * 60.0, 90 * 60.0), 30 * 60.0, 0.2
_STILL_TALKING = 2 * 60.0  # after it spoke, "you" in a question means the agent


@dataclass(slots=True)
class Mingling(Machine):
    default_chance: ClassVar[float] = 0.1
    default_wakes_per_hour: ClassVar[int] = 60
    wakes_per_minute: ClassVar[int] = 4

    mode: Literal["social"] = "social"
    phase: Phase = "watching"
    joined_at: float = 0.0
    phase_ends_at: float | None = None

    def join(self, moment: Moment) -> None:
        if self.phase in ("watching", "leaving"):
            self.joined_at, self.urge = moment.now, None
        if self.phase != "active":
            self.phase = "active"
            self.phase_ends_at = moment.after(SPELL) if moment.is_group else None

    def watch(self) -> None:
        self.phase, self.phase_ends_at, self.urge = "watching", None, None

    def _is_call(self, line: Heard, moment: Moment) -> bool:
        if line.is_direct or moment.is_quiet:
            return line.is_direct
        text = folded(line.text)
        is_named = any_occurs((*moment.names, *moment.manners.keywords), text)
        return is_named or asks_the_agent(text, has_just_spoken=moment.now - self.spoke_at < _STILL_TALKING)

    def _notice(self, line: Heard, is_call: bool, moment: Moment) -> None:
        if moment.is_group and self.opener_at is None:
            self.opener_at = moment.after(_OPENER_CHECK)
        if is_call:
            self.join(moment)
        elif self.phase in ("active", "probing"):
            self.join(moment)
            self._want("talk", moment.after(_NEXT_LOOK) if self.urge is None else math.inf)
        elif self.phase == "watching" and not moment.is_quiet and moment.happens(self._chance(moment)):
            self.join(moment)
            self._want("talk", moment.after(_FIRST_LOOK))

    def _pass_time(self, moment: Moment) -> None:
        now, has_spoken = moment.now, self.spoke_at >= self.joined_at
        is_over = self.phase_ends_at is not None and now >= self.phase_ends_at
        if self.phase == "active" and now >= self._silent_since + SILENCE:
            self.watch()
            if has_spoken and now < self._silent_since + 2 * SILENCE and moment.happens(_PROBE_CHANCE):
                self.phase, self.phase_ends_at = "probing", now + _PROBE_WAIT
                self._want("probe", now)
        elif is_over:
            says_goodbye = self.phase == "active" and has_spoken and not self.calls
            self.watch()
            if says_goodbye:
                self.phase, self.phase_ends_at = "leaving", now + _LEAVING_WAIT
                self._want("farewell", now)
        if self.opener_at is not None and now >= self.opener_at:
            self._consider_opening(moment)

    def _consider_opening(self, moment: Moment) -> None:
        silence = moment.now - self._silent_since
        is_apt = self.phase == "watching" and silence >= _OPENER_SILENCE and not moment.is_quiet
        self.opener_at = moment.after(_OPENER_CHECK) if silence < 86_400 else None
        if moment.manners.openers and is_apt and moment.happens(_OPENER_CHANCE):
            self.opener_at = None
            self.join(moment)
            self._want("opener", moment.now)

    def _next_timer(self) -> float:
        silence = self._silent_since + SILENCE if self.phase == "active" else None
        return min(filter(None, [silence, self.phase_ends_at, self.opener_at]), default=math.inf)

    def _after(self, wake: Wake, went_well: bool, moment: Moment) -> None:
        if self.phase == "leaving" and wake.reason == "farewell":
            self.watch()
        elif self.phase == "probing" and wake.reason == "probe":
            self.phase_ends_at = moment.now + _PROBE_WAIT

    @property
    def _silent_since(self) -> float:
        return max(self.heard_at, self.joined_at)
