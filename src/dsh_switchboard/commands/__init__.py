"""The chat commands, in the order of /help. Each calls an operation and words the result."""

from dsh_switchboard.commands import (
    access,
    agenda,
    asks,
    checks,
    conversation,
    manners,
    projects,
    spend,
    tuning,
    upkeep,
)
from dsh_switchboard.commands.help import help_commands

_MODULES = (conversation, asks, projects, agenda, tuning, manners, spend, access, upkeep, checks)
_WORKING = tuple(command for module in _MODULES for command in module.COMMANDS)
COMMANDS = (*_WORKING, *help_commands(_WORKING))
