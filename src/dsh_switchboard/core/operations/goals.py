"""Operations on the Harness's goal driver. A run is its starter's, like a turn."""

from __future__ import annotations

from contextlib import suppress

from dsh_switchboard.core.operations.actor import Actor, needing_harness
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.session import Session
from dsh_switchboard.harness.client import is_borrowed
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.harness.transcript import GOAL_CAUSE
from dsh_switchboard.text.inert import unbracketed


class Goals(Actor):
    async def run_goal(self, text: str, rounds: int) -> None:
        with needing_harness():
            session = await self.take_goal()
            await session.harness.holdings.start_goal(session.record.id, unbracketed(text), rounds)

    async def end_goal_run(self) -> None:
        session = await self.conversation.current()
        if session and not session.record.restricted and not is_borrowed(session.record.id):
            with suppress(HarnessAway):  # a restart disarms it anyway
                await session.sync()
                await self._require_goal_control(session)
                await session.harness.holdings.clear_goal(session.record.id)

    async def take_goal(self) -> Session:
        """The rounds from here on are theirs."""
        session = await self.agent_session()
        if is_borrowed(session.record.id):  # its rounds would not ask the gateway
            raise Refusal("agenda.borrowed")
        await self._require_goal_control(session)
        await session.background.note_goal(self.person)
        return session

    async def _require_goal_control(self, session: Session) -> None:
        principal = await session.background.principal_of([GOAL_CAUSE], self.address)
        if principal and await session.harness.holdings.is_pursuing_goal(session.record.id):
            self.require_control(principal)
