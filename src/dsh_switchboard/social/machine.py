"""What both self-paced modes share: calls that must be answered, urges that may be, and the limits.

A machine does no I/O. It is a function of what it hears, a clock and a random source.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, tzinfo
from random import Random
from typing import ClassVar, Literal, get_args

from dsh_switchboard.config.manners import Manners, is_within
from dsh_switchboard.model.channel import Rate
from dsh_switchboard.model.rates import Pacer
from dsh_switchboard.model.talk import Heard

Reason = Literal[
    "owner", "digest", "call", "reminder",
    "poke", "name", "speaker", "keyword", "question", "reply", "alarm", "talk", "farewell", "probe", "opener",
]  # fmt: skip
"""Of two that are pending, the earlier in this list is the one that the agent is told."""

Outcome = Literal["done", "failed", "stopped", "dropped"]

MOST_CALLS, CALLS_AT_ONCE = 250, 20
MOST_RETRIES = 5
_CALL_DELAY = (1.0, 4.0)  # as long as a person takes to notice, and to finish what they were typing
_FIRST_RETRY = 60.0
_UNASKED_SHARE = 2 / 3  # of the send limits; the rest is kept for answering
_HOUR, _STALE = 3600.0, 7200.0


@dataclass(frozen=True, slots=True)
class Moment:
    now: float
    random: Random
    manners: Manners
    zone: tzinfo
    is_group: bool = True
    names: Sequence[str] = ()
    """What the agent is called."""
    is_paced: bool = True
    is_silenced: bool = False
    neighbours: Callable[[], Iterable[Machine]] = tuple
    """Those of the chat's other topics, which share its limits."""

    @property
    def time_of_day(self) -> time:
        return datetime.fromtimestamp(self.now, self.zone).time()

    @property
    def is_quiet(self) -> bool:
        """The agent speaks only when spoken to."""
        return self.is_silenced or is_within(self.manners.quiet_hours, self.time_of_day)

    def after(self, span: tuple[float, float]) -> float:
        return self.now + self.random.uniform(*span)

    def happens(self, chance: float) -> bool:
        return self.random.random() < chance


@dataclass(slots=True)
class Wake:
    """A turn, from the decision to take it until its end."""

    reason: Reason
    calls: list[int]
    note: str = ""
    showing: set[int] = field(default_factory=set)
    """The lines that the model has been given whole. They count as read once the turn ends well."""
    has_acted: bool = False
    """It has spoken, or said that it will not."""
    late: list[int] = field(default_factory=list)
    """Calls that it has come upon since it last did so, and which that cannot have answered."""
    principals: list[int] = field(default_factory=list)
    """The lines of the person whose turn it is. Stopping it drops nobody else's calls."""

    def act(self) -> None:
        self.has_acted, self.late = True, []

    def take_on(self, calls: Sequence[int]) -> None:
        self.calls += calls
        if self.has_acted or self.reason == "digest":
            self.late += calls


