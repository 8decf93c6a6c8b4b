"""What set-up writes, whether it was asked for in the terminal or in the console."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Mapping
from typing import Any

import dotenv
from pydantic import SecretStr, TypeAdapter, ValidationError
from yarl import URL

from dsh_switchboard.config.edit import remove_secret, remove_table, save_secret, save_settings, written_table
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import DEEPSEEK_MODEL, Config
from dsh_switchboard.config.mistakes import Mistake, explain_invalid
from dsh_switchboard.config.section import WebAddress
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.config.spending import NO_LIMIT
from dsh_switchboard.config.variables import is_reference, names_in
from dsh_switchboard.model.spend import Currency, Money

Typed = Mapping[str, Any]
"""By setting, what was entered. None takes it back to its default."""

_ACCESS_COMMENT = """\
Nobody is admitted until they are paired (/pair), invited (/invite) or allowed (/allow).
You can also list ids here: owners, operators, allow_users, allow_groups, deny_users, deny_groups."""


def deepseek_model(config: Config) -> str:
    chosen = config.settings.harness.model
    return chosen if chosen and config.route(chosen)[0] is None else DEEPSEEK_MODEL


def save_deepseek(config: Config, key: str) -> None:
    save_secret(config.home, "DEEPSEEK_API_KEY", key)
    if os.environ.get("DEEPSEEK_BASE_URL"):  # or a later run without it would send this key elsewhere
        save_secret(config.home, "DEEPSEEK_BASE_URL", os.environ["DEEPSEEK_BASE_URL"])
    save_settings(config.home, ("harness",), {"model": deepseek_model(config)})


def endpoint_address(typed: str, api: str = "") -> str:
    try:
        url: str = TypeAdapter(WebAddress).validate_python(typed)
    except ValidationError:
        raise ValueError("write a full address, starting with https:// or http://") from None
    url = url.removesuffix("/chat/completions").removesuffix("/messages")
    return f"{url}/v1" if api == "openai" and URL(url).path == "/" else url


def save_endpoint(home: Home, api: str, url: str, key: str, model: str, window: int | None = None) -> None:
    provider: dict[str, Any] = {
        "api": api,
        "url": url,
        "models": [model],
        "key": key and _save_secret_of(home, ("providers", "custom"), "key", "MODEL_API_KEY", key),
    }
    before = written_table(home, "providers", "custom")
    if window or (before.get("url"), before.get("models")) != (url, [model]):  # another model's is no guide
        provider["context_window"] = window
    comment = "context_window is the model's, in tokens: 128000 unless it is set here."
    save_settings(home, ("providers", "custom"), provider, comment)
    save_settings(home, ("harness",), {"model": model})


def save_currency(config: Config, currency: Currency) -> None:
    """The limits in the file keep their worth."""
    budget = config.settings.budget
    limits = {
        key: round(Money.of(limit, budget.currency).amount(currency), 4)
        for key, limit in budget
        if isinstance(limit, float) and limit != NO_LIMIT and currency != budget.currency
    }
    save_settings(config.home, ("budget",), {"currency": currency, **limits})


def free_channel_name(config: Config, type_name: str) -> str:
    channels = config.settings.channels
    numbered = (f"{type_name}{number}" for number in range(2, len(channels) + 3))
    return next(name for name in (type_name, *numbered) if name not in channels)


def changed_channel(config: Config, name: str, model: type[ChannelSettings], typed: Typed) -> ChannelSettings:
    """Raises Mistake."""
    for key, entered in typed.items():
        if isinstance(entered, str) and ("•" in entered or is_reference(entered)):
            raise Mistake((name, key), "enter the whole value itself; references go in config.toml")
    known = config.settings.channels.get(name)
    merged = ({key: getattr(known, key) for key in known.model_fields_set} if known else {}) | dict(typed)
    try:
        return model.model_validate({key: value for key, value in merged.items() if value is not None})
    except ValidationError as error:
        raise explain_invalid(error, model, (name,)) from None


def name_of_bot(config: Config, settings: ChannelSettings) -> str | None:
    """Of the channel that serves the same bot."""
    channels = config.settings.channels.items()
    return next((name for name, c in channels if (c.type, c.bot) == (settings.type, settings.bot)), None)


def is_same_bot(config: Config, settings: ChannelSettings) -> bool:
    return name_of_bot(config, settings) is not None


def save_channel(home: Home, name: str, settings: ChannelSettings, typed: Typed) -> None:
    """Secrets go to .env."""
    values = settings.model_dump(mode="json", include=set(typed))
    for key, entered in typed.items():
        is_secret = isinstance(getattr(settings, key), SecretStr) or (key == "proxy" and "@" in str(entered))
        if entered is None:
            values[key] = None
        elif is_secret:
            values[key] = _save_secret_of(home, ("channels", name), key, _variable(name, key), entered)
    save_settings(home, ("channels", name), values, _ACCESS_COMMENT)


def save_channel_variables(home: Home, name: str, key: str, variables: Mapping[str, str]) -> None:
    """For a program's environment. They all go to .env, since any of them may be a secret."""
    table = ("channels", name, key)
    for variable, value in variables.items():
        reference = value and _save_secret_of(home, table, variable, _variable(name, variable), value)
        save_settings(home, table, {variable: reference})


def _save_secret_of(home: Home, table: tuple[str, ...], key: str, variable: str, value: str) -> str:
    """Under a numbered name, if `variable` is the user's own or something else refers to it."""
    saved, used = saved_variables(home), used_variables(home)
    own = written_table(home, *table).get(key)

    def is_free(name: str) -> bool:
        if own == f"${{{name}}}":
            return used.count(name) == 1 or saved.get(name) == value
        return name not in used and (saved.get(name) or value) == value

    numbered = (f"{variable}_{number}" for number in itertools.count(2))
    return save_secret(home, next(filter(is_free, itertools.chain([variable], numbered))), value)


def remove_channel(home: Home, name: str) -> None:
    """With the secrets that set-up saved for it, unless something else refers to them."""
    ours = [
        variable
        for key, value in written_table(home, "channels", name).items()
        for variable in names_in(str(value))
        if re.fullmatch(rf"{_variable(name, key)}(_\d+)?", variable)
    ]
    remove_table(home, "channels", name)
    for variable in saved_variables(home).keys() & set(ours) - set(used_variables(home)):
        remove_secret(home, variable)


def saved_variables(home: Home) -> Mapping[str, str | None]:
    return dotenv.dotenv_values(home.dotenv, interpolate=False, encoding="utf-8-sig")


def used_variables(home: Home) -> list[str]:
    """Once for each time that config.toml refers to one."""
    return names_in(str(written_table(home)))


def _variable(channel: str, key: str) -> str:
    """Two channels never share one, however alike their names."""
    is_plain = re.fullmatch(r"[a-z][a-z0-9]*", channel)
    return f"{channel if is_plain else 'channel_' + channel.encode().hex()}_{key}".upper()


def shadowed(home: Home) -> list[str]:
    """The names in .env that the environment overrides."""
    return [name for name, value in saved_variables(home).items() if os.environ.get(name, value) != value]
