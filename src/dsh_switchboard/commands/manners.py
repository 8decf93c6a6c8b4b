"""Commands about who the agent is in a chat, what it may use there, and what it keeps."""

from __future__ import annotations

import re

from dsh_switchboard.commands.access import subject_of
from dsh_switchboard.config.personas import DEFAULT, persona_names
from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import Button, Outgoing


async def role(call: Invocation) -> Outgoing | str:
    warnings = []
    if call.argument:
        warnings = await call.do.set_persona("" if call.keywords in ("off", "clear") else call.unquoted)
    name = call.do.chat.manners.persona
    lines: list[str] = [call.say("persona.current", name=name) if name else call.say("persona.none")]
    lines += [f"⚠️ {call.say(warning.key, **warning.values)}" for warning in warnings]
    if call.argument:
        return "\n".join(lines)
    names = [name for name in persona_names(call.do.services.config.home) if name != DEFAULT]
    lines.append(call.say("persona.choose", names=", ".join(names)))
    return Outgoing.listing("\n".join(lines), [Button(name, f"/role {name}") for name in names])


async def tools(call: Invocation) -> str:
    chat = call.do.chat
    if chat.allowed_tools is None or chat.mode.allowed_tools is None:
        raise Refusal("tools.all_there")
    added = chat.allowed_tools - chat.mode.allowed_tools
    match call.argument.replace(",", " ").split():
        case [verb, *names] if verb.lower() in ("add", "remove") and names and all(map(_is_tool_name, names)):
            added = added.union(names) if verb.lower() == "add" else added.difference(names)
            await call.do.set_manners(tools=sorted(added))
        case [_, *_]:
            raise Refusal("refused.usage", usage="/tools, /tools add NAME, /tools remove NAME")
    return call.say("tools.added", names=", ".join(sorted(added))) if added else call.say("tools.none")


async def forget(call: Invocation) -> Outgoing | str:
    words = call.argument.split()
    is_sure = bool(words) and words[-1].lower() == "confirm"
    words = words[:-1] if is_sure else words
    person, name = call.message.address.of_person(call.message.sender.id), call.message.sender.label
    if words or (call.message.quote and call.do.role is Role.OWNER):
        person, name = subject_of(call, words, "/forget, /forget ID")
    if person.is_group:
        raise Refusal("refused.usage", usage="/forget, /forget ID")
    call.do.require(Role.MEMBER if person.id == call.message.sender.id else Role.OWNER)
    if is_sure:
        await call.do.forget(person.id)
        return call.say("forget.done")
    command = f"/forget {person.id} confirm"
    return Outgoing.listing(
        call.say("forget.sure", name=name, command=command), [Button(call.say("button.forget"), command)]
    )


def _is_tool_name(word: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]{1,128}", word, re.ASCII))


COMMANDS = (
    Command("role", Role.OWNER, role, "manners", aliases=("persona",)),
    Command("tools", Role.OWNER, tools, "manners"),
    Command("forget", Role.MEMBER, forget, "manners", slow=True),
)
