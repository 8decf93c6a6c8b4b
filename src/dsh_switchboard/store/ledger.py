"""The model requests that were made, and their sums."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Select, Table, Update, bindparam, func, literal, select

from dsh_switchboard.model.spend import Currency, Money
from dsh_switchboard.model.turn import Usage
from dsh_switchboard.store.schema import ledger, spend_days, spend_quarters

Grouping = Literal["chat", "person", "model", "day"]

QUARTER = 900  # seconds; every time zone's days begin on one
_FIND = select(ledger.c.id).where(ledger.c.key == bindparam("key"))
_INSERT = ledger.insert()
_LATEST = 5_000  # requests, among which a payer's last turns are looked for


@dataclass(frozen=True, slots=True)
class Figures:
    requests: int = 0
    turns: int = 0
    estimated: int = 0
    uncached: int = 0
    cached: int = 0
    output: int = 0
    cny: float = 0.0
    usd: float = 0.0

    def __add__(self, other: Figures) -> Figures:
        return Figures(*(getattr(self, name) + getattr(other, name) for name in FIGURES))

    @property
    def usage(self) -> Usage:
        return Usage(self.uncached, self.cached, self.output)

    def cost(self, currency: Currency) -> float:
        return Money(self.cny, self.usd).amount(currency)


FIGURES = tuple(field.name for field in fields(Figures))


@dataclass(frozen=True, slots=True)
class Span:
    """From a moment until now."""

    since: float
    day: str = ""
    """Set if that is a local midnight, so that the daily sums will do."""


@dataclass(frozen=True, slots=True)
class Line:
    """A request, or a turn's requests."""

    at: float
    turn: str
    figures: Figures
    session_id: str = ""
    step: int = 0
    model: str = ""
    peak: bool = False


def add(db: Connection, row: Mapping[str, Any], day: str) -> None:
    """Unless its key is here already."""
    if db.scalar(_FIND, {"key": row["key"]}) is not None:
        return
    db.execute(_INSERT, row)
    known = {**row, "day": day, "start": int(row["at"]) // QUARTER * QUARTER}
    for table in (spend_days, spend_quarters):
        values = {column.name: known[column.name] for column in table.columns}
        if not db.execute(
            _increase(table), {f"its_{name}": value for name, value in values.items()}
        ).rowcount:
            db.execute(table.insert(), values)


@cache
def _increase(table: Table) -> Update:
    same = (column == bindparam(f"its_{column.name}") for column in table.primary_key)
    return (
        table.update()
        .where(*same)
        .values({name: table.c[name] + bindparam(f"its_{name}") for name in FIGURES})
    )


def sums(db: Connection, /, span: Span, by: Grouping | None = None, **only: str) -> dict[str, Figures]:
    """The dearest first. Without `by`, all are under the empty name."""
    table = spend_days if span.day else ledger
    since = table.c.day >= span.day if span.day else table.c.at >= span.since
    # An expression, or SQLite walks all history along an index that spares it the sorting.
    name = table.c[by] + "" if by else literal("")
    query = select(name, *_summed(table)).where(
        since, *(table.c[key] == value for key, value in only.items())
    )
    found = {row[0]: Figures(*row[1:]) for row in db.execute(query.group_by(name))}
    return dict(sorted(found.items(), key=lambda each: -each[1].cny))


def spent(db: Connection, currency: Currency, since_day: str, by: str, name: str) -> float:
    """`by` is a budget's scope."""
    return db.scalar(_spent(currency.lower(), by), {"since": since_day, "name": name}) or 0.0


@cache
def _spent(column: str, by: str) -> Select[float]:
    query = select(func.sum(spend_days.c[column])).where(spend_days.c.day >= bindparam("since"))
    if by == "background":
        return query.where(spend_days.c.chat == bindparam("name"), spend_days.c.person == "")
    return query if by == "overall" else query.where(spend_days.c[by] == bindparam("name"))


def total(db: Connection, since: float) -> Figures:
    sums = db.execute(select(*_summed(spend_quarters)).where(spend_quarters.c.start >= since)).one()
    return Figures(*(figure or 0 for figure in sums))


def quarters(db: Connection, since: float, currency: Currency) -> list[tuple[int, bool, float]]:
    """Each one's start, whether at peak prices, and its cost."""
    table = spend_quarters
    query = select(table.c.start, table.c.peak, table.c[currency.lower()]).where(table.c.start >= since)
    return [(start, peak, cost) for start, peak, cost in db.execute(query)]


def turns(db: Connection, span: Span, chat: str, person: str, most: int) -> list[Line]:
    """The newest first."""
    latest = _of_payer(span.since, chat, person).order_by(ledger.c.at.desc()).limit(_LATEST).subquery()
    began = func.min(latest.c.at)
    figures = (func.sum(latest.c[name]) for name in FIGURES)
    query = select(began, latest.c.turn, *figures).group_by(latest.c.turn).order_by(began.desc()).limit(most)
    return [Line(row[0], row[1], Figures(*row[2:])) for row in db.execute(query)]


def steps(db: Connection, span: Span, chat: str, person: str, turn: str) -> list[Line]:
    query = (
        _of_payer(span.since, chat, person).where(ledger.c.turn == turn).order_by(ledger.c.at).limit(_LATEST)
    )
    return [
        Line(row.at, turn, Figures(*row[-len(FIGURES) :]), row.session_id, row.step, row.model, row.peak)
        for row in db.execute(query)
    ]


def requests(db: Connection, span: Span) -> Iterator[Mapping[Any, Any]]:
    yield from db.execute(select(ledger).where(ledger.c.at >= span.since).order_by(ledger.c.at)).mappings()


def _of_payer(since: float, chat: str, person: str) -> Select[*tuple[Any, ...]]:
    return select(ledger).where(ledger.c.chat == chat, ledger.c.person == person, ledger.c.at >= since)


def _summed(table: Table) -> list[ColumnElement[Any]]:
    return [func.sum(table.c[name]) for name in FIGURES]
