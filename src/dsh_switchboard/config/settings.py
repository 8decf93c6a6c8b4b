"""The shape of config.toml."""

from __future__ import annotations

import zoneinfo
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)
from yarl import URL

from dsh_switchboard.config.hosts import HostSettings
from dsh_switchboard.config.manners import Manners, SocialSettings
from dsh_switchboard.config.section import Command, Folder, Ids, ModeName, Section, WebAddress, as_list
from dsh_switchboard.config.spending import BudgetSettings, Price
from dsh_switchboard.model.chat import Address
from dsh_switchboard.net.proxy import normalise_proxy

Language = Literal["en", "zh", "ru"]
Busy = Literal["steer", "queue", "interrupt"]
Trigger = Literal["addressed", "all"]
Admission = Literal["allowlist", "open", "disabled"]


def _proxy(value: Any) -> Any:
    if value is False or value == "":
        return ""
    return normalise_proxy(value.strip()) if isinstance(value, str) else value


def _secret_address(*schemes: str) -> Callable[[SecretStr], SecretStr]:
    def check(address: SecretStr) -> SecretStr:
        if address and address.get_secret_value().partition("://")[0] not in schemes:
            raise ValueError(f"write a full address, starting with {schemes[0]}://")
        try:
            URL(address.get_secret_value())
        except ValueError:  # its message may quote the password
            raise ValueError("write one host, and any / ? # or @ in a password as %2F %3F %23 %40") from None
        return address

    return check


def _host_and_port(address: str) -> str:
    with suppress(ValueError):
        url = URL(f"//{address}")
        if url.host not in (None, "0.0.0.0", "::") and url.explicit_port is not None:
            return address
    raise ValueError('write an address of this machine and a port, such as "10.0.0.5:3101"')


def _time_zone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError('write a zone\'s name, such as "Asia/Shanghai"') from None


Name = Annotated[str, Field(pattern=r"^[\w-]+$")]
ProxyAddress = Annotated[str, BeforeValidator(_proxy)]
ChatKey = Annotated[str, AfterValidator(lambda key: Address.parse(key).key)]


class ChannelSettings(Section):
    """What every channel takes. A channel's own model adds its connection."""

    credentials: ClassVar[tuple[str, ...]] = ()
    """The fields without which the channel is dormant."""
    only_modes: ClassVar[tuple[str, ...]] = ()
    """Set if it cannot have them all. The first is then the default, whoever a chat is with."""

    type: str
    owners: Ids = ()
    operators: Ids = ()
    private: Admission = "allowlist"
    groups: Admission = "allowlist"
    allow_users: Ids = ()
    allow_groups: Ids = ()
    deny_users: Ids = ()
    deny_groups: Ids = ()
    proxy: ProxyAddress | None = None
    pacing: bool = True
    routing: Literal["chat", "tasks"] = "chat"
    shield: Ids = ()
    """Commands for other programs, which the agent must not hear. One that ends in `*` takes any ending."""
    shield_alerts: bool = True

    @property
    def bot(self) -> object:
        """What tells this bot from another of its type."""
        return getattr(self, self.credentials[0]) if self.credentials else None

    @property
    def secrets(self) -> dict[str, str]:
        """Those that are set, by key."""
        return {
            key: value.get_secret_value() for key, value in self if isinstance(value, SecretStr) and value
        }

    @classmethod
    def questions(cls, answers: Mapping[str, str]) -> Iterator[str]:
        """The fields that set-up asks for. `answers` grows as it goes, so one can depend on another."""
        yield from cls.credentials


class ChatSettings(Manners):
    mode: ModeName | None = None
    trigger: Trigger | None = None
    busy: Busy | None = None
    language: Language | None = None
    workspace: Folder | None = None
    model: str | None = None
    effort: str | None = None
    preset: str | None = None
    silent: bool | None = None
    harness: str | None = None
    briefing: Annotated[str, Field(max_length=2_000)] = ""
    """What the agent should know of this chat."""
    tools: Ids = ()
    """Of the Harness's, those that a restricted mode offers here beside its own."""


