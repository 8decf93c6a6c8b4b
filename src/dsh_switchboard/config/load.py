"""Read config.toml and .env into one checked Config."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, TypeVar

import tzlocal
from pydantic import BaseModel, SecretStr, TypeAdapter, ValidationError
from yarl import URL

from dsh_switchboard.config.consistency import check_hosts, check_references
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.hosts import DEFAULT_HOST, HostSettings
from dsh_switchboard.config.mistakes import KeyPath, Mistake, explain_invalid, explain_syntax
from dsh_switchboard.config.section import WebAddress
from dsh_switchboard.config.settings import ChannelSettings, HarnessSettings, Settings
from dsh_switchboard.config.variables import Unset, Variables, read_text
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.secrets import Secrets

LOCAL_CHANNELS = TERMINAL, CONSOLE = "terminal", "console"
"""The channels behind `switchboard chat` and the console's Chat page."""
DEEPSEEK_MODEL = "deepseek-flash"
DEEPSEEK_URL = "https://api.deepseek.com/anthropic"
_AT_START = (
    "timezone",
    "proxy",
    "database",
    "standby",
    "plugin_address",
    "files",
    "voice",
    "harnesses",
    "providers",
    "console",
)
_LIVE_IN_HARNESS = ("model", "fallback_models", "effort", "commands", "compact_above", "renew_above_mib")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH", re.IGNORECASE)

Model = TypeVar("Model", bound=BaseModel)
SettingsModelOf = Callable[[str], type[ChannelSettings]]
"""Finds the model for a channel's `type`; its LookupError says which types there are."""


@dataclass(frozen=True, slots=True)
class DeepSeek:
    key: str
    url: str
    search_url: str


@dataclass(slots=True)
class Config:
    home: Home
    settings: Settings
    deepseek: DeepSeek
    proxy: Proxy
    timezone: str
    secrets: Secrets
    missing: dict[str, str]
    """By channel: the credential that it lacks."""

    def adopt(self, fresh: Config) -> list[str]:
        """Take what can change while a gateway runs, channels apart. Returns what must wait for a restart."""
        old, new = self.settings, fresh.settings
        kept = {key: getattr(old, key) for key in _AT_START if getattr(old, key) != getattr(new, key)}
        inner = {
            key: value
            for key, value in old.harness
            if key not in _LIVE_IN_HARNESS and value != getattr(new.harness, key)
        }
        self.secrets.add(*_secrets_in(new, fresh.proxy))
        self.settings = new.model_copy(
            update={**kept, "harness": new.harness.model_copy(update=inner), "channels": old.channels}
        )
        return [
            *kept,
            *(f"harness.{key}" for key in inner),
            *["DEEPSEEK_API_KEY"] * (fresh.deepseek != self.deepseek),
        ]

    def adopt_channel(self, name: str, fresh: Config) -> None:
        self.secrets.add(*_secrets_in(fresh.settings, fresh.proxy))
        self.missing.pop(name, None)
        if name in fresh.missing:
            self.missing[name] = fresh.missing[name]
        if name in fresh.settings.channels:
            self.settings.channels[name] = fresh.settings.channels[name]
        else:
            self.settings.channels.pop(name, None)

    def proxy_for(self, channel: ChannelSettings) -> Proxy:
        return self.proxy if channel.proxy is None else Proxy(channel.proxy)

    def route(self, model: str) -> tuple[str | None, str]:
        """The provider of a model (None for DeepSeek), and the model's name there."""
        for name, provider in self.settings.providers.items():
            if model in provider.models:
                return name, model
        prefix, _, rest = model.partition("/")
        return (prefix, rest) if rest and prefix in self.settings.providers else (None, model)

    @property
    def hosts(self) -> Mapping[str, HostSettings]:
        own = {
            key: getattr(self.settings.harness, key) for key in ("url", "home", "token", "restart_command")
        }
        return self.settings.harnesses or {DEFAULT_HOST: HostSettings.model_construct(**own)}

    @property
    def is_attached(self) -> bool:
        """There is no embedded Harness."""
        return all(host.url for host in self.hosts.values())

    @property
    def harness_home(self) -> Path:
        """Of the first that is on this machine."""
        local = (host for host in self.hosts.values() if not host.is_remote)
        return next((host.home_or(self.home.harness) for host in local), self.home.harness)

    @property
    def private_folders(self) -> tuple[Path, ...]:
        """No file under these ever leaves the machine."""
        homes = [self.home.path, *(host.home_or(self.home.harness) for host in self.hosts.values())]
        return (*homes, *(home.resolve() for home in homes))

    def may_leave(self, resolved: PurePath, folder: Path) -> bool:
        """The one rule for files: under the folder that we bound, and in none of the homes."""
        is_under = resolved.is_relative_to
        return is_under(folder.resolve()) and not any(map(is_under, self.private_folders))

    @property
    def database_url(self) -> str:
        """Empty for SQLite."""
        return self.settings.database.get_secret_value()

    @property
    def files_folder(self) -> Path:
        return self.settings.files.folder or self.home.path / "files"

    @property
    def has_model(self) -> bool:
        return self.is_attached or bool(self.route(self.settings.harness.model)[0] or self.deepseek.key)


