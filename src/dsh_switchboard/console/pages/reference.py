"""Commands, tools and settings, from their declarations."""

from __future__ import annotations

from typing import Any

from dsh_switchboard.commands import COMMANDS
from dsh_switchboard.console.forms import settings_in_force
from dsh_switchboard.console.page import Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.modes import MODES
from dsh_switchboard.core.seams import Command
from dsh_switchboard.i18n import catalog


def listed_commands() -> list[Command]:
    return [command for command in COMMANDS if command.section]


async def read(visit: Visit) -> dict[str, Any]:
    theirs = sorted({name for mode in MODES.values() for name in mode.allowed_tools or ()})
    return {
        "commands": listed_commands(),
        "catalog": catalog(visit.language),
        "modes": MODES,
        "tools": list(visit.services.tools.values()),
        "their_tools": {
            name: [mode.name for mode in MODES.values() if name in (mode.allowed_tools or theirs)]
            for name in theirs
        },
        "settings": list(settings_in_force(visit.services.config.settings)),
    }


PAGE = Page("reference", read)
