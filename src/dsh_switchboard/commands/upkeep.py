"""Commands with which an owner looks after the gateway."""

from __future__ import annotations

from typing import get_args

from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.harness.plugins import Change
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.text.inert import code_block, escape

_LINES, _MOST_LINES, _LONGEST_LINE = 30, 200, 300
_CHANGES: dict[str, Change] = {change: change for change in get_args(Change)}


async def doctor(call: Invocation) -> Outgoing:
    report = await call.do.checkup(call.say)
    return Outgoing(report.as_markdown(), "notice" if report.is_well else "error")


async def logs(call: Invocation) -> str:
    is_count = call.argument.isdecimal()
    count = min(int(call.argument[:9]), _MOST_LINES) if is_count else _LINES
    lines = await call.do.log_lines(count, "" if is_count else call.argument)
    return (
        code_block("\n".join(line[:_LONGEST_LINE] for line in lines))
        if lines
        else call.say("upkeep.no_lines")
    )


async def restart(call: Invocation) -> Outgoing | str:
    begin = call.do.prepare_restart()
    if call.keywords != "confirm":
        return _confirmation(call, call.say("upkeep.restart_gateway"), "/restart")
    call.afterwards.append(begin)
    return call.say("upkeep.restarting")


async def app(call: Invocation) -> Outgoing | str:
    match call.keywords.split():
        case ["restart"]:
            return _confirmation(call, call.say("upkeep.restart_harness"), "/app restart")
        case ["restart", "confirm"]:
            await call.do.restart_harness()
            return call.say("upkeep.restarting")
    raise Refusal("refused.usage", usage="/app restart")


async def plugins(call: Invocation) -> Outgoing | str:
    if call.argument:
        return await plugin(call)
    bundles = sorted(await call.do.plugins(), key=lambda bundle: not bundle.enabled)
    return "\n".join(
        f"{'✅' if each.enabled else '⬜'} {escape(each.name)} {escape(each.version)}" for each in bundles
    )


async def plugin(call: Invocation) -> Outgoing | str:
    typed, *rest = call.argument.split() or [""]
    match [typed.lower(), *rest]:
        case [verb, name] if verb in _CHANGES:
            return _confirmation(call, call.say("upkeep.change_plugin"), f"/plugin {verb} {name}")
        case [verb, name, "confirm"] if verb in _CHANGES:
            await call.do.change_plugin(_CHANGES[verb], name)
            return call.say("harness.done")
    raise Refusal("refused.usage", usage="/plugin enable|disable|add|remove NAME")


async def silent(call: Invocation) -> str:
    await call.do.set_silent(True)
    return call.say("upkeep.silent")


async def active(call: Invocation) -> str:
    await call.do.set_silent(False)
    return call.say("upkeep.active")


def _confirmation(call: Invocation, warning: str, command: str) -> Outgoing:
    confirm = Button(call.say("button.confirm"), f"{command} confirm")
    return Outgoing.listing(f"{warning}\n{call.say('upkeep.confirm', command=confirm.command)}", [confirm])


COMMANDS = (
    Command("doctor", Role.OWNER, doctor, "upkeep", slow=True),
    Command("logs", Role.OWNER, logs, "upkeep", slow=True),
    Command("silent", Role.OWNER, silent, "upkeep", aliases=("quiet",)),
    Command("active", Role.OWNER, active, "upkeep", aliases=("speak",)),
    Command("plugins", Role.OWNER, plugins, "upkeep", slow=True),
    Command("plugin", Role.OWNER, plugin, "upkeep", spends_buttons=True, slow=True),
    Command("app", Role.OWNER, app, "upkeep", spends_buttons=True, slow=True),
    Command("restart", Role.OWNER, restart, "upkeep", spends_buttons=True, slow=True),
)
