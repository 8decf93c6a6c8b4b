"""A channel that must see how a turn stands, and so is handed the core."""

from __future__ import annotations

from abc import abstractmethod

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.channel import Channel


class FrontDoor(Channel):
    @abstractmethod
    def attach(self, services: Services, conversations: Conversations) -> None:
        """Called once, before anything else."""
