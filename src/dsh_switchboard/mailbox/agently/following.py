"""Follow the inbox. `+watch` only rings, since it may not replay what it missed: a list says what is new."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from dsh_switchboard.mailbox.agently.calls import failure
from dsh_switchboard.mailbox.agently.program import Program
from dsh_switchboard.mailbox.interface import Position
from dsh_switchboard.mailbox.letters import Page, Query, Summary
from dsh_switchboard.model.channel import Misconfigured, RateLimited
from dsh_switchboard.net.backoff import Backoff

log = logging.getLogger(__name__)

Find = Callable[[Query], Awaitable[Page]]

_OVERLAP = 120.0  # a mail may be listed later than one that is dated after it
_PAGE, _MOST_PAGES = 50, 40
# Lists count against the hour's 200 calls. The first is soon, for mail that came while `+watch` connected.
_FIRST_UNRUNG_LOOK, _UNRUNG_LOOK = 15.0, 300.0


async def follow(
    program: Program, find: Find, position: Position
) -> AsyncGenerator[tuple[Summary | None, Position]]:
    bell, patience = asyncio.Event(), _FIRST_UNRUNG_LOOK
    ringing = asyncio.create_task(_ring(program, bell))
    ringing.add_done_callback(lambda _: bell.set())
    try:
        position = position if "seen" in position else await _baseline(find)
        while not ringing.done():
            bell.clear()
            for mail in await _unseen(find, position):
                yield mail, (position := _after(position, mail))
            yield None, position
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await bell.wait()
            patience = _UNRUNG_LOOK
        ringing.result()
    finally:
        ringing.cancel()
        await asyncio.gather(ringing, return_exceptions=True)


async def _baseline(find: Find) -> Position:
    newest = (await find(Query(limit=1))).mails
    if not newest:
        return {"seen": {}, "from": 0}
    moment = newest[0].received_at.timestamp()
    position: Position = {"seen": {}, "from": moment}
    return position | {"seen": {m.id: moment for m in await _unseen(find, position) if _time(m) <= moment}}


async def _unseen(find: Find, position: Position) -> list[Summary]:
    """Oldest first. `seen` holds the mail since `from` that has been dealt with."""
    query = Query(limit=_PAGE, after=datetime.fromtimestamp(max(0, position["from"] - 1), UTC))
    found: dict[str, Summary] = {}
    for _ in range(_MOST_PAGES):
        page = await find(query)
        found |= {
            m.id: m for m in page.mails if m.id not in position["seen"] and _time(m) >= position["from"]
        }
        if not page.next_cursor:
            break
        query = replace(query, cursor=page.next_cursor)
    else:
        log.warning("Over %d mails are new; only the latest of them are followed.", _PAGE * _MOST_PAGES)
    return sorted(found.values(), key=_time, reverse=True)[::-1]  # a tie keeps the service's order


def _after(position: Position, mail: Summary) -> Position:
    start = max(position["from"], _time(mail) - _OVERLAP)
    seen = {**position["seen"], mail.id: _time(mail)}
    return {"from": start, "seen": {known: moment for known, moment in seen.items() if moment >= start}}


def _time(mail: Summary) -> float:
    return mail.received_at.timestamp()


async def _ring(program: Program, bell: asyncio.Event) -> None:
    backoff = Backoff(1, _UNRUNG_LOOK)
    while True:
        began, said = time.monotonic(), b""
        async with program.running(["message", "+watch", "--msg-format=event"], one_stream=True) as process:
            assert process.stdout
            async for line in process.stdout:
                said = (said + line)[-4000:]
                if line.startswith(b"{"):
                    bell.set()
            error = failure(await process.wait(), said.decode(errors="replace"))
        if isinstance(error, Misconfigured):
            raise error
        log.debug("agently-cli stopped watching, and is started again: %s", error)
        if time.monotonic() - began > _UNRUNG_LOOK:
            backoff.reset()
        await asyncio.sleep(error.seconds if isinstance(error, RateLimited) else backoff.next())
        bell.set()
