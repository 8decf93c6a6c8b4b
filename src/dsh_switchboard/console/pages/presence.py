"""The Social and Autonomous pages: each chat's state, its settings, and what the agent did there."""

from __future__ import annotations

import math
import time
from copy import copy
from functools import partial
from typing import Any

from dsh_switchboard.console.manners import manners, manners_form
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.modes import AUTONOMOUS, MODES, SOCIAL, Mode
from dsh_switchboard.store import journal, lines, memories

_MOST_LISTED, _RECENT = 200, 30


async def read(mode: Mode, visit: Visit) -> dict[str, Any]:
    return {"mode": mode.name} | await (_one(mode, visit) if visit.value("chat") else _all(mode, visit))


async def _all(mode: Mode, visit: Visit) -> dict[str, Any]:
    directory, database = visit.services.directory, visit.services.database
    machines = {
        each.address: each.machine for each in visit.site.company if directory.chat(each.address).mode is mode
    }
    groups = await visit.groups()
    remembering = await database.run(memories.chats) if mode is AUTONOMOUS else []
    here = [*sorted(machines, key=lambda each: -machines[each].heard_at), *remembering]
    here += [each for each in groups if directory.chat(each).mode is mode]
    listed = [each for each in dict.fromkeys(here) if each.channel in directory.rules][:_MOST_LISTED]
    return {
        "address": None,
        "rows": [(each, directory.chat(each), copy(machines.get(each))) for each in listed],
        "others": [each for each in groups if directory.chat(each).mode is not mode][:_MOST_LISTED],
        "feedback": await database.run(journal.latest, None, _RECENT, "feedback"),
    }


async def _one(mode: Mode, visit: Visit) -> dict[str, Any]:
    address, database = visit.address("chat"), visit.services.database
    do = visit.do(address)
    presence = visit.site.company.of(address) if do.chat.mode is mode else None
    next_at = presence.machine.next_at(presence.moment()) if presence else math.inf
    return {
        "address": address,
        "chat": do.chat,
        "machine": presence and copy(presence.machine),
        "next_at": None if next_at == math.inf else next_at,
        "hour_ago": time.time() - 3600,
        "unread": await database.run(lines.count_unread, address),
        "fields": manners_form(do),
        "journal": await database.run(journal.latest, address, _RECENT, "wake", "tool"),
        "feedback": await database.run(journal.latest, address, _RECENT, "feedback"),
        "memories": await database.run(memories.of, address, time.time()),
        "talk": await database.run(lines.latest, address, _RECENT),
    }


async def switch(visit: Visit) -> Done:
    if mode := MODES.get(visit.value("mode")):
        await visit.do(visit.address("chat")).set_mode(mode)
    return Done(visit.text("ui.saved"))


async def wake(visit: Visit) -> Done:
    await visit.host().wake("owner", visit.value("note"))
    return Done(visit.text("ui.queued"))


async def digest(visit: Visit) -> Done:
    await visit.host().wake("digest")
    return Done(visit.text("ui.queued"))


async def pause(visit: Visit) -> Done:
    await visit.host().pause(visit.value("paused") == "true")
    return Done(visit.text("ui.done"))


async def join(visit: Visit) -> Done:
    await visit.host().set_active(visit.value("active") == "true")
    return Done(visit.text("ui.done"))


async def reset(visit: Visit) -> Done:
    await visit.host().reset_waking()
    return Done(visit.text("ui.done"))


async def erase(visit: Visit) -> Done:
    await visit.host().erase_memory(None if visit.value("id") == "all" else visit.number("id"))
    return Done(visit.text("ui.done"))


SOCIAL_PAGE = Page("social", partial(read, SOCIAL), (switch, manners, wake, pause, digest, join))
AUTONOMOUS_PAGE = Page("autonomous", partial(read, AUTONOMOUS), (switch, manners, wake, pause, reset, erase))
