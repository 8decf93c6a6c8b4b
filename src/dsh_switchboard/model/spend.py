"""Money, and whose it is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.model.chat import Address

Currency = Literal["CNY", "USD"]
Period = Literal["day", "month"]

USD_PER_CNY = 0.15
"""The ratio in DeepSeek's own list. It serves only where an amount was given in one currency."""


@dataclass(frozen=True, slots=True)
class Money:
    cny: float = 0.0
    usd: float = 0.0

    @classmethod
    def of(cls, amount: float, currency: Currency) -> Money:
        return cls(amount, amount * USD_PER_CNY) if currency == "CNY" else cls(amount / USD_PER_CNY, amount)

    def __add__(self, other: Money) -> Money:
        return Money(self.cny + other.cny, self.usd + other.usd)

    def amount(self, currency: Currency) -> float:
        return self.cny if currency == "CNY" else self.usd


def written(amount: float, currency: Currency) -> str:
    """A request often costs less than a cent, which must not read as nothing."""
    sign = "¥" if currency == "CNY" else "$"
    if 0 < amount < 0.0001:
        return f"<{sign}0.0001"
    return sign + (f"{amount:.4f}".removesuffix("0").removesuffix("0") if amount < 0.1 else f"{amount:,.2f}")


@dataclass(frozen=True, slots=True)
class Charge:
    """Whose turn a model request belongs to."""

    address: Address
    person_id: str
    """Empty for a turn that nobody prompted."""
    turn: str


@dataclass(frozen=True, slots=True)
class Cost:
    money: Money
    is_peak: bool
    is_estimated: bool
