"""One-time codes. Only their digests are stored."""

from __future__ import annotations

import time

from sqlalchemy import Connection, select

from dsh_switchboard.model.chat import Role
from dsh_switchboard.store.schema import invitations


def add(db: Connection, digest: str, channel: str, role: Role, expires_at: float) -> None:
    row = {"digest": digest, "channel": channel, "role": role.word, "expires_at": expires_at}
    db.execute(invitations.insert(), row)


def spend(db: Connection, digest: str, channel: str) -> Role | None:
    valid = (
        invitations.c.digest == digest,
        invitations.c.channel == channel,
        invitations.c.expires_at > time.time(),
    )
    role = db.scalar(select(invitations.c.role).where(*valid))
    db.execute(invitations.delete().where(*valid))
    return None if role is None else Role[role.upper()]
