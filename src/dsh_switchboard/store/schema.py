"""The tables as they are today. A change here needs a migration."""

from __future__ import annotations

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

from dsh_switchboard.model.chat import Address

REVISION = "0002"

metadata = MetaData()
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def under(table: Table, prefix: str) -> ColumnElement[bool]:
    """Its address starts so. As a range, which an index serves and in which case counts."""
    return (table.c.address >= prefix) & (table.c.address < prefix[:-1] + chr(ord(prefix[-1]) + 1))


def in_chat(table: Table, chat: Address) -> ColumnElement[bool]:
    return (table.c.address == chat.chat.key) | under(table, f"{chat.chat.key}/")


inbox = Table(
    "inbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("address", Text, nullable=False),
    Column("message", JSON, nullable=False),
    Column("is_command", Boolean, nullable=False),
    Column("origin", Text, nullable=False),
    Column("session_id", Text, nullable=False),
    Column("ticket", Text, nullable=False),
    Column("manner", Text, nullable=False),
    Column("reruns", Integer, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("finished_at", Double),
    # The ticket of the first entry in the turn that finished this one.
    Column("turn", Text),
    # The start of what was said back, for the console.
    Column("reply", Text),
    Index("inbox_by_address", "address", "finished_at"),
    Index("inbox_by_finish", "finished_at"),
)

# What pending messages brought, where another gateway may have to answer them.
inbox_files = Table(
    "inbox_files",
    metadata,
    Column("key", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
    Column("kept_at", Double, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("address", Text, nullable=False),
    Column("part", JSON, nullable=False),
    Column("opens", Text, nullable=False),
    Column("closes", Text, nullable=False),
    Column("tried_at", Double, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("failure", Text),
)

# Apart from the outbox, so that updating a row does not rewrite a file.
outbox_files = Table(
    "outbox_files",
    metadata,
    Column("key", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# Which task each of these messages belongs to, so that a reply to one continues it.
task_messages = Table(
    "task_messages",
    metadata,
    Column("chat", Text, primary_key=True),
    Column("ref", Text, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("noted_at", Double, nullable=False),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("address", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("chat_id", JSON),
    Column("status", Text),
    Column("result", Text),
    Column("error", Text),
    Column("code", Text),
    Column("created_at", Double, nullable=False, index=True),
)

agendas = Table(
    "agendas",
    metadata,
    Column("address", Text, primary_key=True),
    Column("agenda", JSON, nullable=False),
)

channel_state = Table(
    "channel_state",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("state", JSON, nullable=False),
)

bubbles = Table(
    "bubbles",
    metadata,
    Column("key", Text, primary_key=True),
    Column("address", Text, nullable=False),
    Column("ref", Text, nullable=False),
    Column("epitaph", Text, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("address", Text, nullable=False),
    Column("restricted", Boolean, nullable=False),
    Column("folder", Text, nullable=False),
    Column("creator", JSON, nullable=False),
    Column("preset", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("instructions", Text, nullable=False),
    Column("is_current", Boolean, nullable=False),
    Column("settled_turn", Integer, nullable=False),
    Column("used_at", Double, nullable=False),
    Column("begun_at", Double),
    Column("host", Text, nullable=False, server_default="default"),
    Index("sessions_by_address", "address", "is_current"),
)

# Who set a schedule, job or goal going: the principal of the turns that it starts.
causes = Table(
    "causes",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("person", JSON, nullable=False),
    Column("used_at", Double, nullable=False),
)

# Roles and admissions given from a chat. The subject is a person's private chat, or a group.
grants = Table(
    "grants",
    metadata,
    Column("address", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("granted_at", Double, nullable=False),
)

preferences = Table(
    "preferences",
    metadata,
    Column("address", Text, primary_key=True),
    Column("settings", JSON, nullable=False),
)

# Chats that the platform renumbered, so that config.toml's old ids keep their meaning.
moves = Table(
    "moves",
    metadata,
    Column("new", Text, primary_key=True),
    Column("old", Text, nullable=False),
)

invitations = Table(
    "invitations",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

# Strangers and groups that spoke to the bot.
knocks = Table(
    "knocks",
    metadata,
    Column("address", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("knocked_at", Double, nullable=False),
)

# People's and groups' names as last heard. A person's address is that of their private chat.
names = Table(
    "names",
    metadata,
    Column("address", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("noted_at", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", Text, nullable=False),
)

# What the console's own chats show.
console_messages = Table(
    "console_messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("address", Text, nullable=False, index=True),
    Column("message", JSON, nullable=False),
)


def _figures() -> list[Column[Any]]:
    """Those of one model request, or the sums of many. `estimated` counts requests."""
    counts = ("requests", "turns", "estimated", "uncached", "cached", "output")
    return [
        *(Column(name, BigInteger, nullable=False) for name in counts),
        *(Column(name, Double, nullable=False) for name in ("cny", "usd")),
    ]


# One row for each model request, priced when it is written. `person` is empty if nobody prompted the turn.
ledger = Table(
    "ledger",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("at", Double, nullable=False, index=True),
    Column("chat", Text, nullable=False),
    Column("person", Text, nullable=False),
    Column("turn", Text, nullable=False),
    Column("session_id", Text, nullable=False),
    Column("step", Integer, nullable=False),
    Column("model", Text, nullable=False),
    Column("peak", Boolean, nullable=False),
    *_figures(),
    Index("ledger_by_payer", "chat", "person", "at"),
)

# The ledger's sums, kept in the same commit: by local day for budgets and tables, by quarter hour for charts.
spend_days = Table(
    "spend_days",
    metadata,
    Column("day", Text, primary_key=True),
    Column("chat", Text, primary_key=True),
    Column("person", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    *_figures(),
    Index("spend_by_chat", "chat", "day"),
    Index("spend_by_person", "person", "day"),
)

spend_quarters = Table(
    "spend_quarters",
    metadata,
    Column("start", BigInteger, primary_key=True),
    Column("peak", Boolean, primary_key=True),
    *_figures(),
)

# Limits set from a chat or the console. No amount means no limit.
budgets = Table(
    "budgets",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("address", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("amount", Double),
    Column("currency", Text, nullable=False),
)

budget_notices = Table(
    "budget_notices",
    metadata,
    Column("key", Text, primary_key=True),
    Column("given_at", Double, nullable=False),
)

# Each chat's log. `message` is empty in a line that was erased.
lines = Table(
    "lines",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("address", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("ref", Text, nullable=False),
    Column("sender", Text, nullable=False, index=True),
    Column("text", Text, nullable=False),
    *(Column(name, Boolean, nullable=False) for name in ("is_direct", "is_poke", "has_files", "is_unread")),
    Column("message", JSON(none_as_null=True)),
    Column("replying_to", Text, nullable=False),
    Column("quoted", Text, nullable=False),
    Column("quote", JSON(none_as_null=True)),
    Index("lines_by_address", "address", "id"),
    Index("lines_by_ref", "address", "ref"),
    Index("lines_by_reply", "address", "replying_to"),
    Index("lines_by_quoted", "quoted"),
    Index(
        "lines_unread",
        "address",
        "id",
        sqlite_where=text("is_unread = 1"),
        postgresql_where=text("is_unread"),
    ),
    sqlite_autoincrement=True,  # a cursor must never meet a number twice
)

presences = Table(
    "presences",
    metadata,
    Column("address", Text, primary_key=True),
    Column("state", JSON, nullable=False),
)

memories = Table(
    "memories",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("address", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("about", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("at", Double, nullable=False),
    sqlite_autoincrement=True,
)

slang = Table(
    "slang",
    metadata,
    Column("address", Text, primary_key=True),
    Column("term", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("meaning", "example", "said_by", "status")),
    Column("count", Integer, nullable=False),
    Column("research", Text),
)

stickers = Table(
    "stickers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("address", Text, nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("digest", "sender", "note")),
    Column("uses", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

journal = Table(
    "journal",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("address", Text, nullable=False),
    Column("at", Double, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("kind", "title", "text")),
    Index("journal_by_address", "address", "kind", "id"),
)
