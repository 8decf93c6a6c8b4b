"""/goal and /task."""

from __future__ import annotations

import re
from dataclasses import replace

from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.model.agenda import Item
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.text.digest import digest
from dsh_switchboard.text.inert import escape, one_line

ROUNDS, MOST_ROUNDS = 10, 256
# A verb with nothing but numbers after it is never meant as the text of a goal or an item.
_GOAL_VERB = re.compile(r"(done|clear|run)[\s.!。]*(?:(-?\d{1,9})\s*(?:rounds?|轮|раунд\w*)?[.。]?)?")
_TASK_VERB = re.compile(r"(done|rm)([\d\s,.#、。-]*|\s*@[0-9a-f]{6})")


async def goal(call: Invocation) -> Outgoing | str:
    book, address = call.do.services.agendas, call.do.address
    current, verb = book.of(address).goal, _GOAL_VERB.fullmatch(call.keywords)
    if not call.argument:
        return _show(call)
    call.do.require_keeper()
    if verb is None:
        wanted: Item | None = Item(call.argument)
    elif current is None:
        raise Refusal("agenda.no_goal")
    elif verb[1] == "run":
        return await _run(call, current, int(verb[2] or ROUNDS))
    else:
        wanted = replace(current, done=True) if verb[1] == "done" else None
    await call.do.end_goal_run()
    await book.set_goal(address, wanted)
    return _show(call)


async def task(call: Invocation) -> Outgoing:
    book, address, verb = call.do.services.agendas, call.do.address, _TASK_VERB.fullmatch(call.keywords)
    if call.argument:
        call.do.require_keeper()
    if verb:
        await book.tick(address, *_numbers(verb[2].strip(), book.of(address).tasks), remove=verb[1] == "rm")
    elif call.argument:
        await book.add(address, call.argument)
    return _show(call)


def _numbers(typed: str, items: tuple[Item, ...]) -> list[int]:
    if typed.startswith("@"):
        numbers = [number for number, item in enumerate(items, 1) if _mark(item) == typed and not item.done]
        if not numbers:
            raise Refusal("agenda.gone")
        return numbers[:1]
    if "-" in typed or not (found := re.findall(r"\d+", typed)):
        raise Refusal("refused.usage", usage="/task done 1 2, /task rm 1")
    return [int(number[:9]) for number in found]


def _mark(item: Item) -> str:
    """For buttons: by the time one is pressed, its number may be another item's."""
    return "@" + digest(item.text, 6)


async def _run(call: Invocation, current: Item, rounds: int) -> str:
    if not 1 <= rounds <= MOST_ROUNDS:
        raise Refusal("refused.usage", usage=f"/goal run 1…{MOST_ROUNDS}")
    await call.do.run_goal(current.text, rounds)
    return call.say("agenda.running", rounds=rounds)


def _show(call: Invocation) -> Outgoing:
    agenda = call.do.services.agendas.of(call.do.address)
    lines = [f"{'✅' if agenda.goal.done else '🎯'} **{escape(agenda.goal.text)}**"] if agenda.goal else []
    numbered = list(enumerate(agenda.tasks, 1))
    lines += [f"{number}. {'✅' if item.done else '⬜'} {escape(item.text)}" for number, item in numbered]
    buttons = [
        Button(f"✓ {n}. {one_line(item.text, 40)}", f"/task done {_mark(item)}")
        for n, item in numbered
        if not item.done
    ]
    return Outgoing.listing("\n".join(lines) or call.say("agenda.empty"), buttons)


COMMANDS = (Command("goal", Role.MEMBER, goal, "agenda"), Command("task", Role.MEMBER, task, "agenda"))
