"""Each mailbox: its login, its rules and its latest mail. A gateway with none imports nothing of mail."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit


async def read(visit: Visit) -> dict[str, Any]:
    if not any(channel.type == "mail" for channel in visit.services.config.settings.channels.values()):
        return {"overviews": []}
    from dsh_switchboard.mail import operations

    overviews = await operations.overviews(visit.do())
    return {
        "overviews": [replace(each, account=copy(each.account)) for each in overviews],
        "links": {name: copy(link) for name, link in visit.services.links.items()},
    }


async def log_in(visit: Visit) -> Done:
    from dsh_switchboard.mail import operations

    await operations.log_in(visit.do(), visit.value("name"))
    return Done()


async def log_out(visit: Visit) -> Done:
    from dsh_switchboard.mail import operations

    await operations.log_out(visit.do(), visit.value("name"))
    return Done(visit.text("ui.done"))


PAGE = Page("mail", read, (log_in, log_out))
