"""What callers of the task API asked for, and what came of it."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict, fields

from sqlalchemy import Connection, select

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.records import TaskRecord
from dsh_switchboard.store.schema import tasks


def add(db: Connection, task: TaskRecord) -> TaskRecord:
    """Returns the one that was there first, if there is one."""
    if known := get(db, task.id):
        return known
    db.execute(tasks.insert(), {**asdict(task), "address": task.address.key, "created_at": time.time()})
    return task


def get(db: Connection, task_id: str) -> TaskRecord | None:
    row = db.execute(select(tasks).where(tasks.c.id == task_id)).mappings().first()
    if row is None:
        return None
    stored = {field.name: row[field.name] for field in fields(TaskRecord) if field.name != "address"}
    return TaskRecord(address=Address.parse(row["address"]), **stored)


def update(db: Connection, task_id: str, outcome: Mapping[str, str]) -> None:
    db.execute(tasks.update().where(tasks.c.id == task_id).values(**outcome))
