"""The chat commands. Each reads its argument, calls one operation and words the result."""

from dsh_switchboard.commands import access, asks, checks, conversation
from dsh_switchboard.commands.help import help_commands

_WORKING = (*conversation.COMMANDS, *asks.COMMANDS, *access.COMMANDS, *checks.COMMANDS)
COMMANDS = (*_WORKING, *help_commands(_WORKING))
