"""Operations on how the agent thinks and what it may use: models, instructions and the Harness's commands."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.core.files import read_inside
from dsh_switchboard.core.operations.actor import needing_harness
from dsh_switchboard.core.operations.goals import Goals
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.harness.catalog import Model
from dsh_switchboard.harness.holdings import Skill
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.problem import ProblemError

_LONGEST_SKILL = 1 << 20


class Tuning(Goals):
    @property
    def model(self) -> Model:
        return self.services.model_of(self.chat)

    async def models(self) -> list[Model]:
        """It needs no session, and no Harness, so it can repair a conversation whose model is gone."""
        self.require(Role.OPERATOR)
        with suppress(HarnessAway):
            await self.harness.refresh_catalog()
        return self.harness.catalog.models

    async def set_model(self, name: str | None) -> None:
        """None goes back to the default. The Harness's own default is never touched."""
        self.require_keeper()
        await self.models()
        known = self.harness.catalog.find(name) if name else None
        if name and not known:
            raise Refusal("model.unknown", name=name)
        await self.prefer(self.address, model=known.name if known else None)

    async def set_effort(self, effort: str | None) -> None:
        self.require(Role.OPERATOR)
        self.require_keeper()
        if effort and effort not in self.model.efforts:
            efforts = ", ".join(self.model.efforts)
            raise Refusal("model.efforts" if efforts else "model.no_effort", efforts=efforts)
        await self.prefer(self.address, effort=effort)

    async def soul(self) -> str:
        self.require(Role.OWNER, in_private=True)
        return (await asyncio.to_thread(read_text, self.services.config.home.soul)).strip()

    async def set_soul(self, text: str) -> None:
        self.require(Role.OWNER, in_private=True)
        await asyncio.to_thread(write_private, self.services.config.home.soul, text)
        await self.audit("soul")

    async def run_command(self, line: str) -> str:
        """One of the Harness's own, without its slash. Returns what the Harness said."""
        typed, _, rest = line.partition(" ")
        name = typed.lower()
        line = f"{name} {rest.lower() if name == 'permission' else rest}".strip()
        if name == "permission":
            self.require(Role.OWNER)
            if line != name:
                await self.audit("settings", self.address.key, line)
        elif name not in ("compact", "plan", *self.services.config.settings.harness.commands):
            raise Refusal("harness.not_listed", name=name)
        self.require_keeper()
        if name != "compact":
            self.require_agent()
        with needing_harness():
            session = await self.conversation.current_for(self.chat, self.person)
            if name == "goal" and rest:
                await self.take_goal()
            return await (await session.sync()).command(f"/{line}")

    async def skills(self) -> list[Skill]:
        with needing_harness():
            session = await self.agent_session()
            return await session.harness.holdings.skills(session.record.id)

    async def skill_text(self, skill: Skill) -> str:
        """Empty unless it lies in this conversation's folder, like any file that leaves the machine."""
        with needing_harness(), suppress(ProblemError):
            scene = (await self.agent_session()).scene(self.person)
            return (await read_inside(self.services, scene, skill.path, _LONGEST_SKILL)).content.decode(
                errors="replace"
            )
        return ""
