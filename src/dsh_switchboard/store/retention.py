"""Forget what is too old to matter."""

from __future__ import annotations

from datetime import date

from sqlalchemy import Connection, func, select

from dsh_switchboard.store import schema
from dsh_switchboard.store.memories import LIFETIMES
from dsh_switchboard.store.schema import (
    causes,
    inbox,
    invitations,
    ledger,
    outbox,
    sessions,
    task_messages,
    tasks,
)

DAY = 86_400
MESSAGES_KEPT = 7 * DAY
SESSIONS_KEPT = 400 * DAY  # after /new; long enough for a yearly schedule to find its chat
TASKS_KEPT = 30 * DAY
RECORDS_KEPT = 400 * DAY
"""The ledger and the audit log."""
_MOST_AUDITED, MOST_NAMES, _MOST_LINES = 100_000, 20_000, 10_000_000
_BATCH = 2_000  # so that no message waits long behind the sweep
_KEYS_OF_PARTS = select(func.coalesce(outbox.c.part["key"].as_string(), ""))


def sweep(db: Connection, now: float, history_days: float) -> bool:
    """True if there is more to remove."""
    is_over = ~sessions.c.is_current | sessions.c.address.contains("~")  # a task's is current for ever
    db.execute(invitations.delete().where(invitations.c.expires_at < now))
    db.execute(outbox.delete().where(outbox.c.queued_at < now - MESSAGES_KEPT, outbox.c.failure.is_not(None)))
    db.execute(
        outbox.delete().where(outbox.c.queued_at < now - RECORDS_KEPT)
    )  # their channel never came back
    db.execute(sessions.delete().where(sessions.c.used_at < now - SESSIONS_KEPT, is_over))
    db.execute(causes.delete().where(causes.c.used_at < now - SESSIONS_KEPT))
    db.execute(task_messages.delete().where(task_messages.c.noted_at < now - TASKS_KEPT))
    db.execute(tasks.delete().where(tasks.c.created_at < now - TASKS_KEPT))
    db.execute(schema.outbox_files.delete().where(schema.outbox_files.c.key.not_in(_KEYS_OF_PARTS)))
    db.execute(schema.inbox_files.delete().where(schema.inbox_files.c.kept_at < now - MESSAGES_KEPT))
    _sweep_records(db, now - RECORDS_KEPT)

    messages = select(inbox.c.id).where(inbox.c.finished_at < now - MESSAGES_KEPT).limit(_BATCH)
    requests = select(ledger.c.id).where(ledger.c.at < now - RECORDS_KEPT).limit(_BATCH)
    return _BATCH in (
        _sweep_talk(db, now, now - history_days * DAY),
        db.execute(inbox.delete().where(inbox.c.id.in_(messages))).rowcount,
        db.execute(ledger.delete().where(ledger.c.id.in_(requests))).rowcount,
    )


def _sweep_talk(db: Connection, now: float, before: float) -> int:
    lines, memories = schema.lines, schema.memories
    db.execute(schema.journal.delete().where(schema.journal.c.at < before))
    for kind, lifetime in LIFETIMES.items():
        db.execute(memories.delete().where(memories.c.kind == kind, memories.c.at < now - lifetime))
    oldest_kept = (db.scalar(select(func.max(lines.c.id))) or 0) - _MOST_LINES
    return max(
        db.execute(
            lines.delete().where(lines.c.id.in_(select(lines.c.id).where(gone).limit(_BATCH)))
        ).rowcount
        for gone in (lines.c.at < before, lines.c.id <= oldest_kept)
    )


def _sweep_records(db: Connection, before: float) -> None:
    audit, names, days, quarters = schema.audit, schema.names, schema.spend_days, schema.spend_quarters
    oldest_kept = select(func.max(audit.c.id) - _MOST_AUDITED).scalar_subquery()
    db.execute(audit.delete().where((audit.c.at < before) | (audit.c.id <= oldest_kept)))
    newest = select(names.c.address).order_by(names.c.noted_at.desc()).limit(MOST_NAMES)
    db.execute(names.delete().where(names.c.address.not_in(newest)))
    db.execute(days.delete().where(days.c.day < date.fromtimestamp(before).isoformat()))
    db.execute(quarters.delete().where(quarters.c.start < before))
    db.execute(schema.budget_notices.delete().where(schema.budget_notices.c.given_at < before))
