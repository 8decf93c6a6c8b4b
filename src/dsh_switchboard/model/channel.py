"""The Channel seam: what the core needs from a platform, and what a channel is handed."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, Literal, Protocol, TypeVar

from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Event, Message
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.split import Limit


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Capabilities:
    limit: Limit
    markup: Literal["spans", "markdown"] = "spans"
    """Whether parts carry text with styled spans, or the Markdown as written."""
    edits: bool = False
    preview_after: float = 1.0
    """Seconds that a turn runs before it shows progress."""
    preview_every: float = 1.5
    private_rates: tuple[Rate, ...] = ()
    group_rates: tuple[Rate, ...] = ()
    overall_rates: tuple[Rate, ...] = ()


class ChannelState(StrEnum):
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


class Misconfigured(ChannelError):
    """Nothing will work until a person changes something."""


class ChannelHost(Protocol):
    """The core, as a running channel sees it."""

    @property
    def menus(self) -> Mapping[str, Sequence[tuple[str, str]]]:
        """Command names with their help, by language; the first language is the default."""

    def online(self, identity: Identity) -> None: ...

    async def receive(self, events: Sequence[Event]) -> None:
        """Returns once the events are on disk. Only then may the platform be told that we have them."""


class Channel(Protocol):
    """Translates one platform's wire, and nothing more. Every method fails with a ChannelError."""

    @property
    def capabilities(self) -> Capabilities: ...

    async def listen(self, host: ChannelHost) -> None:
        """Connect and hand over events until the link fails. The core calls it again."""

    async def send(self, address: Address, part: Part) -> str:
        """Returns the platform's handle for the new message."""

    async def edit(self, address: Address, ref: str, part: Part) -> None: ...

    async def show_typing(self, address: Address) -> None: ...

    async def acknowledge(self, press: Message, toast: str, *, spent: bool) -> None:
        """End a button press. `spent` says that the buttons beside it are of no more use."""

    async def close(self) -> None: ...


Settings = TypeVar("Settings", bound=ChannelSettings)


@dataclass(frozen=True, slots=True)
class ChannelType(Generic[Settings]):
    """What an entry point in the group `dsh_switchboard.channels` names."""

    title: str
    settings: type[Settings]
    setup_steps: str
    """What to do on the platform's side, shown before the credentials are asked for."""
    create: Callable[[str, Settings, Proxy], Channel]
    check: Callable[[Settings, Proxy], Awaitable[Identity]]
    """Tries the credentials without disturbing a running gateway."""
