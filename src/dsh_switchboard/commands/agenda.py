"""/goal and /task."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from dsh_switchboard.core.actor import needing_harness
from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.agenda import Item
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.text.inert import escape, one_line, unbracketed

ROUNDS, MOST_ROUNDS = 10, 256


async def goal(call: Invocation) -> Outgoing | str:
    book, address = call.do.services.agendas, call.do.address
    current = book.of(address).goal
    if call.argument:
        call.do.require_keeper()
    match call.argument.lower().split():
        case []:
            pass
        case ["done" | "run", *_] if current is None and len(call.argument.split()) == 1:
            raise Refusal("agenda.no_goal")
        case ["run"]:
            return await _run(call, current, ROUNDS)
        case ["run", rounds] if rounds.isdecimal():
            return await _run(call, current, int(rounds[:9]))
        case ["done" | "clear" as verb]:
            await book.set_goal(address, replace(current, done=True) if current and verb == "done" else None)
            await _stop_driver(call)
        case _:
            await book.set_goal(address, Item(call.argument))
    return _show(call)


async def task(call: Invocation) -> Outgoing:
    book = call.do.services.agendas
    if call.argument:
        call.do.require_keeper()
    match call.argument.lower().split():
        case []:
            pass
        case ["done" | "rm" as verb, number] if number.isdecimal():
            await book.tick(call.do.address, int(number[:9]), remove=verb == "rm")
        case ["done" | "rm"]:
            raise Refusal("refused.usage", usage="/task done 1, /task rm 1")
        case _:
            await book.add(call.do.address, call.argument)
    return _show(call)


async def _run(call: Invocation, current: Item | None, rounds: int) -> str:
    if current is None:
        raise Refusal("agenda.no_goal")
    if not 1 <= rounds <= MOST_ROUNDS:
        raise Refusal("refused.usage", usage=f"/goal run 1…{MOST_ROUNDS}")
    with needing_harness():
        session = await call.do.agent_session()
        await session.background.note_goal(call.do.person)
        await call.do.services.harness.holdings.start_goal(
            session.record.id, unbracketed(current.text), rounds
        )
    return call.say("agenda.running", rounds=rounds)


async def _stop_driver(call: Invocation) -> None:
    session = await call.do.conversation.current()
    if session and not session.record.restricted:
        with suppress(HarnessAway):  # a restart disarms it anyway
            await session.sync()
            await call.do.services.harness.holdings.clear_goal(session.record.id)


def _show(call: Invocation) -> Outgoing:
    agenda = call.do.services.agendas.of(call.do.address)
    lines = [f"{'✅' if agenda.goal.done else '🎯'} **{escape(agenda.goal.text)}**"] if agenda.goal else []
    numbered = list(enumerate(agenda.tasks, 1))
    lines += [f"{number}. {'✅' if item.done else '⬜'} {escape(item.text)}" for number, item in numbered]
    buttons = [
        Button(f"✓ {n}. {one_line(item.text, 40)}", f"/task done {n}")
        for n, item in numbered
        if not item.done
    ]
    return Outgoing.listing("\n".join(lines) or call.say("agenda.empty"), buttons)


COMMANDS = (Command("goal", Role.MEMBER, goal, "agenda"), Command("task", Role.MEMBER, task, "agenda"))
