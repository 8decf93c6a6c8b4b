"""Budgets as people read and type them."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal

from dsh_switchboard.config.spending import NO_LIMIT
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.spend import Currency, Money, written
from dsh_switchboard.spend.budgets import Standing
from dsh_switchboard.store.budgets import Account

# A comma is a decimal mark unless exactly three digits follow a number that is not zero.
_AMOUNT = re.compile(r"([$¥]?)\s*(?:([1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)|(\d*[.,]?\d+))\s*([$¥元]?)")
_SIGNS: dict[str, Currency] = {"$": "USD", "¥": "CNY", "元": "CNY"}
_LARGEST = 1e9


def read_amount(typed: str, currency: Currency) -> float | None:
    """None for `default`."""
    word = unicodedata.normalize("NFKC", typed).strip().lower()
    if word in ("off", "default"):
        return NO_LIMIT if word == "off" else None
    found = _AMOUNT.fullmatch(word)
    amount = found and float(found[2].replace(",", "") if found[2] else found[3].replace(",", "."))
    if found is None or amount is None or amount > _LARGEST:
        raise Refusal("budget.not_an_amount", typed=typed[:40])
    return Money.of(amount, _SIGNS.get(found[1] or found[4], currency)).amount(currency)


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
