"""Commands about folders, files and sessions."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePath

from dsh_switchboard.commands.git import uncommitted
from dsh_switchboard.core.files import file_or_its_path
from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import Button, File, Outgoing
from dsh_switchboard.text.inert import code_block, escape, one_line

_LISTED = 40
_SESSIONS_LISTED, _MOST_SESSIONS = 10, 100
_LONGEST_INLINE_DIFF = 7_000


async def cd(call: Invocation) -> Outgoing | str:
    if call.argument:
        return call.say("project.changed", folder=await call.do.change_folder(call.unquoted))
    names = list(await call.do.folders())[:_LISTED]
    lines = [
        call.say("status.folder", folder=await call.do.folder()),
        *(f"- /cd {escape(name)}" for name in names),
    ]
    return Outgoing.listing("\n".join(lines), [Button(name, f"/cd {name}") for name in names])


async def send(call: Invocation) -> Outgoing:
    if not call.argument:
        raise Refusal("refused.usage", usage="/send PATH")
    return replace(await call.do.file(call.unquoted), purpose="notice")


async def diff(call: Invocation) -> Outgoing | str:
    config = call.do.services.config
    folder = await call.do.folder()
    if call.do.harness.settings.is_remote:
        raise Refusal("project.elsewhere")
    summary, patch = await uncommitted(folder, config.private_folders, config.settings.files.largest_out)
    if not summary:
        return call.say("project.clean")
    if len(summary) + len(patch) <= _LONGEST_INLINE_DIFF:
        return "\n".join([code_block(summary), code_block(patch.replace("\r", ""), "diff") if patch else ""])
    whole = File("changes.diff", config.secrets.mask(patch + "\n").encode())
    sent = await file_or_its_path(call.do.services, call.do.address, whole)
    return replace(sent, markdown=f"{code_block(summary[:_LONGEST_INLINE_DIFF])}\n{sent.markdown}")


async def seed(call: Invocation) -> Outgoing:
    if not call.argument:
        raise Refusal("refused.usage", usage="/seed TEXT")
    return Outgoing(call.argument, pinned=True)


async def sessions(call: Invocation) -> Outgoing:
    lines, buttons = [], []
    count = min(int(call.keywords[:9]), _MOST_SESSIONS) if call.keywords.isdecimal() else 0
    for each in (await call.do.sessions())[: count or _SESSIONS_LISTED]:
        title, command = one_line(each.title or each.code, 60), f"/resume {each.code}"
        folder = "" if call.do.chat.mode.restricted else f" · {escape(PurePath(each.folder).name)}"
        lines.append(
            f"{'▶️ ' * each.is_current}**{escape(title)}**\n{call.when(each.used_at)}{folder} · `{command}`"
        )
        buttons += [] if each.is_current else [Button(title, command)]
    return Outgoing.listing("\n\n".join(lines) or call.say("session.none"), buttons)


async def resume(call: Invocation) -> Outgoing | str:
    if not call.argument:
        return await sessions(call)
    resumed = await call.do.resume(call.keywords)
    return call.say("session.resumed", title=resumed.title or resumed.code)


async def export(call: Invocation) -> Outgoing:
    return await call.do.export()


COMMANDS = (
    Command("cd", Role.OPERATOR, cd, "project", agent_only=True),
    Command("send", Role.OPERATOR, send, "project", slow=True, agent_only=True),
    Command("diff", Role.OPERATOR, diff, "project", slow=True, agent_only=True),
    Command("seed", Role.OPERATOR, seed, "project"),
    Command("sessions", Role.MEMBER, sessions, "project", slow=True),
    Command("resume", Role.MEMBER, resume, "project"),
    Command("export", Role.OPERATOR, export, "project", slow=True, agent_only=True),
)
