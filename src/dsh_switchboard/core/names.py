"""What admitted people and groups are called, so that lists need not show bare ids."""

from __future__ import annotations

from cachetools import FIFOCache

from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.store import names
from dsh_switchboard.store.database import Database
from dsh_switchboard.store.retention import MOST_NAMES
from dsh_switchboard.text.inert import one_line, well_formed


class Names:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: FIFOCache[str, str] = FIFOCache(MOST_NAMES)

    async def load(self) -> None:
        self._known.update(await self._database.run(names.load_all))

    def of(self, address: Address) -> str:
        try:
            return self._known[address.chat.key]  # `get` looks twice, and pages call this from a thread
        except KeyError:
            return address.id

    def hear(self, message: Message) -> None:
        self.note(message.address.of_person(message.sender.id), message.sender.name)
        if message.address.is_group:
            self.note(message.address.chat, message.chat_title)

    def forget(self, subject: Address) -> None:
        self._known.pop(subject.key, None)

    def note(self, subject: Address, name: str) -> None:
        """The write is not waited for: it shares the next commit."""
        name = well_formed(one_line(name, 100))
        if name and self._known.get(subject.key) != name:
            self._known[subject.key] = name
            self._database.run(names.save, subject.key, name)
