"""What was spent, from the whole down to one request, and the budgets."""

from __future__ import annotations

import time
from typing import Any, get_args

from sqlalchemy import Connection

from dsh_switchboard.console import chart
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.pages.operations import restart
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.spend.budgets import PERIODS, Budgets
from dsh_switchboard.spend.calendar import Calendar
from dsh_switchboard.spend.operations import Spending
from dsh_switchboard.spend.prices import PriceList
from dsh_switchboard.spend.wording import read_amount
from dsh_switchboard.store import ledger
from dsh_switchboard.store.budgets import Account, Scope
from dsh_switchboard.store.ledger import Figures

_MOST_ROWS, _MOST_WATCHED = 100, 3
_SCOPES: dict[str, Scope] = {scope: scope for scope in get_args(Scope)}


async def read(visit: Visit) -> dict[str, Any]:
    services, query = visit.services, visit.request.query
    settings, calendar = services.config.settings, Calendar(services.config.timezone, time.time())
    name = query["range"] if query.get("range") in chart.HOURS_A_BAR else "7d"
    span, prices = chart.span_of(name, calendar), PriceList(settings)
    trail = {}
    for level in ("chat", "person", "turn"):
        if level not in query:
            break
        trail[level] = query[level]
    for key in filter(None, (trail.get("chat"), trail.get("person"))):
        visit.parsed(key)

    def figures(db: Connection) -> dict[str, Any]:
        quarters = ledger.quarters(db, span.since, settings.budget.currency)
        return {"total": ledger.total(db, span.since), "quarters": quarters, "rows": _rows(db, span, **trail)}

    found = await services.database.run(figures)
    return found | {
        "range": name,
        "ranges": chart.HOURS_A_BAR,
        "bars": chart.bars(name, calendar, found["quarters"]),
        "trail": trail,
        "standings": await Budgets(services).survey(await _watched(visit, calendar)),
        "prices": prices.in_force(calendar.now),
        "is_peak": prices.is_peak(calendar.now),
    }


def _rows(
    db: Connection,
    span: ledger.Span,
    chat: str | None = None,
    person: str | None = None,
    turn: str | None = None,
) -> list[tuple[str, Figures]] | list[ledger.Line]:
    if chat is None:
        return list(ledger.sums(db, span, "chat").items())[:_MOST_ROWS]
    if person is None:
        return list(ledger.sums(db, span, "person", chat=chat).items())[:_MOST_ROWS]
    if turn is None:
        return ledger.turns(db, span, chat, person, _MOST_ROWS)
    return ledger.steps(db, span, chat, person, turn)


async def _watched(visit: Visit, calendar: Calendar) -> list[Account]:
    """The overall budgets, and those of today's dearest chats and people."""
    accounts = [Account("overall", "", period) for period in PERIODS]
    for scope in ("chat", "person"):
        dearest = await visit.services.database.run(ledger.sums, calendar.days(1), scope)
        accounts += [Account(scope, key, "day") for key in list(filter(None, dearest))[:_MOST_WATCHED]]
    return accounts


async def set_budget(visit: Visit) -> Done:
    spending, scope = Spending(visit.do()), _SCOPES.get(visit.value("scope"), "overall")
    key = "" if scope == "overall" else visit.address("key").key
    amount = read_amount(visit.value("amount"), spending.currency)
    await spending.set_limit(scope, key, "month" if visit.value("period") == "month" else "day", amount)
    return Done(visit.text("ui.saved"))


async def set_currency(visit: Visit) -> Done:
    await visit.do().use_currency("USD" if visit.value("currency") == "USD" else "CNY")
    return await restart(visit)


PAGE = Page("spend", read, (set_budget, set_currency))
