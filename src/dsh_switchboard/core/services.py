"""What every conversation works with."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_switchboard.config.load import DEEPSEEK_MODEL, Config
from dsh_switchboard.core.agendas import Agendas
from dsh_switchboard.core.asks import Asks
from dsh_switchboard.core.delivery import Delivery
from dsh_switchboard.core.directory import Chat, Directory
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.seams import Attention, Briefer, Meter, Scene, StepGate, Tool, TurnObserver
from dsh_switchboard.core.slots import Slots
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.core.workspaces import Workspaces
from dsh_switchboard.harness.catalog import Model
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.hosts import Hosts
from dsh_switchboard.media.shelf import Shelf
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.store.database import Database


@dataclass(frozen=True, slots=True)
class Controls:
    restart_harness: Callable[[str], Awaitable[None]]
    restart_gateway: Callable[[], Callable[[], None]] | None
    """Checks that a restart would work, and returns what begins it."""
    erase_transcripts: Callable[[str, Collection[str]], Awaitable[None]]
    apply_channel: Callable[[str, Config], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Services:
    config: Config
    database: Database
    hosts: Hosts
    links: dict[str, Link]
    directory: Directory
    delivery: Delivery
    asks: Asks
    slots: Slots
    tasks: Tasks
    tools: dict[str, Tool[Any]]
    observers: list[TurnObserver]
    gates: list[StepGate]
    briefers: list[Briefer]
    attention: dict[str, Attention]
    """By mode."""
    meter: Meter
    shelf: Shelf
    downloads: asyncio.Semaphore
    transcribe: Callable[[Path, Callable[[float], None]], Awaitable[str]]
    workspaces: Workspaces
    agendas: Agendas
    controls: Controls

    @property
    def channels(self) -> list[Link]:
        """Those in config.toml."""
        return [link for name, link in self.links.items() if name in self.config.settings.channels]

    def attention_in(self, address: Address) -> Attention | None:
        return self.attention.get(self.directory.chat(address).mode.name)

    def has_spoken(self, turn: Turn) -> bool:
        """Through a tool."""
        called = (self.tools.get(call.name) for call in turn.calls.values() if call.succeeded)
        return any(tool and tool.speaks for tool in called)

    async def objection(self, scene: Scene) -> Problem | None:
        for gate in self.gates:
            if problem := await gate.objection(scene):
                return problem
        return None

    def harness_for(self, chat: Chat) -> Harness:
        """For what does not depend on a session, such as the list of models."""
        return self.hosts.any_serving(*chat.placement)

    def model_of(self, chat: Chat) -> Model:
        catalog = self.harness_for(chat).catalog
        return catalog.resolve(chat.model or catalog.default or DEEPSEEK_MODEL)
