"""switchboard spend"""

from __future__ import annotations

import asyncio
import csv
import json
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from dsh_switchboard.cli.process import read_config
from dsh_switchboard.config.load import Config
from dsh_switchboard.model.spend import Currency, written
from dsh_switchboard.spend.calendar import Calendar
from dsh_switchboard.store import ledger, names
from dsh_switchboard.store.database import open_database
from dsh_switchboard.store.ledger import FIGURES, Figures, Grouping
from dsh_switchboard.text.inert import reveal

By = Literal[Grouping, "request"]
Rows = Iterator[Mapping[str, Any]]

_OF_A_REQUEST = ("at", "chat", "person", "turn", "session_id", "step", "model", "peak")
_MOST_IN_A_TABLE = 1_000


def spend(days: int, by: By, output: str) -> None:
    config = read_config()
    config.home.create()
    labels = _OF_A_REQUEST if by == "request" else (by, "name") if by in ("chat", "person") else (by,)

    def report(db: Connection) -> None:
        rows = _rows(db, config, days, by)
        if output == "json":
            _print_json(rows)
        elif output == "csv":
            _print_csv((*labels, *FIGURES), rows)
        else:
            _print_table(
                ("at", "chat", "model") if by == "request" else labels, rows, config.settings.budget.currency
            )

    async def run() -> None:
        async with open_database(config.home.database, config.database_url) as database:
            await database.run(report)

    asyncio.run(run())


def _rows(db: Connection, config: Config, days: int, by: By) -> Rows:
    span, zone = Calendar(config.timezone, time.time()).days(days), ZoneInfo(config.timezone)
    if by == "request":
        for row in ledger.requests(db, span):
            at = datetime.fromtimestamp(row["at"], zone).isoformat(timespec="seconds")
            yield {name: row[name] for name in (*_OF_A_REQUEST, *FIGURES)} | {"at": at}
        return
    sums, known = ledger.sums(db, span, by), names.load_all(db)
    for key in sorted(sums) if by == "day" else sums:
        yield (
            {by: key} | ({"name": known.get(key, "")} if by in ("chat", "person") else {}) | asdict(sums[key])
        )


def _print_json(rows: Rows) -> None:
    """Row by row, since there may be millions."""
    sys.stdout.write("[")
    for number, row in enumerate(rows):
        sys.stdout.write(f"{',' * bool(number)}\n{json.dumps(row, ensure_ascii=False)}")
    sys.stdout.write("\n]\n")


def _print_csv(columns: tuple[str, ...], rows: Rows) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row[name]) for name in columns] for row in rows)


def _cell(value: object) -> object:
    """People choose their own names, and a spreadsheet would run one that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{value}" if is_formula else value


def _print_table(labels: tuple[str, ...], rows: Rows, currency: Currency) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    numbers = ("turns", "requests", "cached", "uncached", "output")
    table = Table(
        *(Column(label, overflow="fold") for label in labels),
        *(Column(name, justify="right", no_wrap=True) for name in (*numbers, "cost")),
        box=None,
    )

    def add(texts: list[str], figures: Figures, style: str = "") -> None:
        cost = "≈" * bool(figures.estimated) + written(figures.cost(currency), currency)
        table.add_row(*texts, *(f"{getattr(figures, name):,}" for name in numbers), cost, style=style)

    total, count = Figures(), 0
    for count, row in enumerate(rows, 1):
        total += (figures := Figures(*(row[name] for name in FIGURES)))
        if count <= _MOST_IN_A_TABLE:
            add([reveal(row[label]) or "-" for label in labels], figures)
    add(["total", *[""] * (len(labels) - 1)], total, "bold")
    console = Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 200)
    console.print(table)
    if count > _MOST_IN_A_TABLE:
        console.print(f"The first {_MOST_IN_A_TABLE:,} of {count:,} are shown; --format csv has all.")
    if total.estimated:
        console.print("≈ includes a model with no known price, counted as deepseek-flash.")
