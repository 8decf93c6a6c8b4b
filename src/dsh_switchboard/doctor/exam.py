"""What the checks are given: the config, and what only a running gateway or Harness can tell."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter

from dsh_switchboard.config.load import DEEPSEEK_MODEL, Config
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.plugins import Exposure
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.channel import ChannelState
from dsh_switchboard.model.problem import Problem

HARNESS_START = 30.0


@dataclass(frozen=True, slots=True)
class HarnessVitals:
    version: str = ""
    model: str = ""
    problem: Problem | None = None
    warning: Problem | None = None
    lists_model: bool = True
    exposure: Exposure | None = None
    """Of an attached Harness, whose settings are its user's."""


@dataclass(frozen=True, slots=True)
class Vitals:
    harnesses: Mapping[str, HarnessVitals]
    channels: Mapping[str, tuple[ChannelState, Problem | None]] | None = None
    """None if no gateway can have the bots."""
    chat_tools: frozenset[str] = frozenset()
    """All that a `chat` session may be offered."""


VITALS = TypeAdapter(Vitals)


@dataclass(frozen=True, slots=True)
class Exam:
    config: Config
    vitals: Vitals
    say: Texts


async def harness_vitals(harness: Harness, chosen_model: str | None = None) -> HarnessVitals:
    """Waits for a Harness that is starting."""
    with suppress(TimeoutError):
        await asyncio.wait_for(harness.tried.wait(), HARNESS_START)
    exposure = None
    with suppress(HarnessAway):
        await harness.refresh_catalog()
        exposure = await harness.plugins.exposure() if harness.settings.url else None
    model = harness.catalog.resolve(chosen_model or harness.catalog.default or DEEPSEEK_MODEL).name
    is_listed = bool(harness.problem or harness.catalog.find(model))
    return HarnessVitals(harness.version, model, harness.problem, harness.warning, is_listed, exposure)