class Provider(Section):
    api: Literal["openai", "anthropic"]
    url: WebAddress
    key: SecretStr = SecretStr("")
    models: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)]
    context_window: PositiveInt = 128_000
    max_tokens: PositiveInt = 8_192


class HarnessSettings(Section):
    url: WebAddress | None = None
    home: Folder | None = None
    token: SecretStr = SecretStr("")
    restart_command: Command = ()
    model: str = ""
    """Empty for the Harness's own default."""
    fallback_models: Ids = ()
    effort: str | None = None
    preset: str = "standard"
    commands: Ids = ("goal",)
    compact_above: PositiveInt = 100_000
    images: Literal["auto", "always", "never"] = "auto"
    vision_model: str | None = None
    web_ui: bool = False
    env: dict[str, str] = Field(default_factory=dict)
    renew_above_mib: PositiveInt = 600


class FileSettings(Section):
    folder: Folder | None = None
    keep_days: PositiveFloat = 30
    largest_in_mib: Annotated[float, Field(gt=0, le=200)] = 20
    largest_out_mib: Annotated[float, Field(gt=0, le=200)] = 20

    @property
    def largest_in(self) -> int:
        return int(self.largest_in_mib * 2**20)

    @property
    def largest_out(self) -> int:
        return int(self.largest_out_mib * 2**20)


class VoiceSettings(Section):
    model: Annotated[str, Field(min_length=1)] = "small"
    """A faster-whisper size, a Hugging Face name, or a folder."""
    language: str | None = None


class SearchSettings(Section):
    service: Literal["searxng", "brave", "bocha"] | None = None
    url: WebAddress | None = None
    key: SecretStr = SecretStr("")

    @property
    def address(self) -> str:
        hosts = {"brave": "https://api.search.brave.com", "bocha": "https://api.bochaai.com"}
        return self.url or hosts.get(self.service or "", "")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.service and (self.url or self.key):
            raise ValueError('set service to "searxng", "brave" or "bocha"')
        if self.service and not (self.url if self.service == "searxng" else self.key):
            raise ValueError(f"{self.service} needs {'a url' if self.service == 'searxng' else 'a key'}")
        return self


class ConsoleSettings(Section):
    host: str = "127.0.0.1"
    public_url: WebAddress | None = None
    port: Annotated[int, Field(ge=0, le=65535)] = 3100
    token: SecretStr = SecretStr("")


class Timeouts(Section):
    """Seconds."""

    turn: PositiveFloat = 900
    """Of silence: a turn that keeps working, or waits for a person, does not time out."""
    approval: PositiveFloat = 600
    question: PositiveFloat = 600


class Settings(Section):
    language: Language = "en"
    workspace: Annotated[Folder, Field(validate_default=True)] = Path("~/Switchboard")
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = None
    proxy: ProxyAddress | None = None
    owner_chat: ChatKey | None = None
    busy: Busy | None = None
    max_parallel: PositiveInt = 16
    alert_webhook: Annotated[SecretStr, AfterValidator(_secret_address("http", "https"))] = SecretStr("")
    database: Annotated[SecretStr, AfterValidator(_secret_address("postgresql", "postgres"))] = SecretStr("")
    standby: bool = False
    plugin_address: Annotated[str, AfterValidator(_host_and_port)] | None = None
    workspaces: dict[str, Folder] = Field(default_factory=dict)
    files: FileSettings = Field(default_factory=FileSettings)
    voice: VoiceSettings = Field(default_factory=VoiceSettings)
    social: SocialSettings = Field(default_factory=SocialSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    timeouts: Timeouts = Field(default_factory=Timeouts)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    prices: dict[str, Price] = Field(default_factory=dict)
    off_peak_days: Annotated[tuple[date, ...], BeforeValidator(as_list)] = ()
    harness: HarnessSettings = Field(default_factory=HarnessSettings)
    harnesses: dict[Name, HostSettings] = Field(default_factory=dict)
    providers: dict[Name, Provider] = Field(default_factory=dict)
    console: ConsoleSettings = Field(default_factory=ConsoleSettings)
    channels: dict[Name, ChannelSettings] = Field(default_factory=dict)
    chats: dict[ChatKey, ChatSettings] = Field(default_factory=dict)
