"""One call of a mail tool: on which account, and for whom."""

from __future__ import annotations

from dataclasses import dataclass

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.mail.account import Account
from dsh_switchboard.mailbox.interface import Mailbox
from dsh_switchboard.model.step import Denied


@dataclass(frozen=True, slots=True)
class Errand:
    tool: str
    account: Account
    scene: Scene
    services: Services
    conversations: Conversations

    @property
    def mailbox(self) -> Mailbox:
        return self.account.mailbox

    @property
    def zone(self) -> str:
        return self.services.config.timezone

    async def confirm(self, shown: dict[str, str]) -> None:
        if not self.account.settings.auto_confirm:
            filled = {name: value for name, value in shown.items() if value}
            await self.conversations.require_approval(self.scene, self.tool, filled)

    def require_folder(self) -> None:
        if not self.scene.folder:
            raise Denied("files need a session with a working folder")

    def require_local_folder(self) -> None:
        if any(each.name == self.scene.host and each.settings.is_remote for each in self.services.hosts):
            raise Denied("attachments cannot be saved for a Harness on another machine")
