"""What each tool takes. The model reads these docstrings."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dsh_switchboard.config.section import as_list
from dsh_switchboard.mail.settings import PageSize
from dsh_switchboard.mailbox.letters import Folder, SearchIn, is_address
from dsh_switchboard.text.inert import one_line

LONGEST_BODY = 100_000


def _address(text: str) -> str:
    if not is_address(text := text.strip()):
        raise ValueError("write one bare address, such as name@example.com")
    return text


def _in_range(moment: datetime) -> datetime:
    if not 1971 <= moment.year <= 2200:
        raise ValueError("the year must be from 1971 to 2200")
    return moment


Addresses = Annotated[
    list[Annotated[str, AfterValidator(_address)]], Field(max_length=50), BeforeValidator(as_list)
]
Line = Annotated[str, Field(max_length=900, pattern=r"^[^\x00]*$"), AfterValidator(one_line)]
Id = Annotated[str, Field(pattern=r"^[!-~]{1,300}$")]
Moment = Annotated[datetime, AfterValidator(_in_range)]


class OnAccount(BaseModel):
    model_config = ConfigDict(extra="forbid")

    account: Annotated[str, Field(description="Only if there are several.")] = ""


class Login(OnAccount):
    """Log the mailbox in. If that takes a browser, the person is shown a link; do not wait for them."""


class Logout(OnAccount):
    """Log the mailbox out."""


class AuthStatus(OnAccount):
    """Whether the mailbox is logged in."""


class Whoami(OnAccount):
    """The mailbox's address and limits."""


class List(OnAccount):
    """List mail, newest first. For the next page, repeat the call with its next_cursor."""

    folder: Folder | None = None
    limit: PageSize | None = None
    cursor: Annotated[str, Field(max_length=2000)] = ""
    after: Moment | None = None
    before: Moment | None = None
    unread_only: bool = False
    with_attachments: bool = False


class Search(List):
    """Search one folder by words, sender or recipient. It pages as mail_list does."""

    query: Line = ""
    search_in: SearchIn = "all"
    sender: Line = ""
    recipient: Line = ""


class Read(OnAccount):
    """Read a mail, which marks it as read."""

    id: Id
    start: Annotated[int, Field(ge=0, description="For a long one: its next_start.")] = 0


class Watch(OnAccount):
    """Wait for the next mail to arrive."""

    seconds: Annotated[float, Field(gt=0, le=600)] = 60


class Writing(OnAccount):
    body: Annotated[str, Field(max_length=LONGEST_BODY)] = ""
    body_format: Literal["plain", "markdown", "html"] = "plain"
    cc: Addresses = []
    bcc: Addresses = []
    attachments: Annotated[
        list[str], Field(max_length=50, description="Paths in the working folder."), BeforeValidator(as_list)
    ] = []


class Send(Writing):
    """Send a new mail. A person is shown it and must approve, so do not ask them first."""

    to: Annotated[Addresses, Field(min_length=1)]
    subject: Annotated[Line, Field(min_length=1)]
    body: Annotated[str, Field(min_length=1, max_length=LONGEST_BODY)]


class Reply(Writing):
    """Reply to a mail. A person is shown it and must approve."""

    id: Id
    body: Annotated[str, Field(min_length=1, max_length=LONGEST_BODY)]
    reply_all: bool = False


class Forward(Writing):
    """Forward a mail, below an optional note. A person is shown it and must approve."""

    id: Id
    to: Annotated[Addresses, Field(min_length=1)]
    include_attachments: bool = True


class Trash(OnAccount):
    """Move a mail to the trash, where its id may differ. A person must approve."""

    id: Id


class Delete(OnAccount):
    """Delete for good one mail that is in the trash, or all of them. A person must approve."""

    id: Id | None = None
    all: bool = False

    @model_validator(mode="after")
    def _one_or_all(self) -> Self:
        if bool(self.id) == self.all:
            raise ValueError("give either id or all")
        return self


class Download(OnAccount):
    """Save a mail's attachment under the working folder. One that is listed with a url cannot be saved."""

    id: Id
    attachment_id: Annotated[str, Field(max_length=300)] = ""
    directory: str = "attachments"
