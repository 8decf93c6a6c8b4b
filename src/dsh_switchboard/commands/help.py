"""/start, /help and the platforms' command menus."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from dsh_switchboard.core.seams import Command, Invocation
from dsh_switchboard.i18n import LANGUAGES, Texts, catalog
from dsh_switchboard.model.chat import Role


def help_commands(others: Sequence[Command]) -> tuple[Command, ...]:
    async def show_help(call: Invocation) -> str:
        usable = (command for command in (*others, *own) if command.section and command.role <= call.do.role)
        return "\n\n".join(
            "\n".join([f"**{call.say(f'section.{section}')}**", *(help_line(c, call.say) for c in commands)])
            for section, commands in groupby(usable, lambda command: command.section)
        )

    own = (
        Command("start", Role.MEMBER, start, "about"),
        Command("help", Role.MEMBER, show_help, "about", aliases=("bot-help",)),
    )
    return own


async def start(call: Invocation) -> str:
    return call.say(f"welcome.{call.do.chat.mode.name}")


def help_line(command: Command, say: Texts) -> str:
    usage = catalog(say.language).get(f"usage.{command.name}")
    aliases = "".join(f" (/{alias})" for alias in command.aliases)
    return f"/{command.name}{aliases}{f' `{usage}`' if usage else ''} — {say(f'help.{command.name}')}"


def menus(commands: Sequence[Command], default_language: str) -> dict[str, list[tuple[str, str]]]:
    return {
        language: [
            (command.name, Texts(language)(f"help.{command.name}")) for command in commands if command.section
        ]
        for language in (default_language, *LANGUAGES)
    }
