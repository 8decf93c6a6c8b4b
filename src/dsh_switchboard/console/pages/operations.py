"""The log, the doctor, deliveries in trouble, a test send, and restarts."""

from __future__ import annotations

import asyncio
from typing import Any

from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.i18n import Texts
from dsh_switchboard.text.markdown import render

_LINES, _LONGEST_LINE = 200, 2_000
_TIME_TO_ANSWER = 0.2


async def read(visit: Visit) -> dict[str, Any]:
    lines = await visit.do().log_lines(_LINES, visit.value("filter"))
    return {
        "lines": [line[:_LONGEST_LINE] for line in lines],
        "troubled": await visit.do().troubled_deliveries(),
    }


async def doctor(visit: Visit) -> Done:
    said = (await visit.do().checkup(Texts(visit.language))).as_markdown()
    return Done(output=visit.services.config.secrets.mask(render(said).text))


async def retry(visit: Visit) -> Done:
    await visit.do().retry_delivery(visit.number("id"))
    return Done(visit.text("ui.queued"))


async def send(visit: Visit) -> Done:
    await visit.do().post(visit.value("chat"), visit.value("text"))
    return Done(visit.text("ui.queued"))


async def restart(visit: Visit) -> Done:
    asyncio.get_running_loop().call_later(_TIME_TO_ANSWER, visit.do().prepare_restart())
    return Done(visit.text("ui.restarting"))


async def restart_harness(visit: Visit) -> Done:
    await visit.do().restart_harness()
    return Done(visit.text("ui.restarting"))


PAGE = Page("operations", read, (doctor, retry, send, restart, restart_harness))
