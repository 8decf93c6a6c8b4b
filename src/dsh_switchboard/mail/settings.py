from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field, PositiveInt, field_validator

from dsh_switchboard.config.section import Ids, Section
from dsh_switchboard.config.settings import Admission, ChatKey, Name
from dsh_switchboard.mailbox.letters import Folder, Summary, is_address
from dsh_switchboard.mailbox.settings import MailboxSettings

PageSize = Annotated[int, Field(ge=1, le=50)]


class Rule(Section):
    """New mail that fits is told to a chat; with a prompt, the chat gets a restricted turn's answer."""

    sender: Ids = ()
    subject: Ids = ()
    chat: ChatKey | None = None
    prompt: str = ""

    def fits(self, mail: Summary) -> bool:
        address, subject = mail.sender.address, mail.subject.casefold()
        is_from = not self.sender or any(fnmatchcase(address, each.lower()) for each in self.sender)
        return is_from and (not self.subject or any(each.casefold() in subject for each in self.subject))


class MailSettings(MailboxSettings):
    only_modes = ("chat", "agent")  # an owner's mail quotes and forwards what others wrote

    groups: Admission = "open"
    """Mail has none of its own: each rule's turns run in one."""
    verify_senders: bool = True
    replies_per_hour: PositiveInt = 20
    auto_watch: bool = True
    auto_confirm: bool = False
    share_with_harness: bool = False
    default_folder: Folder = "inbox"
    default_limit: PageSize = 10
    rules: dict[Name, Rule] = Field(default_factory=dict)

    @field_validator("owners", "operators", "allow_users", "deny_users")
    @classmethod
    def _ids_are_addresses(cls, ids: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(is_address, ids)):
            raise ValueError('write bare addresses, such as ["me@example.com"]')
        return tuple(each.lower() for each in ids)

    @property
    def can_have_owners(self) -> bool:
        """An owner's mail must be heard, and verified by headers that only IMAP shows."""
        return self.backend == "imap" and self.auto_watch and self.private != "disabled"
