"""Which limits bind a turn, and how much of each is used."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import Connection

from dsh_switchboard.config.spending import NO_LIMIT, BudgetSettings
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.spend import Period
from dsh_switchboard.spend.calendar import Calendar
from dsh_switchboard.store import budgets, ledger
from dsh_switchboard.store.budgets import Account

WARNING_SHARE = 0.8
PERIODS: tuple[Period, ...] = get_args(Period)


@dataclass(frozen=True, slots=True)
class Standing:
    account: Account
    since_day: str
    spent: float
    limit: float
    is_stored: bool
    """Set from a chat or the console, not in config.toml."""

    @property
    def is_limited(self) -> bool:
        return self.limit != NO_LIMIT

    @property
    def is_used_up(self) -> bool:
        return self.spent >= self.limit

    @property
    def is_low(self) -> bool:
        return self.spent >= WARNING_SHARE * self.limit


def default_limit(settings: BudgetSettings, account: Account, role: Role | None) -> float:
    """`role` is that of whoever prompted the turn: None if nobody did."""
    suffix = "" if account.period == "day" else "_monthly"
    if account.scope == "overall":
        return settings.limit(f"overall{suffix}")
    if account.scope == "background":  # it is an operator's work, so only what was set binds it
        written = (getattr(settings, name + suffix) for name in ("per_chat", "per_operator"))
        return float(min((limit for limit in written if limit is not None), default=NO_LIMIT))
    if role is None:
        return NO_LIMIT
    if role < Role.OPERATOR:
        return settings.limit(("per_chat" if account.scope == "chat" else "per_member") + suffix)
    return settings.limit(f"per_operator{suffix}") if account.scope == "person" else NO_LIMIT


def _accounts_of(chat: str, person: str) -> Iterator[Account]:
    """The month's first: if both are used up, tomorrow will not help."""
    for period in reversed(PERIODS):
        yield Account("person", person, period) if person else Account("background", chat, period)
        yield Account("chat", chat, period)
        yield Account("overall", "", period)


class Budgets:
    def __init__(self, services: Services) -> None:
        self._services = services

    @property
    def _settings(self) -> BudgetSettings:
        return self._services.config.settings.budget

    async def binding(self, address: Address, person: Person | None) -> list[Standing]:
        directory = self._services.directory
        if person:
            role: Role | None = directory.role(address, person)
        else:  # in a restricted mode, what nobody prompted is still on the members' behalf
            role = Role.MEMBER if directory.chat(address).mode.restricted else None
        payers = (address.chat.key, address.of_person(person.id).key if person else "")

        def read(db: Connection) -> list[Standing]:
            stored = budgets.stored(db, self._settings.currency, payers)
            limited = [each for each in _accounts_of(*payers) if self._limit(each, role, stored) != NO_LIMIT]
            return [self._standing(db, each, role, stored) for each in limited]

        return await self._services.database.run(read)

    async def survey(self, accounts: Iterable[Account]) -> list[Standing]:
        """These, limited or not, and every one whose limit is stored. A chat's is as it binds members."""
        stored = await self._services.database.run(budgets.stored, self._settings.currency)
        roles = {account: self._role_in(account) for account in (*accounts, *stored)}
        return await self._services.database.run(
            lambda db: [self._standing(db, account, role, stored) for account, role in roles.items()]
        )

    def _role_in(self, account: Account) -> Role:
        address = Address.parse(account.address) if account.address else None
        return self._services.directory.standing(address) if address else Role.MEMBER

    def _limit(self, account: Account, role: Role | None, stored: Mapping[Account, float]) -> float:
        return stored.get(account, default_limit(self._settings, account, role))

    def _standing(
        self, db: Connection, account: Account, role: Role | None, stored: Mapping[Account, float]
    ) -> Standing:
        since = Calendar(self._services.config.timezone, time.time()).current(account.period).day
        spent = ledger.spent(db, self._settings.currency, since, account.scope, account.address)
        return Standing(account, since, spent, self._limit(account, role, stored), account in stored)
