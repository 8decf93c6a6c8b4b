"""Follow config.toml and .env while the gateway runs."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.load import Config, load_config
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.problem import Problem, ProblemError, SetupError

log = logging.getLogger(__name__)

LOOK_EVERY = 1.0
_OF_ACCESS = {
    "owners",
    "operators",
    "private",
    "groups",
    "allow_users",
    "allow_groups",
    "deny_users",
    "deny_groups",
    "shield",
    "shield_alerts",
}


def read_afresh(config: Config) -> Config:
    try:
        if config.settings.channels and not read_text(config.home.config).strip():
            raise SetupError(f"{config.home.config} is empty or gone.")
        return load_config(config.home, settings_model)
    except (SetupError, OSError) as error:
        raise ProblemError("BAD_CONFIG", str(error)) from None


def catch_up(config: Config) -> None:
    """Before anyone is heard, since a standby may have waited for months. `follow_config` tells the owner."""
    if config.stamp != config.home.stamp():
        with suppress(ProblemError):
            config.adopt(fresh := read_afresh(config))
            for name in _channels_in(config, fresh):
                config.adopt_channel(name, fresh)


async def follow_config(services: Services, on_applied: Callable[[], None]) -> None:
    """An edit counts once it has stood still for one look, so that half a save is never read."""
    applied = seen = services.config.stamp
    while True:
        await asyncio.sleep(LOOK_EVERY)
        was, seen = seen, services.config.home.stamp()
        if seen == was != applied:
            applied = seen
            try:
                await _apply(services, await asyncio.to_thread(read_afresh, services.config))
                on_applied()
            except ProblemError as error:
                services.delivery.alerts.announce(error.problem)  # each broken edit is news


async def _apply(services: Services, fresh: Config) -> None:
    config, directory = services.config, services.directory
    waiting = config.adopt(fresh)
    directory.settings_changed()
    for name in _channels_in(config, fresh):
        old, new = config.settings.channels.get(name), fresh.settings.channels.get(name)
        if (
            old
            and new
            and _connection(old) == _connection(new)
            and config.missing.get(name) == fresh.missing.get(name)
        ):
            config.adopt_channel(name, fresh)  # reconnecting could cost a message
            directory.set_rules(name, new)
        else:
            await services.controls.apply_channel(name, fresh)
    log.info("%s was read again.", config.home.config.name)
    if waiting:
        services.delivery.alert(Problem("NEEDS_RESTART"), ", ".join(waiting))


def _connection(channel: ChannelSettings) -> dict[str, object]:
    return {key: value for key, value in channel if key not in _OF_ACCESS}


def _channels_in(old: Config, new: Config) -> list[str]:
    return list(old.settings.channels | new.settings.channels)
