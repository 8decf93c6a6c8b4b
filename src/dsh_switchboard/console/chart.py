"""The spend chart's bars."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from dsh_switchboard.spend.calendar import Calendar
from dsh_switchboard.store.ledger import Span

_HALF_HOUR = 1800
HOURS_A_BAR = {"24h": 0.5, "3d": 2, "7d": 6, "30d": 24}


@dataclass(slots=True)
class Bar:
    start: float
    off_peak: float = 0.0
    peak: float = 0.0

    @property
    def total(self) -> float:
        return self.off_peak + self.peak


def span_of(name: str, calendar: Calendar) -> Span:
    if name == "24h":
        return Span((calendar.now // _HALF_HOUR - 47) * _HALF_HOUR)
    return calendar.days(int(name.removesuffix("d")))


def bars(name: str, calendar: Calendar, quarters: Iterable[tuple[int, bool, float]]) -> list[Bar]:
    """Empty ones are kept. Days go by the wall clock, so they stay whole when summer time begins."""
    span, step = span_of(name, calendar), timedelta(hours=HOURS_A_BAR[name])
    moment, starts = datetime.fromtimestamp(span.since, ZoneInfo(calendar.zone if span.day else "UTC")), []
    while moment.timestamp() <= calendar.now:
        starts.append(moment.timestamp())
        moment += step
    drawn = [Bar(start) for start in starts]
    for start, is_peak, cost in quarters:
        bar = drawn[bisect_right(starts, start) - 1]
        if is_peak:
            bar.peak += cost
        else:
            bar.off_peak += cost
    return drawn
