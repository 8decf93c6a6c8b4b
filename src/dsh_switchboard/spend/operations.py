"""What a person may see and change of spending."""

from __future__ import annotations

import time
from dataclasses import dataclass

from dsh_switchboard.config.spending import NO_LIMIT
from dsh_switchboard.core.operations.actor import Actor
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.spend import Currency, Period, written
from dsh_switchboard.spend.budgets import Budgets, Standing
from dsh_switchboard.spend.calendar import Calendar
from dsh_switchboard.store import budgets, ledger
from dsh_switchboard.store.budgets import Account, Scope
from dsh_switchboard.store.ledger import Figures


@dataclass(frozen=True, slots=True)
class Spending:
    actor: Actor

    @property
    def currency(self) -> Currency:
        return self.actor.services.config.settings.budget.currency

    @property
    def sees_all(self) -> bool:
        return self.actor.role is Role.OWNER and not self.actor.address.is_group

    async def total(self, period: Period, *, everywhere: bool = False) -> Figures:
        self.actor.require(Role.OWNER if everywhere else Role.MEMBER, in_private=everywhere)
        services, only = self.actor.services, {} if everywhere else {"chat": self.actor.address.chat.key}
        span = Calendar(services.config.timezone, time.time()).current(period)
        return (await services.database.run(ledger.sums, span, None, **only)).get("", Figures())

    async def standings(self) -> list[Standing]:
        """The limits that bind them here. The overall one is the owner's business."""
        actor = self.actor
        actor.require(Role.MEMBER)
        binding = await Budgets(actor.services).binding(actor.address, actor.person)
        return [each for each in binding if self.sees_all or each.account.scope != "overall"]

    async def set_limit(self, scope: Scope, key: str, period: Period, amount: float | None) -> Account:
        """`key` is a chat's key, or an id on this channel; empty means this chat."""
        actor = self.actor
        actor.require(Role.OWNER)
        account = Account(scope, "" if scope == "overall" else self._address(scope, key).key, period)
        await actor.services.database.run(budgets.save, account, amount, self.currency)
        shown = (
            "default" if amount is None else "off" if amount == NO_LIMIT else written(amount, self.currency)
        )
        await actor.audit("budget", account.address, f"{scope}, {period}: {shown}")
        return account

    def _address(self, scope: Scope, key: str) -> Address:
        here = self.actor.address
        try:
            address = (
                here.of_person(key)
                if scope == "person" and ":" not in key
                else Address.parse(key or here.key)
            )
        except ValueError:
            raise Refusal("budget.unknown") from None
        is_known = address.id and address.channel in self.actor.services.directory.rules
        if not is_known or (scope == "person" and address.is_group):
            raise Refusal("budget.unknown")
        return address.chat
