"""Price each model request and write it down."""

from __future__ import annotations

import asyncio
from dataclasses import asdict

from dsh_switchboard.config.load import Config
from dsh_switchboard.model.spend import Charge
from dsh_switchboard.model.turn import Request
from dsh_switchboard.spend.calendar import Calendar
from dsh_switchboard.spend.prices import PriceList
from dsh_switchboard.store import ledger
from dsh_switchboard.store.database import Database


class LedgerMeter:
    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._zone, self._database = config, config.timezone, database
        self.read_prices()

    def read_prices(self) -> None:
        self._prices = PriceList(self._config.settings)

    def note(
        self, charge: Charge, session_id: str, request: Request, *, opens_turn: bool
    ) -> asyncio.Future[None]:
        cost = self._prices.cost(request)
        row = {
            "key": f"{session_id}/{request.id}",
            "at": request.at,
            "chat": charge.address.chat.key,
            "person": charge.person_id and charge.address.of_person(charge.person_id).key,
            "turn": charge.turn,
            "session_id": session_id,
            "step": request.step,
            "model": request.model,
            "peak": cost.is_peak,
            "requests": 1,
            "turns": int(opens_turn),
            "estimated": int(cost.is_estimated),
            **asdict(request.usage),
            **asdict(cost.money),
        }
        return self._database.run(ledger.add, row, Calendar(self._zone, request.at).today.isoformat())
