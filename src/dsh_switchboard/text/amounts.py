"""Sums of money as people type them."""

from __future__ import annotations

import re
import unicodedata

from dsh_switchboard.model.spend import Currency

# A comma is a decimal mark unless exactly three digits follow a number that is not zero.
_AMOUNT = re.compile(r"([$¥]?)\s*(?:([1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)|(\d*[.,]?\d+))\s*([$¥元]?)")
_SIGNS: dict[str, Currency] = {"$": "USD", "¥": "CNY", "元": "CNY"}
_LARGEST = 1e9


def parse_amount(typed: str) -> tuple[float, Currency | None] | None:
    """With its currency, if it has a sign."""
    found = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", typed).strip())
    if found is None:
        return None
    amount = float(found[2].replace(",", "") if found[2] else found[3].replace(",", "."))
    return (amount, _SIGNS.get(found[1] or found[4])) if amount <= _LARGEST else None