@dataclass(slots=True)
class Machine:
    default_chance: ClassVar[float]
    default_wakes_per_hour: ClassVar[int]
    wakes_per_minute: ClassVar[int]

    heard: int = 0
    """The number of the last line that it has heard; `shown` is that of the last that a turn began with."""
    shown: int = 0
    heard_at: float = 0.0
    spoke_at: float = 0.0
    calls: list[int] = field(default_factory=list)
    calls_at: float = 0.0
    retries: int = 0
    urge: Reason | None = None
    urge_at: float = 0.0
    order: tuple[Reason, str] | None = None
    """From the owner, with a note."""
    wake: Wake | None = None
    sends: list[float] = field(default_factory=list)
    wakes: list[float] = field(default_factory=list)
    """Of those that nobody asked for."""
    is_paused: bool = False
    opener_at: float | None = None
    """When it next considers opening a topic. Only talk sets it, so a dead group is left in peace."""
    studied: int = 0
    studied_at: float = 0.0
    unstudied: int = 0

    @property
    def is_waiting(self) -> bool:
        """For the time to take a turn, or the room."""
        return bool(self.order or self.calls or self.urge)

    def hear(self, line: Heard, moment: Moment) -> None:
        is_call = self._is_call(line, moment)
        self.heard, self.heard_at, self.unstudied = line.number, moment.now, self.unstudied + 1
        self.urge = None if self.urge in ("opener", "probe") else self.urge
        if self.wake and line.number in self.wake.showing:
            self.wake.take_on([line.number] * is_call)
            return
        if is_call and len(self.calls) < MOST_CALLS:  # past that it is still unread, and is shown as such
            self.calls_at = self.calls_at if self.calls else moment.after(_CALL_DELAY)
            self.calls.append(line.number)
        self._notice(line, is_call, moment)

    def advance(self, moment: Moment) -> Wake | None:
        """Let time pass. Returns the turn that begins now, if one does."""
        if self.wake:
            return None
        self._pass_time(moment)
        overdue = moment.now - self.urge_at
        if overdue > _STALE or (overdue >= 0 and (moment.is_quiet or self.is_paused)):
            self.urge = None
        at, reason = self._next_wake(moment)
        if at > moment.now or reason is None:
            return None
        note = self.order[1] if self.order else ""
        calls = [] if reason == "digest" else self.calls[:CALLS_AT_ONCE]
        self.wake, self.order, self.urge = Wake(reason, calls, note), None, None
        del self.calls[: len(calls)]
        if not (calls or reason in ("owner", "digest")):
            self.wakes = _within_the_hour([*self.wakes, moment.now])
        return self.wake

    def next_at(self, moment: Moment) -> float:
        """When `advance` may next have something to do. While a turn runs, only its end is news."""
        if self.wake:
            return math.inf
        is_dropped = self.urge and (moment.is_quiet or self.is_paused)
        return min(self._next_wake(moment)[0], self._next_timer(), self.urge_at if is_dropped else math.inf)

    def show(self, numbers: Collection[int]) -> None:
        if self.wake:
            self.wake.showing.update(numbers)
            self.wake.take_on([number for number in self.calls if number in numbers])
            self.calls = [number for number in self.calls if number not in numbers]

    def owed(self) -> list[int]:
        """The calls that have had no answer, in a turn or not."""
        wake = self.wake
        return [*(() if wake is None else wake.late if wake.has_acted else wake.calls), *self.calls]

    def room(self, moment: Moment) -> int:
        """How many messages the turn may still send at this moment."""
        if self.wake and self.wake.reason == "digest":
            return 0
        is_asked = self.wake is None or bool(self.wake.calls) or self.wake.reason == "owner"
        return self._send_pacer(moment).room(moment.now, 1 if is_asked else _UNASKED_SHARE)

    def spoke(self, count: int, moment: Moment) -> None:
        self.sends, self.spoke_at = _within_the_hour(self.sends + [moment.now] * count), moment.now
        if self.wake:
            self.wake.act()

    def turn_over(self, outcome: Outcome, moment: Moment) -> set[int]:
        """Returns the lines that are now read. After a failure they stay unread, and its calls wait again."""
        wake, self.wake = self.wake, None
        if wake is None:
            return set()
        if outcome != "dropped":
            stopped = wake.principals if outcome == "stopped" else ()
            self.calls[:0] = [number for number in wake.late if number not in stopped]
            wake.calls = [number for number in wake.calls if number not in wake.late]
        if outcome == "stopped" and not wake.has_acted:
            self.calls[:0] = [number for number in wake.calls if number not in wake.principals]
        if outcome == "failed" and wake.calls and not wake.has_acted and self.retries < MOST_RETRIES:
            self.calls[:0], self.calls_at = wake.calls, moment.now + _FIRST_RETRY * 2**self.retries
            self.retries += 1
            return set()
        self.retries = 0
        self._after(wake, outcome == "done", moment)
        if outcome != "done":
            return set()
        self.shown = max([self.shown, *wake.showing])
        self.urge = None if self.heard in wake.showing else self.urge  # it has seen what that was about
        return wake.showing

    def _want(self, reason: Reason, at: float) -> None:
        self.urge_at = min(self.urge_at, at) if self.urge else at
        self.urge = min(reason, self.urge or reason, key=get_args(Reason).index)

    def _chance(self, moment: Moment) -> float:
        return self.default_chance if moment.manners.chance is None else moment.manners.chance

    def _next_wake(self, moment: Moment) -> tuple[float, Reason | None]:
        """No cap on waking holds up a call. It waits only until an answer could be sent."""
        if not self.is_waiting:
            return math.inf, None
        now, sends, ahead = moment.now, self._send_pacer(moment), list[tuple[float, Reason | None]]()
        if self.order:
            ahead.append((now + sends.wait(now), self.order[0]))
        if self.calls and not self.is_paused:
            ahead.append((max(self.calls_at, now + sends.wait(now)), self._call_reason()))
        if self.urge and not (self.calls or self.is_paused):
            wait = max(sends.wait(now, _UNASKED_SHARE), self._wake_wait(moment))
            ahead.append((max(self.urge_at, now + wait), self.urge))
        return min(ahead, key=lambda each: max(each[0], now), default=(math.inf, None))

    def _wake_wait(self, moment: Moment) -> float:
        written = moment.manners.wakes_per_hour
        hourly = self.default_wakes_per_hour if written is None else written
        rates = (Rate(self.wakes_per_minute, 60), Rate(hourly, _HOUR))
        wakes = sorted(at for each in (self, *moment.neighbours()) for at in each.wakes)
        return Pacer(rates, wakes).wait(moment.now) if hourly else math.inf

    def _send_pacer(self, moment: Moment) -> Pacer:
        rates = [Rate(moment.manners.sends_per_minute, 60)]
        rates += [Rate(moment.manners.sends_per_hour, _HOUR)] * moment.is_group
        sends = [at for each in (self, *moment.neighbours()) for at in each.sends]
        # A turn that has yet to speak holds one place, so that no other topic can leave it speechless.
        sends += [moment.now for each in moment.neighbours() if each.wake and not each.wake.has_acted]
        return Pacer(rates if moment.is_paced else (), sorted(sends))

    def _call_reason(self) -> Reason:
        return "call"

    def _is_call(self, line: Heard, moment: Moment) -> bool:
        raise NotImplementedError

    def _notice(self, line: Heard, is_call: bool, moment: Moment) -> None:
        raise NotImplementedError

    def _pass_time(self, moment: Moment) -> None:
        raise NotImplementedError

    def _next_timer(self) -> float:
        raise NotImplementedError

    def _after(self, wake: Wake, went_well: bool, moment: Moment) -> None:
        raise NotImplementedError


def _within_the_hour(times: list[float]) -> list[float]:
    return [at for at in times if at > times[-1] - _HOUR]
