"""Forget what is too old to matter."""

from __future__ import annotations

from sqlalchemy import Connection, select

from dsh_switchboard.store.schema import causes, inbox, invitations, outbox, sessions, task_messages, tasks

DAY = 86_400
MESSAGES_KEPT = 7 * DAY
SESSIONS_KEPT = 400 * DAY  # after /new; long enough for a yearly schedule to find its chat
TASKS_KEPT = 30 * DAY
_BATCH = 2_000  # so that no message waits long behind the sweep


def sweep(db: Connection, now: float) -> bool:
    """True if there is more to remove."""
    is_over = ~sessions.c.is_current | sessions.c.address.contains("~")  # a task's is current for ever
    db.execute(invitations.delete().where(invitations.c.expires_at < now))
    db.execute(outbox.delete().where(outbox.c.queued_at < now - MESSAGES_KEPT, outbox.c.failure.is_not(None)))
    db.execute(sessions.delete().where(sessions.c.used_at < now - SESSIONS_KEPT, is_over))
    db.execute(causes.delete().where(causes.c.used_at < now - SESSIONS_KEPT))
    db.execute(task_messages.delete().where(task_messages.c.noted_at < now - TASKS_KEPT))
    db.execute(tasks.delete().where(tasks.c.created_at < now - TASKS_KEPT))

    old = select(inbox.c.id).where(inbox.c.finished_at < now - MESSAGES_KEPT).limit(_BATCH)
    return db.execute(inbox.delete().where(inbox.c.id.in_(old))).rowcount == _BATCH
