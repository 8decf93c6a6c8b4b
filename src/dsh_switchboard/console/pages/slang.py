"""Each group's slang: what was found, for a person to confirm or reject."""

from __future__ import annotations

from collections import Counter
from typing import Any, get_args

from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.model.talk import TermStatus
from dsh_switchboard.store import slang
from dsh_switchboard.text.relevance import folded

_MOST_LISTED = 100
_STATUSES: tuple[TermStatus, ...] = get_args(TermStatus)


async def read(visit: Visit) -> dict[str, Any]:
    database = visit.services.database
    if not visit.value("chat"):
        waiting = await database.run(slang.candidates_by_chat)
        groups = sorted(await visit.groups(), key=lambda each: -waiting.get(each.key, 0))
        return {"address": None, "groups": [(each, waiting.get(each.key, 0)) for each in groups]}
    address, sought = visit.address("chat").chat, folded(visit.value("search"))
    terms = [
        each
        for each in await database.run(slang.of, address)
        if sought in folded(f"{each.term} {each.meaning}")
    ]
    status = next((each for each in _STATUSES if each == visit.value("status")), "candidate")
    counts = Counter(each.status for each in terms)
    return {
        "address": address,
        "status": status,
        "counts": {each: counts[each] for each in _STATUSES},
        "terms": [each for each in terms if each.status == status][:_MOST_LISTED],
        "may_research": visit.do(address).chat.manners.research_slang,
    }


async def confirm(visit: Visit) -> Done:
    return await _judge(visit, "confirmed")


async def reject(visit: Visit) -> Done:
    return await _judge(visit, "rejected")


async def restore(visit: Visit) -> Done:
    return await _judge(visit, "candidate")


async def delete(visit: Visit) -> Done:
    return await _judge(visit, None)


async def research(visit: Visit) -> Done:
    await visit.host().research_terms(list(_ticked(visit)))
    return Done(visit.text("ui.queued"))


async def add(visit: Visit) -> Done:
    await visit.host().add_term(visit.value("term"), visit.value("meaning"))
    return Done(visit.text("ui.saved"))


async def extract(visit: Visit) -> Done:
    await visit.host().extract_terms()
    return Done(visit.text("ui.queued"))


async def _judge(visit: Visit, status: TermStatus | None) -> Done:
    await visit.host().judge_terms(_ticked(visit), status)
    return Done(visit.text("ui.saved"))


def _ticked(visit: Visit) -> dict[str, str]:
    """Each term with its meaning. They go by row, because a field's name cannot hold every character."""
    rows = zip(visit.form.getall("term", ()), visit.form.getall("meaning", ()), strict=False)
    ticked = {
        str(term): str(meaning).strip() for term, meaning in rows if term in visit.form.getall("ticked", ())
    }
    if not ticked:
        raise Refusal("slang.none_ticked")
    return ticked


PAGE = Page("slang", read, (confirm, reject, restore, delete, research, add, extract))
