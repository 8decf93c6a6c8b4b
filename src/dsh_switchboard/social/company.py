"""The Attention of `social` and `autonomous` chats: a Presence for each of their conversations."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import suppress

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.intake import MEMBER_RATE
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.rates import Allowance
from dsh_switchboard.model.talk import Jotting
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.social import clock
from dsh_switchboard.social.bursts import burst, split_burst
from dsh_switchboard.social.mingling import Mingling
from dsh_switchboard.social.presence import Presence
from dsh_switchboard.social.study import Study
from dsh_switchboard.store import journal, lines, presences
from dsh_switchboard.store.database import Work
from dsh_switchboard.text.inert import well_formed

_JOTTED = 500  # characters


class Company:
    def __init__(self, services: Services, conversations: Conversations) -> None:
        self.study = Study(services, conversations)
        self._services, self._conversations = services, conversations
        self._presences: dict[Address, Presence] = {}
        self._by_chat: dict[Address, list[Presence]] = {}
        self._calls = Allowance(MEMBER_RATE)

    def __iter__(self) -> Iterator[Presence]:
        return iter(list(self._presences.values()))

    async def load(self) -> None:
        """Before any turn is picked up, since its end is told to its machine."""
        stored, awaiting = await self._services.database.run(
            lambda db: (presences.load_all(db), lines.awaiting(db))
        )
        for address in {*stored, *awaiting}:
            self._add(address, stored.get(address))

    def start(self) -> None:
        for presence in self:
            self.stir(presence.address)

    def of(self, address: Address) -> Presence:
        address = self._services.directory.current(address)
        if address not in self._presences:
            for presence in self:
                if presence.expire():
                    self._remove(presence)
                elif (moved := self._services.directory.current(presence.address)) != presence.address:
                    self._remove(presence)
                    presence.address = moved
                    self._keep(presence)
        return self._presences.get(address) or self._add(address)

    def in_chat(self, address: Address) -> list[Presence]:
        """The chat's own, and its topics'."""
        return list(self._by_chat.get(address.chat, ()))

    def may_call(self, address: Address, sender: str) -> bool:
        """It counts a call. A member has as many as in `chat` mode."""
        is_member = self._services.directory.role(address, Person(sender)) <= Role.MEMBER
        return not is_member or self._calls.take((address.chat, sender), clock.now())

    def stir(self, address: Address) -> None:
        directory = self._services.directory
        if address in self._presences or directory.chat(address).mode.is_self_paced:
            self._attend(self.of(address))

    def settings_changed(self, chat: Address) -> None:
        for presence in self.in_chat(chat):
            self._attend(presence)

    def forget(self, person: Address) -> None:
        for presence in self:
            if presence.address.channel == person.channel:
                presence.forget(person.id)

    def speech(self, replies: Replies, text: str) -> list[Outgoing]:
        presence = self.of(replies.address)
        machine, moment = presence.machine, presence.moment()
        if not isinstance(machine, Mingling) or (machine.wake and machine.wake.reason == "digest"):
            return []
        texts = split_burst(text, machine.room(moment))
        if texts:
            machine.spoke(len(texts), moment)
        # A person quotes what they answer only if other talk has come between.
        is_buried = bool(machine.wake and machine.wake.calls and machine.heard > max(machine.wake.calls))
        return burst(texts, presence.random, replies.entry.message.ref if is_buried else "")

    def acts(self, address: Address) -> None:
        if wake := self.of(address).machine.wake:
            wake.act()

    def turn_over(self, address: Address, code: str) -> Work:
        return self.of(address).turn_over(code)

    def turn_ended(self, scene: Scene, turn: Turn) -> None:
        """The tool log."""
        if scene.address not in self._presences or not turn.calls:
            return
        jottings = [
            Jotting(
                time.time(),
                "tool",
                well_formed(call.name[:64]) + " ✗" * (not call.succeeded),
                self._jotted(call.arguments),
            )
            for call in turn.calls.values()
        ]
        self._services.database.run(journal.add, scene.address, *jottings)

    def _jotted(self, text: str) -> str:
        with suppress(ValueError, RecursionError):  # some models write Chinese as escapes
            text = json.dumps(json.loads(text), ensure_ascii=False)
        return well_formed(self._services.config.secrets.mask(text)[:_JOTTED])

    def _attend(self, presence: Presence) -> None:
        if self._services.directory.chat(presence.address).mode.is_self_paced:
            presence.stir()
        else:
            self._remove(presence)
            presence.retire()

    def _add(self, address: Address, state: object = None) -> Presence:
        presence = Presence(self._services, self._conversations, self, address, state)
        if state is None and (chat := self._presences.get(address.chat)):
            presence.machine.is_paused = chat.machine.is_paused
        self._keep(presence)
        return presence

    def _keep(self, presence: Presence) -> None:
        self._presences[presence.address] = presence
        self._by_chat.setdefault(presence.address.chat, []).append(presence)

    def _remove(self, presence: Presence) -> None:
        del self._presences[presence.address]
        (topics := self._by_chat[presence.address.chat]).remove(presence)
        if not topics:
            del self._by_chat[presence.address.chat]
