"""Budgets as people read and type them."""

from __future__ import annotations

from decimal import Decimal

from dsh_switchboard.config.spending import NO_LIMIT
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.spend import Currency, Money, written
from dsh_switchboard.spend.budgets import Standing
from dsh_switchboard.store.budgets import Account
from dsh_switchboard.text.amounts import parse_amount


def read_amount(typed: str, currency: Currency) -> float | None:
    """None for `default`."""
    if (word := typed.strip().lower()) in ("off", "default"):
        return NO_LIMIT if word == "off" else None
    if (parsed := parse_amount(typed)) is None:
        raise Refusal("budget.not_an_amount", typed=typed[:40])
    return Money.of(parsed[0], parsed[1] or currency).amount(currency)


def command_to_set(account: Account, amount: float) -> str:
    words = ["/budget", account.scope, account.address, f"{Decimal(f'{amount:g}'):f}"]
    return " ".join(filter(None, [*words, "month" * (account.period == "month")]))


def standing_line(services: Services, say: Texts, standing: Standing) -> str:
    account, currency = standing.account, services.config.settings.budget.currency
    name = account.address and services.directory.names.of(Address.parse(account.address))
    return say(
        f"budget.{account.period}",
        whose=say(f"budget.{account.scope}", name=name),
        spent=written(standing.spent, currency),
        limit=written(standing.limit, currency),
    )
