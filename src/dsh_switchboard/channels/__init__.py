"""The platforms. Each is found through an entry point and imported only when it is configured."""

from __future__ import annotations

from importlib.metadata import entry_points
from typing import Any

from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.model.channel import ChannelType

_GROUP = "dsh_switchboard.channels"


def type_names() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def channel_type(name: str) -> ChannelType[Any]:
    for entry_point in entry_points(group=_GROUP, name=name):
        found: ChannelType[Any] = entry_point.load()
        return found
    raise LookupError("it should be " + " or ".join(f'"{known}"' for known in type_names()))


def settings_model(name: str) -> type[ChannelSettings]:
    return channel_type(name).settings
