"""Commands that answer what the agent asked."""

from __future__ import annotations

from dsh_switchboard.core.seams import Command, Invocation
from dsh_switchboard.model.chat import Role


async def approve(call: Invocation) -> None:
    call.do.decide(_code(call), approved=True)


async def reject(call: Invocation) -> None:
    call.do.decide(_code(call), approved=False)


async def answer(call: Invocation) -> None:
    code, _, text = call.argument.partition(" ")
    call.do.answer(code, text.strip())


async def pick(call: Invocation) -> None:
    code, _, number = call.argument.partition(" ")
    call.do.pick(code, int(number[:3]) if number.isdecimal() else None)


def _code(call: Invocation) -> str:
    return call.argument or call.do.services.asks.only_approval(call.message)


COMMANDS = (
    Command("approve", Role.OPERATOR, approve, "asks", spends_buttons=True),
    Command("reject", Role.OPERATOR, reject, "asks", spends_buttons=True),
    Command("answer", Role.MEMBER, answer, spends_buttons=True),
    Command("pick", Role.MEMBER, pick),
)
