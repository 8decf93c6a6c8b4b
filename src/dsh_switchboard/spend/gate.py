"""Stop a turn whose budget is used up, and warn the owner before that."""

from __future__ import annotations

import asyncio
import logging

from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.spend import written
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.spend.budgets import Budgets, Standing
from dsh_switchboard.spend.wording import command_to_set, standing_line
from dsh_switchboard.store import budgets

log = logging.getLogger(__name__)

_AFTER_THE_ANSWER = 0.1  # seconds; the check shares the database's thread with sending


class BudgetGate:
    def __init__(self, services: Services) -> None:
        self._services, self._budgets = services, Budgets(services)

    async def objection(self, scene: Scene) -> Problem | None:
        used_up = next((each for each in await self._review(scene) if each.is_used_up), None)
        if used_up is None:
            return None
        services, address = self._services, scene.address
        # A program, or someone at this machine, waits for a last word on every message.
        is_chat = address.channel in services.config.settings.channels
        is_chat = is_chat and services.delivery.capabilities(address).attended
        is_told_once = is_chat and scene.is_prompted and not scene.is_subagent  # a skipped reminder is news
        is_repeat = is_told_once and not await self._is_first(used_up, address.chat.key)
        return Problem(f"BUDGET_{used_up.account.period.upper()}", is_repeat=is_repeat)

    def turn_ended(self, scene: Scene, _turn: Turn) -> None:
        async def review() -> None:
            await asyncio.sleep(_AFTER_THE_ANSWER)
            await self._review(scene)

        self._services.tasks.spawn(review())

    async def _review(self, scene: Scene) -> list[Standing]:
        standings = await self._budgets.binding(scene.address, scene.principal if scene.is_prompted else None)
        for standing in standings:
            if standing.is_low:  # shielded: a turn that is cancelled must not take its warning with it
                await asyncio.shield(self._warn(standing))
        return standings

    async def _warn(self, standing: Standing) -> None:
        services, stage = self._services, "used_up" if standing.is_used_up else "low"
        if not await self._is_first(standing, stage):
            return
        account, currency = standing.account, services.config.settings.budget.currency
        log.warning(
            "The %s's budget for %s: %s of %s spent.",
            account.period,
            account.address or "everything",
            written(standing.spent, currency),
            written(standing.limit, currency),
        )
        if owner_chat := services.directory.owner_chat:
            say = services.directory.texts(owner_chat)
            more = float(f"{2 * max(standing.limit, standing.spent):.2g}") or 1
            command = command_to_set(account, more)
            text = "\n".join(
                [
                    say(f"budget.{stage}"),
                    standing_line(services, say, standing),
                    say("budget.raise", command=command),
                ]
            )
            button = Button(say("button.raise", amount=written(more, currency)), command)
            await services.delivery.post(owner_chat, Outgoing.listing(text, [button], "remark"))

    async def _is_first(self, standing: Standing, about: str) -> bool:
        account = standing.account
        parts = (about, account.scope, account.address, account.period, standing.since_day, standing.limit)
        return await self._services.database.run(budgets.claim_notice, " ".join(map(str, parts)))
