"""Commands about this conversation and its turn."""

from __future__ import annotations

from collections.abc import Iterator

from dsh_switchboard.core.links import Link
from dsh_switchboard.core.modes import MODES
from dsh_switchboard.core.operations.control import Status
from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.i18n import LANGUAGES, Texts, language_of
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.text.inert import escape, one_line


async def new(call: Invocation) -> str:
    await call.do.start_afresh()
    return call.say("conversation.new")


async def stop(call: Invocation) -> str | None:
    halted = await call.do.stop(call.argument if call.message.press else "")
    return call.say("turn.stopped_background", count=halted) if halted else None


async def retry(call: Invocation) -> Outgoing | None:
    await call.do.retry("again", call.argument, "" if call.message.press else call.message.ref)
    return None if call.message.press else Outgoing(call.say("turn.retrying"), "aside")


async def resume(call: Invocation) -> Outgoing | None:
    await call.do.retry("continue", call.argument, "" if call.message.press else call.message.ref)
    return None if call.message.press else Outgoing(call.say("turn.continuing"), "aside")


async def schedules(call: Invocation) -> Outgoing | str:
    match call.keywords.split():
        case ["delete" | "rm", code]:
            return call.say("schedule.deleted", title=(await call.do.delete_schedule(code)).title)
        case [_, *_]:
            raise Refusal("refused.usage", usage="/schedules, /schedules delete CODE")
    lines, buttons = [], []
    for schedule in await call.do.schedules():
        command = f"/schedules delete {schedule.code}"
        lines.append(f"⏰ {call.when(schedule.next_at or 0)} · {escape(schedule.title)} · `{command}`")
        buttons.append(Button(f"🗑 {one_line(schedule.title, 40)}", command))
    return Outgoing.listing("\n".join(lines) or call.say("schedule.none"), buttons)


async def status(call: Invocation) -> str:
    return "\n".join(_status_lines(await call.do.status(), call.do.role, call.say))


def _status_lines(status: Status, role: Role, say: Texts) -> Iterator[str]:
    if status.running_for is None:
        yield say("status.idle")
    else:
        yield say("status.running", time=say.duration(status.running_for))
    if status.subagents:
        yield say("status.subagents", count=status.subagents)
    if status.waiting:
        yield say("status.waiting", count=status.waiting)
    yield say(
        "status.settings", mode=status.chat.mode.name, model=status.model, role=say(f"role.{role.word}")
    )
    if status.folder:
        yield say("status.folder", folder=status.folder)
    yield f"⚠️ {say.cause(status.harness_problem)}" if status.harness_problem else say("status.harness_ready")
    yield from (channel_line(link, say) for link in status.links)


def channel_line(link: Link, say: Texts) -> str:
    line = say("status.channel", name=link.name, state=say(f"state.{link.state}"))
    return f"{line}\n{say.problem(link.problem)}\n" if link.problem else line


async def mode(call: Invocation) -> Outgoing | str:
    if not call.argument:
        choices = tuple(Button(name, f"/mode {name}") for name in MODES)
        lines = [
            call.say("mode.current", mode=call.do.chat.mode.name),
            *(call.say(f"mode.{m}") for m in MODES),
        ]
        return Outgoing("\n".join(lines), buttons=(choices,))
    chosen = MODES.get(call.keywords)
    if chosen is None:
        raise Refusal("refused.usage", usage=", ".join(f"/mode {name}" for name in MODES))
    crossed = await call.do.set_mode(chosen)
    lines = [call.say("mode.current", mode=chosen.name), call.say(f"mode.{chosen.name}")]
    return "\n".join([*lines, call.say("mode.new_session")] if crossed else lines)


async def lang(call: Invocation) -> Outgoing | str:
    language = language_of(call.argument)
    if language is None:
        choices = tuple(Button(Texts(code)("language.name"), f"/lang {code}") for code in LANGUAGES)
        return Outgoing(call.say("language.choose"), buttons=(choices,))
    await call.do.set_language(language)
    return Texts(language)("language.chosen")


COMMANDS = (
    Command("new", Role.MEMBER, new, "conversation", aliases=("reset",)),
    Command("stop", Role.MEMBER, stop, "conversation", aliases=("bot-cancel",)),
    Command("retry", Role.MEMBER, retry, "conversation", spends_buttons=True),
    Command("continue", Role.MEMBER, resume, "conversation", spends_buttons=True),
    Command("schedules", Role.OPERATOR, schedules, "conversation"),
    Command("status", Role.MEMBER, status, "conversation", aliases=("bot-status",)),
    Command("lang", Role.MEMBER, lang, "conversation"),
    Command("mode", Role.OWNER, mode, "conversation"),
)
