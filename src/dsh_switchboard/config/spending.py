"""The shape of [budget] and [prices] in config.toml."""

from __future__ import annotations

import math
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from dsh_switchboard.config.section import Ids, Section
from dsh_switchboard.model.spend import Currency, Money

Amount = Annotated[float, Field(ge=0)]
Rates = tuple[Amount, Amount, Amount]
"""For a million tokens: cached input, uncached input, output."""

NO_LIMIT = math.inf
_DEFAULTS_IN_CNY = {"per_member": 2.0, "per_chat": 10.0}


def _limit(value: Any) -> Any:
    if value is True:
        raise ValueError("write an amount, or false for no limit")
    return NO_LIMIT if value is False else value


def _moment(value: Any) -> Any:
    return datetime.combine(value, time()) if type(value) is date else value


Limit = Annotated[Amount, BeforeValidator(_limit)]


class BudgetSettings(Section):
    """A day, unless the name says otherwise."""

    currency: Annotated[Currency, BeforeValidator(lambda name: str(name).strip().upper())] = "CNY"
    per_member: Limit | None = None
    per_chat: Limit | None = None
    per_operator: Limit | None = None
    overall: Limit | None = None
    per_member_monthly: Limit | None = None
    per_chat_monthly: Limit | None = None
    per_operator_monthly: Limit | None = None
    overall_monthly: Limit | None = None

    def limit(self, name: str) -> float:
        written: float | None = getattr(self, name)
        default = Money.of(_DEFAULTS_IN_CNY.get(name, NO_LIMIT), "CNY").amount(self.currency)
        return default if written is None else written


class Price(Section):
    models: Ids = ()
    """Empty for the model that the table is named after."""
    since: Annotated[datetime, BeforeValidator(_moment)] | None = None
    cny: Rates | None = None
    usd: Rates | None = None
    peak: Annotated[float, Field(gt=0)] = 1
    """What prices are multiplied by in DeepSeek's peak hours."""

    @model_validator(mode="after")
    def _has_rates(self) -> Self:
        if not (self.cny or self.usd):
            raise ValueError(
                "write cny or usd as [cached input, uncached input, output], for a million tokens"
            )
        return self

    @property
    def begins(self) -> float:
        return self.since.replace(tzinfo=self.since.tzinfo or UTC).timestamp() if self.since else 0

    def rates(self, currency: Currency) -> tuple[float, ...]:
        if given := self.cny if currency == "CNY" else self.usd:
            return given
        other: Currency = "USD" if currency == "CNY" else "CNY"
        return tuple(Money.of(rate, other).amount(currency) for rate in self.rates(other))
