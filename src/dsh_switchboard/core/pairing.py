"""One-time codes that give a role, so that nobody has to look up an id."""

from __future__ import annotations

import hashlib
import re
import secrets
import time
import unicodedata

from dsh_switchboard.core.asks import CODE_ALPHABET
from dsh_switchboard.model.channel import Identity
from dsh_switchboard.model.chat import Role
from dsh_switchboard.store import invitations
from dsh_switchboard.store.database import Database

LIFETIME = 15 * 60
_LENGTH = 10  # of 5 bits each
_LOOKALIKES = str.maketrans("OIL", "011")


async def issue_code(database: Database, channel: str, role: Role) -> str:
    code = "".join(secrets.choice(CODE_ALPHABET) for _ in range(_LENGTH))
    await database.run(invitations.add, _digest(code), channel, role, time.time() + LIFETIME)
    return f"{code[:5]}-{code[5:]}"


async def spend_code(database: Database, channel: str, typed: str) -> Role | None:
    code = re.sub(r"[^0-9A-Z]", "", unicodedata.normalize("NFKC", typed).upper()).translate(_LOOKALIKES)
    return await database.run(invitations.spend, _digest(code), channel)


def instructions(bot: Identity, code: str) -> str:
    link = f"\nor open {bot.pairing_link.format(code=code)}" if bot.pairing_link else ""
    lead = f"To become the owner of {bot.name}, send it this in private within {LIFETIME // 60} minutes:"
    return f"{lead}\n\n    /pair {code}\n{link}"


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()
