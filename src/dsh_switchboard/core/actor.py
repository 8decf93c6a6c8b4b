"""A person in a conversation, and the checks on what they may do there."""

from __future__ import annotations

from dataclasses import dataclass

from dsh_switchboard.core.conversation import Conversation
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.directory import Chat
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.chat import Address, Person, Role


@dataclass(frozen=True)
class Actor:
    services: Services
    conversations: Conversations
    address: Address
    person: Person

    @property
    def role(self) -> Role:
        return self.services.directory.role(self.address, self.person)

    @property
    def chat(self) -> Chat:
        return self.services.directory.chat(self.address)

    @property
    def conversation(self) -> Conversation:
        return self.conversations.get(self.address)

    def may_control(self, principal: Person) -> bool:
        return self.services.directory.may_control(self.address, self.person, principal)

    def require(self, role: Role, *, in_private: bool = False) -> None:
        if self.role < role:
            raise Refusal(f"refused.needs_{role.word}")
        if in_private and self.address.is_group:
            raise Refusal("refused.private_only")

    def require_keeper(self) -> None:
        """One's own private conversation is one's own; a group's is its operators' in `agent` mode."""
        if not self.address.is_group:
            self.require(Role.MEMBER)
        else:
            self.require(Role.OWNER if self.chat.mode.restricted else Role.OPERATOR)

    def require_control(self, principal: Person) -> None:
        if not self.may_control(principal):
            raise Refusal("refused.not_yours")
