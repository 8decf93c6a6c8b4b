"""switchboard init with flags. The edits are made on a copy, and checked there, before any is written."""

from __future__ import annotations

import asyncio
import os
from dataclasses import dataclass
from typing import Any

import typer
from pydantic import SecretStr

from dsh_switchboard.channels import channel_type
from dsh_switchboard.cli.process import read_config
from dsh_switchboard.cli.wizard import check_channel, conclude, warn_of_shadows
from dsh_switchboard.config import setup
from dsh_switchboard.config.draft import Draft, drafting
from dsh_switchboard.config.edit import save_settings
from dsh_switchboard.config.load import DEEPSEEK_MODEL, Config
from dsh_switchboard.config.mistakes import Mistake
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.doctor.agent import try_model
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.channel import Identity
from dsh_switchboard.model.problem import ProblemError, SetupError
from dsh_switchboard.model.spend import Currency


@dataclass(frozen=True, slots=True)
class Wishes:
    general: dict[str, str | None]
    currency: Currency | None
    monthly_budget: float | None
    key_env: str | None
    endpoint: str | None
    api: str
    model: str | None
    channel: str | None
    name: str | None
    settings: list[str]
    secrets: list[str]


def init(wishes: Wishes, *, dry_run: bool, replace: bool, check: bool) -> None:
    config = read_config()
    with drafting(config.home) as draft:
        _edit_general(config, draft, wishes)
        _edit_model(draft, wishes)
        channel = _edit_channel(draft, wishes)
        drafted = read_config(draft.home)
        changes = draft.changes()
        taken = [change.name for change in changes if change.overwrites]
        if taken and not replace:
            raise SetupError(f"Nothing was written: {', '.join(taken)} would change. --replace allows that.")
        bot = asyncio.run(_check(config, drafted, wishes, channel)) if check and not dry_run else None
        for change in changes:
            typer.echo(drafted.secrets.mask(str(change)))
        if dry_run:
            typer.echo("Nothing was written, and no credential was tried.")
            return
        draft.commit()
    warn_of_shadows(config)
    typer.echo(f"Settings are in {config.home.config}." if changes else "Everything was set so already.")
    conclude(read_config(), (channel[0], bot) if channel and bot else None)


def _edit_general(config: Config, draft: Draft, wishes: Wishes) -> None:
    if "@" in (wishes.general["proxy"] or ""):
        raise SetupError("Other users can read a command's arguments. Write --proxy '${NAME}' instead.")
    save_settings(draft.home, (), {key: value for key, value in wishes.general.items() if value is not None})
    if wishes.currency and wishes.currency != config.settings.budget.currency:
        setup.save_currency(read_config(draft.home), wishes.currency)
    if wishes.monthly_budget is not None:
        save_settings(draft.home, ("budget",), {"overall_monthly": wishes.monthly_budget})


def _edit_model(draft: Draft, wishes: Wishes) -> None:
    key = _from_environment(wishes.key_env, "--key-env") if wishes.key_env else ""
    if wishes.endpoint:
        if not wishes.model:
            raise SetupError("--endpoint needs --model.")
        try:
            url = setup.endpoint_address(wishes.endpoint, wishes.api)
        except ValueError as error:
            raise SetupError(f"--endpoint: {error}.") from None
        setup.save_endpoint(draft.home, wishes.api, url, key, wishes.model)
    elif key:
        setup.save_deepseek(read_config(draft.home), key)
    if wishes.model:
        save_settings(draft.home, ("harness",), {"model": wishes.model})


def _edit_channel(draft: Draft, wishes: Wishes) -> tuple[str, ChannelSettings] | None:
    if not wishes.channel:
        if wishes.name or wishes.settings or wishes.secrets:
            raise SetupError("--name, --set and --secret need --channel.")
        return None
    name = wishes.name or wishes.channel
    try:
        model = channel_type(wishes.channel).settings
        typed = {"type": wishes.channel, **_typed(model, wishes)}
        settings = setup.changed_channel(read_config(draft.home), name, model, typed)
    except LookupError as error:
        raise SetupError(f"--channel: {error}.") from None
    except Mistake as mistake:
        raise SetupError(f"channels.{mistake}") from None
    for key in model.credentials:
        if not getattr(settings, key):
            flag = f"--secret {key}=VARIABLE" if _is_secret(model, key) else f"--set {key}=VALUE"
            raise SetupError(f"This channel needs {flag}.")
    setup.save_channel(draft.home, name, settings, typed)
    return name, settings


def _typed(model: type[ChannelSettings], wishes: Wishes) -> dict[str, Any]:
    typed: dict[str, Any] = {}
    for key, value in _pairs(wishes.settings, "--set KEY=VALUE"):
        if _is_secret(model, key) or (key == "proxy" and "@" in value):
            raise SetupError(f"Other users can read a command's arguments. Write --secret {key}=VARIABLE.")
        is_list = key in model.model_fields and isinstance(model.model_fields[key].default, tuple)
        typed[key] = [each.strip() for each in value.split(",") if each.strip()] if is_list else value
    for key, variable in _pairs(wishes.secrets, "--secret KEY=VARIABLE"):
        typed[key] = _from_environment(variable, f"--secret {key}")
    return typed


def _pairs(given: list[str], form: str) -> list[tuple[str, str]]:
    if not all("=" in each for each in given):
        raise SetupError(f"Write it as {form}.")
    return [each.partition("=")[::2] for each in given]


def _is_secret(model: type[ChannelSettings], key: str) -> bool:
    return key in model.model_fields and model.model_fields[key].annotation is SecretStr


def _from_environment(variable: str, flag: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):  # not named, since it may be the secret itself
        raise SetupError(f"{flag} takes the name of an environment variable, and that one is not set.")
    return value


async def _check(
    config: Config, drafted: Config, wishes: Wishes, channel: tuple[str, ChannelSettings] | None
) -> Identity | None:
    try:
        if (wishes.key_env or wishes.model) and not drafted.is_attached:
            await try_model(drafted, drafted.settings.harness.model or DEEPSEEK_MODEL)
        return await check_channel(config, channel[1], drafted.proxy_for(channel[1])) if channel else None
    except ProblemError as error:
        problem = error.problem
        said = drafted.secrets.mask(f"{Texts('en').cause(problem)} {problem.detail}".strip())
        raise SetupError(
            f"Nothing was written. {problem.code}: {said}\n--no-check skips this check."
        ) from None
