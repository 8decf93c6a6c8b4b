"""Commands about models, standing instructions, skills and the Harness's own commands."""

from __future__ import annotations

from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.text.inert import code_block, escape, one_line, well_formed

_SKILL_SHOWN = 3_000
_PERMISSIONS = ("read-only", "workspace-write", "danger-full-access")


async def models(call: Invocation) -> Outgoing:
    listed, current = await call.do.models(), call.do.model
    lines = [f"{n}. {escape(model.name)}{' ✓' * (model == current)}" for n, model in enumerate(listed, 1)]
    buttons = [Button(model.name, f"/model {n}") for n, model in enumerate(listed, 1)]
    return Outgoing.listing("\n\n".join([_current(call), "\n".join(lines), call.say("model.how")]), buttons)


async def model(call: Invocation) -> Outgoing | str:
    if not call.argument:
        return await models(call)
    listed = enumerate(await call.do.models(), 1)
    known = {typed: each.name for number, each in listed for typed in (str(number), each.name.casefold())}
    await call.do.set_model(None if call.keywords == "default" else known.get(call.keywords, call.argument))
    return _current(call)


async def effort(call: Invocation) -> Outgoing | str:
    if not call.argument:
        choices = tuple(Button(name, f"/effort {name}") for name in call.do.model.efforts)
        typed = ", ".join(button.command for button in choices)
        return Outgoing(
            f"{_current(call)}\n{typed or call.say('model.no_effort')}", buttons=(choices,) if choices else ()
        )
    await call.do.set_effort(None if call.keywords == "default" else call.keywords)
    return _current(call)


def _current(call: Invocation) -> str:
    chosen, level = call.do.model, call.do.chat.effort
    return call.say("model.current", model=chosen.name, effort=level if level in chosen.efforts else "—")


async def soul(call: Invocation) -> str:
    if call.argument:
        await call.do.set_soul("" if call.keywords == "clear" else well_formed(call.argument))
    text = await call.do.soul()
    return f"{call.say('soul.current')}\n{code_block(text)}" if text else call.say("soul.none")


async def compact(call: Invocation) -> str:
    return await _forward(call, "compact")


async def plan(call: Invocation) -> str:
    if call.keywords not in ("", "on", "off"):
        raise Refusal("refused.usage", usage="/plan, /plan off")
    on = call.keywords != "off"
    await call.do.run_command("plan" if on else "plan off")
    return call.say("conversation.plan_on" if on else "conversation.plan_off")


async def permission(call: Invocation) -> Outgoing:
    said = await _forward(call, f"permission {call.argument}".strip())
    return Outgoing.listing(
        said, [] if call.argument else [Button(name, f"/permission {name}") for name in _PERMISSIONS]
    )


async def dsh(call: Invocation) -> str:
    if not call.argument:
        listed = dict.fromkeys(["compact", "plan", *call.do.services.config.settings.harness.commands])
        raise Refusal("refused.usage", usage=", ".join(f"/dsh {name}" for name in listed))
    return await _forward(call, " ".join(call.argument.lstrip("/").split()))


async def _forward(call: Invocation, line: str) -> str:
    said = await call.do.run_command(line)
    return "\n".join(map(escape, said.splitlines())) or call.say("harness.done")


async def skills(call: Invocation) -> Outgoing | str:
    listed = await call.do.skills()
    if not call.argument:
        lines = [
            f"- **{escape(skill.name)}** — {escape(one_line(skill.description, 120))}" for skill in listed
        ]
        buttons = [Button(skill.name, f"/skills {skill.name}") for skill in listed]
        return Outgoing.listing("\n".join(lines) or call.say("skill.none"), buttons)
    skill = next((skill for skill in listed if skill.name == call.keywords), None)
    if skill is None:
        raise Refusal("skill.unknown", name=call.argument)
    text = call.do.services.config.secrets.mask(await call.do.skill_text(skill))
    body = code_block(text[:_SKILL_SHOWN].replace("\r", "")) if text else escape(skill.description)
    return f"**{escape(skill.name)}**\n{body}\n\n{call.say('skill.how', name=skill.name)}"


COMMANDS = (
    Command("models", Role.OPERATOR, models, "agent"),
    Command("model", Role.OPERATOR, model, "agent"),
    Command("effort", Role.OPERATOR, effort, "agent"),
    Command("plan", Role.OPERATOR, plan, "agent", agent_only=True),
    Command("compact", Role.OPERATOR, compact, "agent", slow=True),
    Command("skills", Role.OPERATOR, skills, "agent", slow=True, agent_only=True),
    Command("dsh", Role.OPERATOR, dsh, "agent", slow=True),
    Command("permission", Role.OWNER, permission, "agent", agent_only=True),
    Command("soul", Role.OWNER, soul, "agent"),
)