def load_config(home: Home, settings_model_of: SettingsModelOf) -> Config:
    source = read_text(home.config)
    variables = Variables(home)
    unset: dict[KeyPath, str] = {}
    try:
        written = tomllib.loads(source)
        # First this table alone, since it says where `dsh:NAME` is looked up.
        harness = _validate(
            HarnessSettings, _expand(written.get("harness", {}), (), variables, {}), ("harness",)
        )
        variables.harness_home = _harness_home(home, harness)
        document = _expand(written, (), variables, unset)
        settings = _validate_settings(document, settings_model_of)
        check_references(settings, unset, LOCAL_CHANNELS)
        check_hosts(settings)
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{home.config}: {explain_syntax(error, source)}") from None
    except Mistake as mistake:
        raise SetupError(f"{home.config}: {mistake}") from None
    deepseek, proxy = _deepseek(variables), _proxy(settings)
    return Config(
        home=home,
        settings=settings,
        deepseek=deepseek,
        proxy=proxy,
        timezone=settings.timezone or _local_time_zone(),
        secrets=Secrets([deepseek.key, *_secrets_in(settings, proxy)]),
        missing=dict(_missing_credentials(settings, unset)),
    )


def _harness_home(home: Home, harness: HarnessSettings) -> Path:
    return (harness.home or Path("~/.dsh").expanduser()) if harness.url else home.harness


def _expand(value: Any, path: KeyPath, variables: Variables, unset: dict[KeyPath, str]) -> Any:
    """A key whose variable is not set is left out, and noted in `unset`."""
    if isinstance(value, str):
        return variables.expand(value)
    if isinstance(value, list):
        return [_expand(item, path, variables, unset) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        try:
            table[key] = _expand(item, (*path, key), variables, unset)
        except Unset as reference:
            unset[*path, key] = str(reference)
    return table


def _validate(model: type[Model], data: Any, path: KeyPath = ()) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise explain_invalid(error, model, path) from None


def _validate_settings(document: dict[str, Any], settings_model_of: SettingsModelOf) -> Settings:
    channels = document.get("channels", {})
    if not isinstance(channels, dict):
        raise Mistake(("channels",), "give each channel a table of its own, such as [channels.tg]")
    for name, table in channels.items():
        path = ("channels", name)
        if not isinstance(table, dict):
            raise Mistake(path, "give each channel a table of its own, such as [channels.tg]")
        if name in LOCAL_CHANNELS:
            raise Mistake(path, "this name is taken by a built-in channel; choose another")
        try:
            model = settings_model_of(str(table.get("type", "")))
        except LookupError as error:
            raise Mistake((*path, "type"), str(error)) from None
        channels[name] = _validate(model, table, path)
    return _validate(Settings, document)


def _missing_credentials(settings: Settings, unset: Mapping[KeyPath, str]) -> Iterator[tuple[str, str]]:
    for name, channel in settings.channels.items():
        yield from (
            (name, f"channels.{name}.{field}") for field in channel.credentials if not getattr(channel, field)
        )
    yield from ((path[1], reference) for path, reference in unset.items() if path[0] == "channels")


def _deepseek(variables: Variables) -> DeepSeek:
    try:
        url = TypeAdapter(WebAddress).validate_python(variables.get("DEEPSEEK_BASE_URL") or DEEPSEEK_URL)
    except ValidationError:
        raise SetupError("DEEPSEEK_BASE_URL must be a full address, starting with https://.") from None
    # Left alone, search would take a relay's key to DeepSeek's own host.
    search_url = variables.get("DEEPSEEK_SEARCH_BASE_URL") or url.removesuffix("/v1") + "/v1"
    return DeepSeek(variables.get("DEEPSEEK_API_KEY"), url, search_url)


def _proxy(settings: Settings) -> Proxy:
    if settings.proxy is not None:
        return Proxy(settings.proxy)
    try:
        return Proxy.of_system()
    except ValueError as error:
        raise SetupError(
            f"The system's proxy cannot be used: {error}, or set proxy in config.toml."
        ) from None


def _local_time_zone() -> str:
    try:
        return _validate(Settings, {"timezone": tzlocal.get_localzone_name()}).timezone or "UTC"
    except (LookupError, ValueError, Mistake):
        return "UTC"


def _secrets_in(settings: Settings, proxy: Proxy) -> Iterator[str]:
    for section in (
        settings.console,
        settings.harness,
        settings,
        settings.search,
        *settings.harnesses.values(),
        *settings.providers.values(),
        *settings.channels.values(),
    ):
        yield from (value.get_secret_value() for _, value in section if isinstance(value, SecretStr))
    for address in (
        proxy.url,
        settings.database.get_secret_value(),
        *(channel.proxy for channel in settings.channels.values()),
    ):
        yield from filter(None, (URL(address or "").password, URL(address or "").raw_password))
    yield from (value for name, value in settings.harness.env.items() if _SECRET_NAME.search(name))
