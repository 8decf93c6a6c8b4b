"""A conversation's pending messages. One leaves only together with what is said about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.records import Bubble, Entry
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.store import inbox
from dsh_switchboard.store.database import Work
from dsh_switchboard.text.inert import well_formed

_REPLY_KEPT = 1_000


class Backlog:
    def __init__(self, services: Services, address: Address) -> None:
        self.address = address
        self._services = services
        self._entries: list[Entry] = []

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)

    def taken_by(self, turn: Turn) -> list[Entry]:
        """The entry that opened the turn comes first."""
        return [entry for item in turn.inputs for entry in self._entries if entry.ticket == item.ticket]

    def replies(self, entry: Entry) -> Replies:
        return Replies(self.address, entry, self._services.directory, self._services.delivery)

    async def finish(
        self,
        entries: Sequence[Entry],
        *messages: Outgoing,
        along: Work | None = None,
        closes: Bubble | None = None,
    ) -> None:
        self._entries = [entry for entry in self._entries if entry not in entries]

        said = "\n\n".join(message.markdown for message in messages)[: 2 * _REPLY_KEPT]
        reply = well_formed(self._services.config.secrets.mask(said)[:_REPLY_KEPT])

        attention = (
            self._services.attention_in(self.address) if any(e.message.is_wake for e in entries) else None
        )
        code = next((message.code for message in messages if message.code), "")
        note_end = attention and attention.turn_over(self.address, code)

        def record(db: Connection) -> None:
            inbox.finish(db, entries, reply)
            if note_end:
                note_end(db)
            if along:
                along(db)

        await self._services.delivery.post(self.address, *messages, along=record, closes=closes)
