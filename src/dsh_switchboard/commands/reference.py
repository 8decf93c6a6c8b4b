"""The table in docs/commands.md: `python -m dsh_switchboard.commands.reference`."""

from __future__ import annotations

import sys

from dsh_switchboard.commands import COMMANDS
from dsh_switchboard.i18n import catalog
from dsh_switchboard.model.chat import Role


def reference_table() -> str:
    texts, rows = catalog("en"), ["| Command | Least role | What it does |", "|---|---|---|"]
    for command in (command for command in COMMANDS if command.section):
        usage = f"/{command.name} {texts.get(f'usage.{command.name}', '')}".strip().replace("|", r"\|")
        names = ", ".join([f"`{usage}`", *(f"`/{alias}`" for alias in command.aliases)])
        role = "anyone" if command.role is Role.STRANGER else command.role.word
        rows.append(f"| {names} | {role} | {texts[f'help.{command.name}']} |")
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    sys.stdout.write(reference_table())
