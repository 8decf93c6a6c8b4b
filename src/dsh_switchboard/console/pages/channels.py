"""Add, edit, test and remove channels."""

from __future__ import annotations

import asyncio
from copy import copy
from typing import Any

from dsh_switchboard.channels import channel_type, type_names
from dsh_switchboard.config import setup
from dsh_switchboard.config.edit import written_table
from dsh_switchboard.console.forms import Field, channel_fields
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.model.channel import ChannelType
from dsh_switchboard.model.problem import SetupError


async def read(visit: Visit) -> dict[str, Any]:
    config, editing = visit.services.config, None
    kinds = await asyncio.to_thread(_kinds)
    if visit.value("name") or visit.value("type"):
        name, type_name = _named(visit)
        editing = {
            "name": name or setup.free_channel_name(config, type_name),
            "is_new": name not in config.settings.channels,
            "type": type_name,
            "fields": _fields(visit, name, type_name),
        }
    return {
        "links": list(map(copy, visit.services.channels)),
        "settings": dict(config.settings.channels),
        "kinds": kinds,
        "editing": editing,
    }


def _kinds() -> dict[str, ChannelType[Any]]:
    """The first call imports them all."""
    return {name: channel_type(name) for name in type_names()}


async def test(visit: Visit) -> Done:
    identity = await visit.do().test_channel(*_submitted(visit))
    return Done(output=visit.text("channels-form.works_note", name=identity.name))


async def save(visit: Visit) -> Done:
    await visit.do().save_channel(*_submitted(visit))
    if names := setup.shadowed(visit.services.config.home):
        return Done(output=visit.text("ui.shadowed", names=", ".join(names)))
    return Done(visit.text("ui.saved"), go="channels")


async def remove(visit: Visit) -> Done:
    await visit.do().remove_channel(visit.value("name"))
    return Done(visit.text("ui.done"), go="channels")


def _named(visit: Visit) -> tuple[str, str]:
    """Only a new channel's form names its type."""
    name, type_name = visit.value("name"), visit.value("type")
    known = visit.services.config.settings.channels.get(name)
    if known and type_name:
        raise SetupError(visit.text("channels-form.taken_note"))
    if not known and type_name not in type_names():
        raise Refusal("connect.unknown")
    return name, known.type if known else type_name


def _fields(visit: Visit, name: str, type_name: str) -> list[Field]:
    written = written_table(visit.services.config.home, "channels", name)
    return list(channel_fields(channel_type(type_name).settings, written))


def _submitted(visit: Visit) -> tuple[str, str, setup.Typed]:
    """Only what was changed, so that the rest stays as it is written. An empty secret stays too."""
    (name, type_name), mask = _named(visit), visit.services.config.secrets.mask
    typed = {
        field.key: field.parse(value)
        for field in _fields(visit, name, type_name)
        if field.key in visit.form
        and (value := visit.value(field.key)) != ("" if field.kind == "secret" else mask(field.value))
    }
    return name, type_name, typed


PAGE = Page("channels", read, (test, save, remove))
