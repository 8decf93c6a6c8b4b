"""The chat commands. Each reads its argument, calls one operation and words the result."""

from dsh_switchboard.commands import access, asks, conversation
from dsh_switchboard.commands.help import help_commands

_WORKING = (*conversation.COMMANDS, *asks.COMMANDS, *access.COMMANDS)
COMMANDS = (*_WORKING, *help_commands(_WORKING))
