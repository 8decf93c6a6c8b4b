"""Every conversation, its settings and its work, and what waits for an answer."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, get_args

from dsh_switchboard.config.settings import Busy, Trigger
from dsh_switchboard.console.manners import manners, manners_form
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.modes import MODES
from dsh_switchboard.core.operations import Operations
from dsh_switchboard.i18n import LANGUAGES
from dsh_switchboard.store import inbox, sessions

_MOST_LISTED, _RECENT = 200, 20


async def read(visit: Visit) -> dict[str, Any]:
    return {"asks": visit.services.asks.undecided} | await (
        _one(visit) if visit.value("chat") else _all(visit)
    )


async def _all(visit: Visit) -> dict[str, Any]:
    services, directory = visit.services, visit.services.directory
    pending = {conversation.address: len(conversation.backlog) for conversation in visit.site.conversations}
    newest = {
        record.address: record for record in reversed(await services.database.run(sessions.all_of, None))
    }
    records = sorted(newest.values(), key=lambda record: (not pending.get(record.address), -record.used_at))
    rows = [
        (record, chat, services.model_of(chat).name, pending.get(record.address, 0))
        for record in records[:_MOST_LISTED]
        if record.address.channel in directory.rules
        and not record.address.is_backstage
        and (chat := directory.chat(record.address))
    ]
    return {"address": None, "rows": rows}


async def _one(visit: Visit) -> dict[str, Any]:
    address, services = visit.address("chat"), visit.services
    do = visit.do(address)
    session, chat = await do.conversation.current(), do.chat
    in_force = {
        "mode": chat.mode.name,
        "model": do.model.name,
        "effort": chat.effort,
        "trigger": chat.trigger,
        "busy": chat.busy,
        "language": chat.language or "",
        "silent": str(chat.silent).lower(),
    }
    return {
        "address": address,
        "status": await do.status(),
        "folder": None if chat.mode.restricted else await do.folder(),
        "folders": [] if chat.mode.restricted else list(await do.folders()),
        "session": session and session.record,
        "settings": [
            (key, choices, in_force[key], _stored(do, key)) for key, choices in _choices(do).items()
        ],
        "fields": manners_form(do),
        "recent": await services.database.run(inbox.recent, address, _RECENT),
    }


def _choices(do: Operations) -> dict[str, tuple[str, ...]]:
    return {
        "mode": tuple(MODES),
        "model": tuple(model.name for model in do.harness.catalog.models),
        "effort": do.model.efforts,
        "trigger": get_args(Trigger),
        "busy": get_args(Busy),
        "language": LANGUAGES,
        "silent": ("true", "false"),
    }


def _stored(do: Operations, key: str) -> str:
    value = do.services.directory.preferred(do.address.chat if key in ("mode", "silent") else do.address).get(
        key, ""
    )
    return str(value).lower() if isinstance(value, bool) else str(value)


async def change(visit: Visit) -> Done:
    do = visit.do(visit.address("chat"))
    setters: dict[str, Callable[[str | None], Awaitable[object]]] = {
        "mode": lambda name: do.set_mode(MODES[name] if name else None),
        "model": do.set_model,
        "effort": do.set_effort,
        "trigger": partial(do.set_manner, "trigger"),
        "busy": partial(do.set_manner, "busy"),
        "language": do.set_language,
        "silent": lambda word: do.set_silent(word == "true" if word else None),
    }
    for key, choices in _choices(do).items():
        chosen = visit.value(key)
        if key in visit.form and chosen in ("", *choices) and chosen != _stored(do, key):
            await setters[key](chosen or None)
    if visit.value("folder") and not do.chat.mode.restricted and visit.value("folder") != await do.folder():
        await do.change_folder(visit.value("folder"))
    return Done(visit.text("ui.saved"))


async def stop(visit: Visit) -> Done:
    await visit.do(visit.address("chat")).stop()
    return Done(visit.text("ui.done"))


async def reset(visit: Visit) -> Done:
    await visit.do(visit.address("chat")).start_afresh()
    return Done(visit.text("ui.done"))


async def answer(visit: Visit) -> Done:
    do, code, verdict = visit.do(visit.address("chat")), visit.value("code"), visit.value("verdict")
    if verdict:
        do.decide(code, verdict == "approve")
    else:
        do.answer(code, visit.value("words") or " ".join(map(str, visit.form.getall("option", ()))))
    return Done(visit.text("ui.done"))


PAGE = Page("conversations", read, (change, manners, stop, reset, answer))
