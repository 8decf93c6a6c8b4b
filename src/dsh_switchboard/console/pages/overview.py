"""Health, today's figures, recent activity, and a new install's checklist."""

from __future__ import annotations

from copy import copy
from typing import Any

from dsh_switchboard.config import setup
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.pages.access import invite
from dsh_switchboard.console.pages.operations import restart
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.spend.budgets import Budgets
from dsh_switchboard.spend.operations import Spending
from dsh_switchboard.store import inbox, outbox
from dsh_switchboard.store.budgets import Account

_RECENT = 8


async def read(visit: Visit) -> dict[str, Any]:
    services, spending = visit.services, Spending(visit.do())
    pairing = [link for link in services.channels if link.identity and link.identity.pairs]
    return {
        "config": services.config,
        "harnesses": list(map(copy, services.hosts)),
        "has_cap": (await Budgets(services).survey([Account("overall", "", "month")]))[0].is_limited,
        "model": services.model_of(visit.do().chat).name,
        "links": list(map(copy, services.channels)),
        "ownerless": [link for link in pairing if not services.directory.owners(link.name)],
        "today": await spending.total("day", everywhere=True),
        "month": await spending.total("month", everywhere=True),
        "at_work": sum(bool(conversation.backlog) for conversation in visit.site.conversations),
        "given_up": (await services.database.run(outbox.count))[1],
        "recent": await services.database.run(inbox.recent, None, _RECENT),
    }


async def use_deepseek(visit: Visit) -> Done:
    await visit.do().use_deepseek(visit.value("key").strip("\"'"))
    return await _restarted(visit)


async def use_endpoint(visit: Visit) -> Done:
    api = "anthropic" if visit.value("api") == "anthropic" else "openai"
    try:
        url = setup.endpoint_address(visit.value("url"), api)
    except ValueError:
        raise SetupError(visit.text("ui.full_address")) from None
    await visit.do().use_endpoint(api, url, visit.value("key"), visit.value("model"))
    return await _restarted(visit)


async def _restarted(visit: Visit) -> Done:
    if names := setup.shadowed(visit.services.config.home):
        return Done(output=visit.text("ui.shadowed", names=", ".join(names)))
    return await restart(visit)


PAGE = Page("overview", read, (use_deepseek, use_endpoint, invite))
