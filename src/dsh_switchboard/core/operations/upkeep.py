"""Operations with which an owner looks after the gateway itself."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from dsh_switchboard.core.modes import CHAT
from dsh_switchboard.core.operations.actor import Actor, needing_harness
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.harness.plugins import Bundle, Change
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.records import Parcel
from dsh_switchboard.store import outbox
from dsh_switchboard.store.logbook import Logbook, log_filter

if TYPE_CHECKING:  # the doctor is loaded when it is first called
    from dsh_switchboard.doctor.exam import Vitals
    from dsh_switchboard.doctor.report import Report

_STUCK_AFTER = 30.0
_MOST_LISTED = 100


class Upkeep(Actor):
    async def checkup(self, say: Texts) -> Report:
        from dsh_switchboard.doctor import examine
        from dsh_switchboard.doctor.exam import Exam

        return await examine(Exam(self.services.config, await self.vitals(), say))

    async def vitals(self) -> Vitals:
        from dsh_switchboard.doctor.exam import Vitals, harness_vitals

        self.require(Role.OWNER, in_private=True)
        services = self.services
        ours = (tool.name for tool in services.tools.values() if CHAT.name in tool.modes)
        return Vitals(
            {each.name: await harness_vitals(each, self.chat.model) for each in services.hosts},
            {link.name: (link.state, link.problem) for link in services.channels},
            frozenset(ours).union(CHAT.allowed_tools or ()),
        )

    async def log_lines(self, count: int, typed_filter: str) -> list[str]:
        self.require(Role.OWNER, in_private=True)
        return await asyncio.to_thread(
            Logbook(self.services.config.home.log).last, count, log_filter(typed_filter)
        )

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
        await self.conversation.current()
        await self.services.controls.restart_harness(self.harness.name)

    async def plugins(self) -> list[Bundle]:
        self.require(Role.OWNER)
        with needing_harness():
            return await self.harness.plugins.bundles()

    async def change_plugin(self, change: Change, name: str) -> None:
        self.require(Role.OWNER)
        with needing_harness():
            await self.harness.plugins.change(change, name)
        await self.audit("plugin", name, change)

    async def troubled_deliveries(self) -> list[tuple[Parcel, str | None]]:
        self.require(Role.OWNER, in_private=True)
        return await self.services.database.run(outbox.troubled, time.time() - _STUCK_AFTER, _MOST_LISTED)

    async def retry_delivery(self, parcel_id: int) -> None:
        self.require(Role.OWNER, in_private=True)
        if not await self.services.delivery.retry(parcel_id):
            raise Refusal("upkeep.not_failed")

    async def set_silent(self, silent: bool | None) -> None:
        self.require(Role.OWNER)
        await self.prefer(self.address.chat, silent=silent)
