"""The Channel seam: what the core needs from a platform, and what a channel is handed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, Literal, Protocol, TypeVar

from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.model.inbound import Attachment, Event, Message
from dsh_switchboard.model.outbound import File, Part
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.markup import Dialect
from dsh_switchboard.text.split import Limit


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Capabilities:
    limit: Limit
    markup: Literal["spans", "plain", "markdown", "source"] = "plain"
    """What parts carry: styled spans, bare text, Markdown made safe in `dialect`, or Markdown as written."""
    dialect: Dialect = field(default_factory=Dialect)
    bundle: range | None = None
    """How many parts of one text may go as one message: see `Part.pages`."""
    largest_file: int = 0
    """Bytes; 0 if it cannot send files."""
    edits: Literal["none", "live", "any"] = "none"
    """`live` means only messages that were sent as live, until their last edit."""
    preview_after: float = 1.0
    """Seconds that a turn runs before it shows progress."""
    preview_every: float = 1.5
    keep_alive: float | None = None
    """A live message is edited at least this often, even if nothing has changed."""
    edits_are_free: bool = False
    """They do not count against the rates."""
    private_rates: tuple[Rate, ...] = ()
    group_rates: tuple[Rate, ...] = ()
    overall_rates: tuple[Rate, ...] = ()
    mentions: bool = False
    """It can show `Manner.mentions` as a mention. Otherwise the name is written out."""
    reactions: tuple[str, ...] = ()
    """The emoji that `react` takes."""
    pokes: bool = False
    attended: bool = True
    """False if no person reads it as it happens: its approvals and questions go to `owner_chat`."""
    only_answers: bool = False
    """It cannot write to anyone unasked."""


class ChannelState(StrEnum):
    OFF = "off"
    """The gateway runs for one terminal or script only."""
    STARTING = "starting"
    ONLINE = "online"
    RECONNECTING = "reconnecting"
    DORMANT = "dormant"


@dataclass(frozen=True, slots=True)
class Identity:
    """The bot as its users see it."""

    name: str
    pairing_link: str = ""
    """A link that sends the bot a pairing code, with `{code}` where the code goes."""
    pairs: bool = True
    """False if no person can send it a code."""
    nickname: str = ""
    """What people in a group would call it."""


class ChannelError(ProblemError):
    """The subclass says what the caller should do."""


class Unreachable(ChannelError):
    """Nothing happened: try again."""


class OutcomeUnknown(ChannelError):
    """It may have happened: try again, and say that it may be a repeat."""


class RateLimited(ChannelError):
    """Nothing happened: try again after `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__("CHANNEL_RATE_LIMIT")
        self.seconds = seconds


class Relocated(ChannelError):
    """The chat has a new id: move its state, then try there."""

    def __init__(self, chat_id: str) -> None:
        super().__init__("SEND_REFUSED", f"the chat is now {chat_id}")
        self.chat_id = chat_id


class Refused(ChannelError):
    """This request will never work: give it up."""


class TooLarge(Refused):
    def __init__(self, detail: str = "") -> None:
        super().__init__("FILE_TOO_LARGE", detail)


class Misconfigured(ChannelError):
    """Nothing will work until a person changes something."""


class ChannelHost(Protocol):
    """The core, as a running channel sees it."""

    @property
    def menus(self) -> Mapping[str, Sequence[tuple[str, str]]]:
        """Command names with their help, by language; the first language is the default."""

    def online(self, identity: Identity) -> None: ...

    def admits(self, address: Address, person: Person | None = None) -> bool:
        """Ask before any look-up or greeting: strangers must cause neither. With no person, of the chat."""

    async def receive(self, events: Sequence[Event]) -> None:
        """Returns once the events are on disk. Only then may the platform be told that we have them.

        It calls `acknowledge` and, for a command, `complete`, so the link must keep reading meanwhile.
        """

    async def recall(self) -> dict[str, Any]:
        """What the channel last gave to `remember`, such as its cursors."""

    async def remember(self, state: Mapping[str, Any]) -> None: ...


class Fetch(Protocol):
    """Downloads within the size limit, through the proxy, from a public host or the channel's own."""

    async def __call__(self, url: str, headers: Mapping[str, str] | None = None) -> File: ...


class Channel(ABC):
    """Translates one platform's wire, and nothing more. Every method fails with a ChannelError."""

    capabilities: Capabilities
    own_host: str = ""
    """The host that it is configured to talk to."""

    @abstractmethod
    async def listen(self, host: ChannelHost) -> None:
        """Connect and hand over events until the link fails. The core calls it again."""

    @abstractmethod
    async def send(self, address: Address, part: Part) -> str:
        """Returns the platform's handle for the new message."""

    @abstractmethod
    async def close(self) -> None: ...

    async def edit(self, address: Address, ref: str, part: Part) -> str | None:
        """Returns a new handle if it had to go on in a new message. A refused answer is sent anew."""
        raise Refused("SEND_REFUSED", "messages cannot be edited here")

    async def send_file(self, address: Address, part: Part, content: bytes) -> str:
        raise Refused("SEND_REFUSED", "files cannot be sent here")

    async def find_sent(self, address: Address, part: Part, since: float) -> str | None:
        """For a send of unknown outcome: its handle if it arrived, None if sending cannot double it."""
        raise OutcomeUnknown("CHANNEL_NETWORK", "the platform cannot tell")

    async def complete(self, message: Message) -> Message:
        """Look up what `message.unresolved` notes. Called once an admitted message is stored."""
        return message

    async def download(self, attachment: Attachment, fetch: Fetch) -> File | str:
        """The file; or, for a voice message, the platform's transcript if it makes one."""
        return await fetch(attachment.handle)

    async def pin(self, address: Address, ref: str) -> None:
        raise Refused("SEND_REFUSED", "messages cannot be pinned here")

    async def react(self, address: Address, ref: str, emoji: str) -> None:
        raise Refused("SEND_REFUSED", "there are no reactions here")

    async def poke(self, address: Address, person_id: str) -> None:
        raise Refused("SEND_REFUSED", "there are no pokes here")

    async def members(self, group: Address) -> Sequence[Person]:
        """Empty if the platform does not tell."""
        return ()

    async def saved_stickers(self) -> Sequence[str]:
        """The web addresses of those that the bot's account has saved."""
        return ()

    async def show_typing(self, address: Address) -> None:  # noqa: B027
        pass

    async def acknowledge(self, press: Message, toast: str, *, spent: bool) -> None:  # noqa: B027
        """Called once for each press. `spent` says that the buttons beside it are of no more use."""


Settings = TypeVar("Settings", bound=ChannelSettings)


async def _nothing_more(*_given: object) -> Sequence[Finding]:
    return ()


@dataclass(frozen=True, slots=True)
class ChannelType(Generic[Settings]):
    """What an entry point in the group `dsh_switchboard.channels` names."""

    title: str
    settings: type[Settings]
    setup_steps: str
    """What to do on the platform's side, shown before the credentials are asked for."""
    create: Callable[[str, Settings, Proxy], Channel]
    check: Callable[[Settings, Proxy, bool], Awaitable[Identity]]
    """Tries the credentials. The flag says that a running gateway uses this bot and must be left alone."""
    diagnose: Callable[[Settings, Proxy, Sequence[Address], Texts], Awaitable[Sequence[Finding]]] = (
        _nothing_more
    )
    """The doctor's further checks, given the chats that config.toml names. A gateway may be running."""
