"""What a request costs: a pure function of its model, its time and its tokens."""

from __future__ import annotations

import tomllib
from collections.abc import Container
from datetime import date, datetime, timedelta, timezone
from functools import cache
from importlib import resources

from dsh_switchboard.config.load import DEEPSEEK_MODEL
from dsh_switchboard.config.settings import Settings
from dsh_switchboard.config.spending import Price
from dsh_switchboard.model.spend import Cost, Money
from dsh_switchboard.model.turn import Request

_BEIJING = timezone(timedelta(hours=8))
_PEAK_HOURS = (9, 10, 11, 14, 15, 16, 17)


class PriceList:
    def __init__(self, settings: Settings) -> None:
        self._off_peak_days = settings.off_peak_days
        self._by_model: dict[str, list[Price]] = {}
        # The sort is stable, so of two from the same moment the user's comes last, and wins.
        for name, price in sorted([*_built_in().items(), *settings.prices.items()], key=_since):
            for model in price.models or (name,):
                self._by_model.setdefault(model, []).append(price)
        for name, price in settings.prices.items():
            if price.since is None:  # it is meant for now, however new the built-in one is
                for model in price.models or (name,):
                    self._by_model[model] = [
                        p for p in self._by_model[model] if p in settings.prices.values()
                    ]

    def in_force(self, at: float) -> dict[str, Price]:
        return {model: price for model in sorted(self._by_model) if (price := self._find(model, at))}

    def is_peak(self, at: float) -> bool:
        moment = datetime.fromtimestamp(at, _BEIJING)
        is_working_hour = moment.weekday() < 5 and moment.hour in _PEAK_HOURS
        day = moment.date()
        return is_working_hour and day not in self._off_peak_days and day not in _holidays(day.year)

    def cost(self, request: Request) -> Cost:
        known = self._find(request.model, request.at)
        price = known or self._find(DEEPSEEK_MODEL, request.at) or self._by_model[DEEPSEEK_MODEL][0]
        is_peak = price.peak != 1 and self.is_peak(request.at)
        usage, scale = request.usage, (price.peak if is_peak else 1) / 1e6
        cny, usd = (
            scale * (usage.cached * cached + usage.uncached * uncached + usage.output * output)
            for cached, uncached, output in (price.rates("CNY"), price.rates("USD"))
        )
        return Cost(Money(cny, usd), is_peak, is_estimated=known is None)

    def _find(self, model: str, at: float) -> Price | None:
        return next((price for price in reversed(self._by_model.get(model, ())) if price.begins <= at), None)


def _since(named: tuple[str, Price]) -> float:
    return named[1].begins


@cache
def _built_in() -> dict[str, Price]:
    tables = tomllib.loads(resources.files(__package__).joinpath("prices.toml").read_text(encoding="utf-8"))
    return {name: Price.model_validate(table) for name, table in tables.items()}


@cache
def _holidays(year: int) -> Container[date]:
    import holidays

    return frozenset(holidays.country_holidays("CN", years=year))
