"""Keep other programs' commands from the agent, which would answer them or learn them as talk."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import lru_cache

from dsh_switchboard.core.services import Services
from dsh_switchboard.model.channel import Rate
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.rates import Allowance
from dsh_switchboard.text.relevance import folded

_START = 200  # characters; no command's name is longer


class Shield:
    def __init__(self, services: Services) -> None:
        self._services, self._alerts = services, Allowance(Rate(1, 600))

    def stops(self, message: Message) -> bool:
        directory, address = self._services.directory, message.address
        rules = directory.rules.get(address.channel)
        if not (rules and rules.shield) or message.press or (address.is_group and message.addressed):
            return False
        command = matching(rules.shield, message.text)
        if not command or not directory.is_admitted(address):
            return False
        if directory.role(address, message.sender) < Role.MEMBER:
            return False
        if rules.shield_alerts and self._alerts.take(address.channel, time.monotonic()):
            self._services.delivery.alerts.announce(Problem("SHIELDED", command), address.chat.key)
        return True


def matching(commands: Sequence[str], text: str) -> str:
    """The first of the commands that the whole text is, in any case or width."""
    typed = folded(text[:_START]).strip()
    for command in commands:
        name, takes_more = _parsed(command)
        if name and (typed == name or (takes_more and typed.startswith(name))):
            return command
    return ""


@lru_cache(maxsize=1_000)
def _parsed(command: str) -> tuple[str, bool]:
    return folded(command).removesuffix("*"), command.endswith("*")
