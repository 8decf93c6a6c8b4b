"""Limits that were set on top of config.toml, and the notices given about any limit."""

from __future__ import annotations

import math
import time
from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import Connection, bindparam, select

from dsh_switchboard.model.spend import Currency, Money, Period
from dsh_switchboard.store.schema import budget_notices, budgets

Scope = Literal["person", "background", "chat", "overall"]
"""`background` is a chat's turns that nobody prompted."""

_ALL = select(budgets)
_AT = _ALL.where(budgets.c.address.in_([bindparam("chat"), bindparam("person"), ""]))


@dataclass(frozen=True, slots=True)
class Account:
    scope: Scope
    address: str
    """A chat's key, that of a person's private chat, or empty."""
    period: Period


def stored(db: Connection, currency: Currency, only: tuple[str, str] | None = None) -> dict[Account, float]:
    """All, or those that may bear on a chat and a person."""
    rows = db.execute(_AT, {"chat": only[0], "person": only[1]}) if only else db.execute(_ALL)
    return {
        Account(row.scope, row.address, row.period): (
            math.inf if row.amount is None else Money.of(row.amount, row.currency).amount(currency)
        )
        for row in rows
    }


def save(db: Connection, account: Account, amount: float | None, currency: Currency) -> None:
    """None goes back to config.toml's."""
    db.execute(budgets.delete().where(*(budgets.c[key] == value for key, value in asdict(account).items())))
    if amount is not None:
        row = {"amount": None if math.isinf(amount) else amount, "currency": currency}
        db.execute(budgets.insert(), asdict(account) | row)


def claim_notice(db: Connection, key: str) -> bool:
    """True the first time."""
    if db.scalar(select(budget_notices.c.key).where(budget_notices.c.key == key)):
        return False
    db.execute(budget_notices.insert(), {"key": key, "given_at": time.time()})
    return True
