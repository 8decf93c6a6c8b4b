"""Commands about who may talk to the bot."""

from __future__ import annotations

import re
from dataclasses import replace

from dsh_switchboard.core.modes import MODES
from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.text.inert import Markdown, one_line

_ROLES = {role.word: role for role in (Role.MEMBER, Role.OPERATOR, Role.OWNER)}
_ALLOW_USAGE = "/allow ID, /allow ID operator, /allow group ID"


async def show_id(call: Invocation) -> str:
    return call.say("access.id", person=call.message.sender.id, chat=call.message.address.key)


async def pair(call: Invocation) -> str:
    if not call.argument:
        raise Refusal("pair.how")
    role = await call.do.pair(call.argument)
    done = call.say("pair.done", role=call.say(f"role.{role.word}"))
    return f"{done}\n\n{call.say(f'welcome.{call.do.chat.mode.name}')}"


async def invite(call: Invocation) -> str:
    role = _ROLES.get(call.argument.lower() or "member")
    if role is None or role is Role.OWNER:
        raise Refusal("refused.usage", usage="/invite, /invite operator")
    code, link = await call.do.invite(role)
    lines = [call.say("pair.invitation", role=call.say(f"role.{role.word}"), code=code), link and f"<{link}>"]
    return "\n".join(filter(None, [*lines, _warning(call, role)]))


async def allow(call: Invocation) -> Outgoing | str:
    words = call.argument.split()
    if call.message.address.is_group and len(words) == 1 and (mode := MODES.get(words[0].lower())):
        await call.do.grant(call.message.address, Role.MEMBER)
        await call.do.set_mode(mode)
        return f"{call.say('access.group_admitted')}\n{call.say(f'mode.{mode.name}')}"
    role = _ROLES[words.pop().lower()] if words and words[-1].lower() in _ROLES else Role.MEMBER
    if not call.argument and not call.message.quote and not call.message.address.is_group:
        return await _list_knocks(call)
    subject, name = subject_of(call, words, _ALLOW_USAGE)
    if subject.is_group and role is not Role.MEMBER:
        raise Refusal("refused.usage", usage=_ALLOW_USAGE)
    await call.do.grant(subject, role)
    if subject.is_group:
        return call.say("access.group_admitted")
    return (
        f"{call.say('access.granted', name=name, role=call.say(f'role.{role.word}'))}\n{_warning(call, role)}"
    )


async def deny(call: Invocation) -> str:
    subject, name = subject_of(call, call.argument.split(), "/deny ID, /deny group ID")
    await call.do.grant(subject, Role.DENIED)
    return call.say("access.group_denied") if subject.is_group else call.say("access.denied", name=name)


def subject_of(call: Invocation, words: list[str], usage: str) -> tuple[Address, str]:
    """The id that was typed, or else the author of the quoted message, or else this group."""
    here, quote = call.message.address.chat, call.message.quote
    match words:
        case ["group", group_id] if _is_id(group_id):
            return replace(here, kind="group", id=group_id), group_id
        case [typed] if _is_id(typed) and typed != "group":
            return replace(here, kind="group" if re.fullmatch(r"-\d+", typed) else "private", id=typed), typed
        case [] if quote and not (quote.author.anonymous or quote.author.is_bot):
            return replace(here, kind="private", id=quote.author.id), quote.author.label
        case [] if here.is_group and not quote:
            return here, here.id
    raise Refusal("refused.usage", usage=usage)


def _is_id(word: str) -> bool:
    return not word.startswith("@") and "/" not in word


async def _list_knocks(call: Invocation) -> Outgoing:
    knocks = await call.do.knocks()
    if not knocks:
        raise Refusal("access.no_knocks")
    commands = [f"/allow {'group ' * subject.is_group}{subject.id}" for subject, _ in knocks]
    lines = [
        call.say("access.knock", name=name, command=c) for (_, name), c in zip(knocks, commands, strict=True)
    ]
    buttons = tuple(
        (Button(one_line(name or s.id, 40), c),) for (s, name), c in zip(knocks, commands, strict=True)
    )
    return Outgoing("\n".join([call.say("access.knocks"), *lines]), buttons=buttons)


def _warning(call: Invocation, role: Role) -> Markdown:
    return call.say("access.shell_warning") if role >= Role.OPERATOR else Markdown("")


COMMANDS = (
    Command("allow", Role.OWNER, allow, "access"),
    Command("deny", Role.OWNER, deny, "access"),
    Command("invite", Role.OWNER, invite, "access"),
    Command("pair", Role.STRANGER, pair, "access"),
    Command("id", Role.STRANGER, show_id, "access"),
)
