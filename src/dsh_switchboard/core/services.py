"""What every conversation works with."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_switchboard.config.load import Config
from dsh_switchboard.core.asks import Asks
from dsh_switchboard.core.delivery import Delivery
from dsh_switchboard.core.directory import Directory
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.seams import Tool, TurnObserver
from dsh_switchboard.core.slots import Slots
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.media.shelf import Shelf
from dsh_switchboard.store.database import Database


@dataclass(frozen=True, slots=True)
class Services:
    config: Config
    database: Database
    harness: Harness
    links: Mapping[str, Link]
    directory: Directory
    delivery: Delivery
    asks: Asks
    slots: Slots
    tasks: Tasks
    tools: dict[str, Tool[Any]]
    observers: Sequence[TurnObserver]
    shelf: Shelf
    downloads: asyncio.Semaphore
    transcribe: Callable[[Path, Callable[[float], None]], Awaitable[str]]
