"""Operations with which an owner looks after the gateway itself."""

from __future__ import annotations

import asyncio
import shutil
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from dsh_switchboard.core.actor import Actor, needing_harness
from dsh_switchboard.core.files import largest_file
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.harness.plugins import Bundle, Change, Exposure
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import LONGEST_MESSAGE
from dsh_switchboard.model.outbound import File, Outgoing
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.model.records import Parcel
from dsh_switchboard.store import outbox

_HARNESS_START = 30.0
_STUCK_AFTER = 30.0
_MOST_LISTED = 100


@dataclass(frozen=True, slots=True)
class Checkup:
    harness_version: str
    model: str
    problems: list[Problem]
    links: list[Link]
    free_bytes: int
    unsent: int
    given_up: int
    exposure: Exposure | None
    """Of an attached Harness, whose settings are its user's."""


class Upkeep(Actor):
    async def checkup(self) -> Checkup:
        self.require(Role.OWNER, in_private=True)
        services, harness, exposure = self.services, self.services.harness, None
        with suppress(TimeoutError):
            await asyncio.wait_for(harness.tried.wait(), _HARNESS_START)
        model, problems = services.model_of(self.chat), list(filter(None, [harness.problem, harness.warning]))
        if not services.config.has_model:
            problems.append(Problem("MISSING_CREDENTIAL"))
        with suppress(HarnessAway):
            await harness.refresh_catalog()
            if services.config.has_model and not harness.catalog.find(model.name):
                problems.append(Problem("UNKNOWN_MODEL", f"the Harness does not list {model.name}"))
            exposure = await harness.plugins.exposure() if services.config.is_attached else None
        free = (await asyncio.to_thread(shutil.disk_usage, services.config.home.path)).free
        unsent, given_up = await services.database.run(outbox.count)
        return Checkup(
            harness.version,
            model.name,
            problems,
            services.channels,
            free,
            unsent,
            given_up,
            exposure,
        )

    async def log_lines(self, count: int, wanted: Callable[[str], bool]) -> list[str]:
        self.require(Role.OWNER, in_private=True)

        def read() -> list[str]:
            with (
                suppress(FileNotFoundError),
                self.services.config.home.log.open(encoding="utf-8", errors="replace") as log,
            ):
                return list(deque(filter(wanted, map(str.rstrip, log)), maxlen=count))
            return []

        return await asyncio.to_thread(read)

    def prepare_restart(self) -> Callable[[], None]:
        """Returns what does it, so that the reply can be stored first."""
        self.require(Role.OWNER)
        if self.services.controls.restart_gateway is None:
            raise Refusal("upkeep.no_restart")
        begin = self.services.controls.restart_gateway()

        def restart() -> None:
            self.audit("restart", "Switchboard")
            begin()

        return restart

    async def restart_harness(self) -> None:
        self.require(Role.OWNER)
        await self.audit("restart", "Harness")
        await self.services.controls.restart_harness()

    async def plugins(self) -> list[Bundle]:
        self.require(Role.OWNER)
        with needing_harness():
            return await self.services.harness.plugins.bundles()

    async def change_plugin(self, change: Change, name: str) -> None:
        self.require(Role.OWNER)
        with needing_harness():
            await self.services.harness.plugins.change(change, name)
        await self.audit("plugin", name, change)

    async def troubled_deliveries(self) -> list[tuple[Parcel, str | None]]:
        self.require(Role.OWNER, in_private=True)
        return await self.services.database.run(outbox.troubled, time.time() - _STUCK_AFTER, _MOST_LISTED)

    async def retry_delivery(self, parcel_id: int) -> None:
        self.require(Role.OWNER, in_private=True)
        if not await self.services.delivery.retry(parcel_id):
            raise Refusal("upkeep.not_failed")

    async def post(self, key: str, text: str, file: File | None = None) -> None:
        """To any admitted chat, by its key or as `owner`."""
        self.require(Role.OWNER, in_private=True)
        address = self.recipient(key.strip())
        if file and len(file.content) > (limit := largest_file(self.services, address)):
            raise ProblemError("FILE_TOO_LARGE", f"> {limit / 2**20:.3g} MiB")
        if len(text) > LONGEST_MESSAGE:
            raise Refusal("limit.too_long", most=f"{LONGEST_MESSAGE:,}")
        if not (file.content if file else text.strip()):
            raise Refusal("recipient.nothing")
        await self.services.delivery.post(address, Outgoing(text, "remark", file=file, is_screened=False))

    def recipient(self, key: str) -> Address:
        services, directory = self.services, self.services.directory
        try:
            address = directory.owner_chat if key == "owner" else Address.parse(key)
        except ValueError:
            raise Refusal("recipient.malformed", key=key) from None
        if address is None:
            raise Refusal("recipient.no_owner")
        if address.channel not in directory.rules or not services.delivery.capabilities(address).attended:
            names = ", ".join(link.name for link in services.channels)
            raise Refusal("recipient.no_channel", name=address.channel, names=names)
        role = (
            directory.standing(address) if address.is_group else directory.role(address, Person(address.id))
        )
        if role < Role.MEMBER:
            raise Refusal("recipient.not_admitted", key=address.key)
        return address

    async def set_silent(self, silent: bool | None) -> None:
        self.require(Role.OWNER)
        await self.prefer(self.address.chat, silent=silent)
