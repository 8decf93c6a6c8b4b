"""A ledger of made-up requests, written in bulk."""

import random
import sqlite3
import time
from contextlib import closing

from dsh_switchboard.config.settings import Settings
from dsh_switchboard.model.turn import Request, Usage
from dsh_switchboard.spend.prices import PriceList
from dsh_switchboard.store.ledger import FIGURES, QUARTER

_STEPS = 4  # a turn


def fill(database, payers, count, days=30):
    """`payers` are pairs of a chat's key and a person's. The gateway's time zone must be UTC."""
    rng, prices, now = random.Random(7), PriceList(Settings()), time.time()
    weights = [1 / rank for rank in range(1, len(payers) + 1)]

    def rows():
        for turn, payer in enumerate(rng.choices(payers, weights, k=count // _STEPS)):
            began = now - 60 - days * 86_400 * (1 - (turn + rng.random()) * _STEPS / count)
            for step in range(1, _STEPS + 1):
                usage = Usage(rng.randrange(6_000), rng.randrange(60_000), rng.randrange(1_500))
                cost = prices.cost(Request("", began + step, step, "deepseek-flash", usage))
                figures = (
                    1,
                    step == 1,
                    0,
                    usage.uncached,
                    usage.cached,
                    usage.output,
                    cost.money.cny,
                    cost.money.usd,
                )
                yield (
                    f"made/{turn}/{step}",
                    began + step,
                    *payer,
                    f"made#{turn}",
                    "made",
                    step,
                    cost.is_peak,
                    *figures,
                )

    sums = ", ".join(f"sum({name})" for name in FIGURES)
    with closing(sqlite3.connect(database)) as db, db:
        marks = ", ".join("?" * len(FIGURES))
        db.executemany(
            f"INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 'deepseek-flash', ?, {marks})", rows()
        )
        for table, keys, numbers in (
            ("spend_days", "date(at, 'unixepoch'), chat, person, model", "1, 2, 3, 4"),
            ("spend_quarters", f"CAST(at / {QUARTER} AS INTEGER) * {QUARTER}, peak", "1, 2"),
        ):
            db.execute(f"INSERT OR REPLACE INTO {table} SELECT {keys}, {sums} FROM ledger GROUP BY {numbers}")
