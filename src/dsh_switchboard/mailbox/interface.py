"""What every backend does. Each method fails with a ChannelError, whose type says what to do next."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from typing import Any

from dsh_switchboard.mailbox.letters import Draft, Letter, Page, Profile, Query, Summary
from dsh_switchboard.model.channel import Misconfigured, Refused
from dsh_switchboard.model.outbound import File

Position = dict[str, Any]
"""How far the inbox has been followed, as JSON. Empty before the first time."""


class LoggedOut(Misconfigured):
    def __init__(self, detail: str = "") -> None:
        super().__init__("MAIL_LOGGED_OUT", detail)


class NotFound(Refused):
    def __init__(self, detail: str = "") -> None:
        super().__init__("MAIL_NOT_FOUND", detail)


class Mailbox(ABC):
    @abstractmethod
    async def is_logged_in(self) -> bool: ...

    @abstractmethod
    async def log_in(self, show_link: Callable[[str], None]) -> None:
        """If a person must agree in a browser, it shows the link and returns once they have."""

    @abstractmethod
    async def log_out(self) -> None: ...

    @abstractmethod
    async def profile(self) -> Profile: ...

    @abstractmethod
    async def find(self, query: Query) -> Page: ...

    @abstractmethod
    async def read(self, mail_id: str, *, peek: bool = False) -> Letter:
        """It marks the mail as read, unless the backend can `peek`."""

    @abstractmethod
    async def download(self, mail_id: str, attachment_id: str) -> File: ...

    @abstractmethod
    async def send(self, draft: Draft) -> None:
        """One attempt. After OutcomeUnknown, ask `was_sent` before making another."""

    @abstractmethod
    async def was_sent(self, draft: Draft, since: float) -> bool:
        """Whether the sent folder shows it. False does not prove that it never left."""

    @abstractmethod
    async def trash(self, mail_id: str) -> None: ...

    @abstractmethod
    async def delete(self, mail_id: str | None) -> None:
        """For good, from the trash. None empties it."""

    @abstractmethod
    def follow(self, position: Position) -> AsyncGenerator[tuple[Summary | None, Position]]:
        """New mail in the inbox, oldest first, each with the position to resume from after it.

        It yields None in place of a mail whenever it has caught up.
        """

    @abstractmethod
    async def close(self) -> None: ...
