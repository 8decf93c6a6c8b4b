"""A turn while it runs: whose it is, what the chat sees of it, and what it is asking."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

from dsh_switchboard.core.progress import Progress
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.ask import Approval, Ask
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.records import new_ticket
from dsh_switchboard.model.turn import Turn

Result = TypeVar("Result")


class RunningTurn:
    def __init__(
        self, services: Services, scene: Scene, replies: Replies, turn: Turn, on_change: Callable[[], None]
    ) -> None:
        self.scene = scene
        self.entry = replies.entry
        self.progress = Progress(services, replies, services.directory.chat(scene.address).mode, turn)
        self.illustrated: set[str] = set()
        """The tickets whose pictures the Harness has been given."""
        self.resumed_at = 0.0
        """When a person last answered: silence counts from then."""
        self._services, self._on_change = services, on_change
        self._asks: dict[str, asyncio.Task[Any]] = {}

    @property
    def turn(self) -> Turn:
        return self.progress.turn

    @property
    def age(self) -> float:
        return time.time() - self.turn.started_at

    @property
    def is_waiting(self) -> bool:
        return self.progress.is_waiting

    def ask(self, ask: Ask) -> None:
        if ask.id not in self._asks:
            self._asks[ask.id] = self._services.tasks.spawn(self._attend(ask))
            self._set_waiting()

    async def confirm(self, scene: Scene, tool: str, shown: Mapping[str, str]) -> bool:
        return await self.wait(self._services.asks.confirm(scene, tool, shown))

    async def wait(self, for_people: Coroutine[Any, Any, Result]) -> Result:
        """Meanwhile the turn holds no slot and does not time out. It is cancelled if the turn ends."""
        waiting = self._asks[key := new_ticket()] = self._services.tasks.spawn(for_people)
        self._set_waiting()
        try:
            result: Result = await waiting
            return result
        finally:
            del self._asks[key]
            self._set_waiting()

    def withdraw(self, ask_id: str) -> None:
        if (task := self._asks.get(ask_id)) and not task.cancelling():
            task.cancel()

    async def end(self, verdict: str) -> None:
        for ask_id in self._asks:
            self.withdraw(ask_id)
        await self.progress.close(verdict)

    async def _attend(self, ask: Ask) -> None:
        try:
            call = self.turn.calls.get(ask.about.call_id) if isinstance(ask.about, Approval) else None
            await self._post_lead_in(ask)
            await self._services.asks.attend(ask, self.scene, call.arguments if call else "")
        finally:
            del self._asks[ask.id]
            self._set_waiting()

    async def _post_lead_in(self, ask: Ask) -> None:
        """What the agent said just before a question is usually what the question is about."""
        said = self.turn.replies[-1].text if self.turn.replies else ""
        is_forwarded = not self._services.directory.chat(self.scene.address).mode.is_self_paced
        if said and is_forwarded and not isinstance(ask.about, Approval):
            preview = self.progress.take_preview()
            lead_in = Outgoing(said, "remark", reply_to=self.scene.reply_to)
            await self._services.delivery.post(self.scene.address, lead_in, closes=preview)

    def _set_waiting(self) -> None:
        self.progress.is_waiting = bool(self._asks)
        self.resumed_at = time.monotonic()
        self._on_change()
