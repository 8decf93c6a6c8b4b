"""Days and months, in the gateway's time zone."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dsh_switchboard.model.spend import Period
from dsh_switchboard.store.ledger import Span


@dataclass(frozen=True, slots=True)
class Calendar:
    zone: str
    now: float

    @property
    def today(self) -> date:
        return datetime.fromtimestamp(self.now, ZoneInfo(self.zone)).date()

    def days(self, count: int) -> Span:
        """Today is one of them."""
        first = self.today - timedelta(days=count - 1)
        return Span(datetime.combine(first, time(), ZoneInfo(self.zone)).timestamp(), first.isoformat())

    def current(self, period: Period) -> Span:
        return self.days(1 if period == "day" else self.today.day)
