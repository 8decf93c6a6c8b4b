"""/usage, /prices and /budget."""

from __future__ import annotations

import time
from typing import get_args

from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.spend import Period, written
from dsh_switchboard.spend.budgets import PERIODS
from dsh_switchboard.spend.operations import Spending
from dsh_switchboard.spend.prices import PriceList
from dsh_switchboard.spend.wording import read_amount, standing_line
from dsh_switchboard.store.budgets import Scope
from dsh_switchboard.text.inert import escape

_USAGE = "/budget 20, /budget 300 month, /budget person ID 5, /budget overall 100 month, /budget off"
_SCOPES: dict[str, Scope] = {"all": "overall", **{scope: scope for scope in get_args(Scope)}}
_PERIODS: dict[str, Period] = {"day": "day", "daily": "day", "month": "month", "monthly": "month"}


async def usage(call: Invocation) -> str:
    spending, say, blocks, is_estimated = Spending(call.do), call.say, [], False
    for everywhere in (False, True) if spending.sees_all else (False,):
        lines = [f"**{say('spend.everywhere' if everywhere else 'spend.here')}**"]
        for period in PERIODS:
            total = await spending.total(period, everywhere=everywhere)
            is_estimated |= bool(total.estimated)
            lines.append(
                say(
                    f"spend.{period}",
                    cost="≈" * bool(total.estimated)
                    + written(total.cost(spending.currency), spending.currency),
                    turns=total.turns,
                    tokens=f"{total.usage.total:,}",
                    cached=f"{total.usage.cache_hit_rate:.0%}",
                )
            )
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, await _limits(call), *[say("spend.estimated")] * is_estimated])


async def prices(call: Invocation) -> str:
    listed, now, currency = (
        PriceList(call.do.services.config.settings),
        time.time(),
        Spending(call.do).currency,
    )
    lines = [
        f"- {escape(model)}: {' / '.join(f'{rate:g}' for rate in price.rates(currency))}"
        + (f" · {call.say('spend.at_peak', times=f'{price.peak:g}')}" if price.peak != 1 else "")
        for model, price in listed.in_force(now).items()
    ]
    hours = (
        call.say("spend.peak_hours"),
        call.say("spend.is_peak" if listed.is_peak(now) else "spend.is_off_peak"),
    )
    return "\n".join([call.say("spend.prices", currency=currency), *lines, "", *hours])


async def budget(call: Invocation) -> str:
    spending, words = Spending(call.do), call.argument.split()
    if not words:
        return f"{await _limits(call)}\n\n{call.say('refused.usage', usage=_USAGE)}"
    scope = _SCOPES[words.pop(0).lower()] if words[0].lower() in _SCOPES else "chat"
    period = _PERIODS[words.pop().lower()] if words and words[-1].lower() in _PERIODS else "day"
    if len(words) not in {"person": (2,), "overall": (1,)}.get(scope, (1, 2)):
        raise Refusal("refused.usage", usage=_USAGE)
    amount = read_amount(words.pop(), spending.currency)
    await spending.set_limit(scope, "".join(words), period, amount)
    return call.say("budget.set")


async def _limits(call: Invocation) -> str:
    lines = [standing_line(call.do.services, call.say, each) for each in await Spending(call.do).standings()]
    return "\n".join([f"**{call.say('budget.title')}**", *(lines or [call.say("budget.none")])])


COMMANDS = (
    Command("usage", Role.MEMBER, usage, "spend"),
    Command("prices", Role.MEMBER, prices, "spend"),
    Command("budget", Role.OWNER, budget, "spend", spends_buttons=True),
)
