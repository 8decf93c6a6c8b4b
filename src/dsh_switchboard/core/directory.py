"""Roles and chat settings: config.toml, with what was changed from a chat on top."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from dsh_switchboard.config.settings import Busy, ChannelSettings, ChatSettings, Settings, Trigger
from dsh_switchboard.core import access
from dsh_switchboard.core.modes import AGENT, CHAT, MODES, Mode
from dsh_switchboard.core.names import Names
from dsh_switchboard.i18n import Texts, language_of
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.store import chats
from dsh_switchboard.store.database import Database


@dataclass(frozen=True, slots=True)
class Chat:
    """The settings in force in a chat or topic."""

    mode: Mode
    trigger: Trigger
    busy: Busy
    language: str | None
    workspace: str
    model: str | None
    effort: str
    preset: str
    silent: bool
    """Only owners are heard."""


class Directory:
    def __init__(self, settings: Settings, rules: Mapping[str, ChannelSettings], database: Database) -> None:
        self.rules, self.names = dict(rules), Names(database)
        self._settings, self._database = settings, database
        self._grants: dict[Address, Role] = {}
        self._preferences: dict[Address, dict[str, Any]] = {}
        self._former: dict[Address, Address] = {}
        self._successor: dict[Address, Address] = {}

    async def load(self) -> None:
        self._grants, self._preferences, self._former = await self._database.run(
            lambda db: (chats.all_grants(db), chats.all_preferences(db), chats.all_moves(db))
        )
        await self.names.load()
        self._successor = {old: new for new, old in self._former.items()}

    def standing(self, subject: Address) -> Role:
        """Of a group, or of the person whose private chat this is."""
        return self._standing(subject.chat, self._grants.get(subject.chat))

    def can_grant(self, subject: Address, role: Role) -> bool:
        """False where config.toml says otherwise, and wins."""
        standing = self._standing(subject.chat, role)
        return standing <= Role.STRANGER if role is Role.DENIED else standing is role

    def _standing(self, chat: Address, granted: Role | None) -> Role:
        rules = self.rules.get(chat.channel)
        if rules is None:
            return Role.DENIED
        if chat.is_group:
            ids = {chat.id, self._former.get(chat, chat).id}
            return access.standing_of_group(rules, ids, granted)
        return access.standing_of_person(rules, chat.id, granted)

    def role(self, address: Address, person: Person) -> Role:
        if person.at_console:
            return Role.OWNER
        if person.anonymous or person.is_bot or address.channel not in self.rules:
            return Role.DENIED
        standing = self.standing(address.of_person(person.id))
        if address.is_group:
            return access.role_in_group(self.standing(address), standing)
        return access.role_in_private(self.rules[address.channel], standing)

    def is_admitted(self, address: Address) -> bool:
        return not address.is_group or self.standing(address) is Role.MEMBER

    def may_prompt(self, address: Address, person: Person) -> bool:
        return self.is_admitted(address) and self.role(address, person) >= self.chat(address).mode.heard

    def may_control(self, address: Address, person: Person, principal: Person) -> bool:
        """Steer, stop or answer for a turn of `principal`'s."""
        is_theirs = person.id == principal.id and self.may_prompt(address, person)
        return is_theirs or self.role(address, person) is Role.OWNER

    def keeper_role(self, address: Address) -> Role:
        """Who may change a conversation: one's own private one; a group's, its operators in `agent` mode."""
        if not address.is_group:
            return Role.MEMBER
        return Role.OWNER if self.chat(address).mode.restricted else Role.OPERATOR

    def owners(self, channel: str) -> list[Address]:
        listed = (Address(channel, "private", owner) for owner in self.rules[channel].owners)
        granted = (subject for subject in self._grants if subject.channel == channel)
        return [subject for subject in (*listed, *granted) if self.standing(subject) is Role.OWNER]

    @property
    def owner_chat(self) -> Address | None:
        if self._settings.owner_chat:
            return Address.parse(self._settings.owner_chat)
        return next((owner for channel in self._settings.channels for owner in self.owners(channel)), None)

    def chat(self, address: Address) -> Chat:
        whole = self._settings_of(address.chat)
        own = self._settings_of(address.shown_in) if address.topic else whole
        is_trusted = not address.is_group and self.standing(address) >= Role.OPERATOR
        usual = self.rules.get(address.channel, ChannelSettings).default_mode
        chosen = AGENT.name if address.is_task else own.mode or whole.mode or usual
        mode = MODES[chosen] if chosen else AGENT if is_trusted else CHAT
        return Chat(
            mode=mode,
            trigger=own.trigger or whole.trigger or mode.trigger,
            busy=own.busy or whole.busy or self._settings.busy or mode.busy,
            language=own.language or whole.language,
            workspace=str(own.workspace or whole.workspace or self._settings.workspace),
            model=own.model or whole.model,
            effort=own.effort or whole.effort or self._settings.harness.effort or mode.effort,
            preset=own.preset or whole.preset or self._settings.harness.preset,
            silent=bool(whole.silent or own.silent),
        )

    def texts(self, address: Address, person: Person | None = None) -> Texts:
        spoken = language_of(person.language) if person else None
        return Texts(self.chat(address).language or spoken or self._settings.language)

    def current(self, address: Address) -> Address:
        """Where a chat is now, if the platform has renumbered it."""
        moved = self._successor.get(address.chat) if self._successor else None
        return replace(moved, topic=address.topic) if moved else address

    def granted(self, subject: Address) -> Role | None:
        """What was decided from a chat or the console, whatever the file says."""
        return self._grants.get(subject)

    def listed(self, channel: str) -> list[Address]:
        """Everyone, and every group, that the file or a grant names."""
        rules = self.rules[channel]
        people = (*rules.owners, *rules.operators, *rules.allow_users, *rules.deny_users)
        written = [Address(channel, "private", each) for each in people]
        written += [
            self.current(Address(channel, "group", g)) for g in (*rules.allow_groups, *rules.deny_groups)
        ]
        return list(dict.fromkeys([*written, *(each for each in self._grants if each.channel == channel)]))

    def preferred(self, address: Address) -> Mapping[str, Any]:
        """The settings stored on top of the file's."""
        return self._preferences.get(address.shown_in, {})

    async def grant(self, subject: Address, role: Role) -> None:
        await self._database.run(chats.grant, subject.chat, role)
        self._grants[subject.chat] = role

    async def prefer(self, address: Address, **changes: str | bool | None) -> None:
        """None takes a setting back to what the file says."""
        address = address.shown_in
        merged = self._preferences.get(address, {}) | changes
        settings = self._preferences[address] = {
            name: value for name, value in merged.items() if value is not None
        }
        await self._database.run(chats.prefer, address, settings)

    async def move(self, old: Address, new: Address) -> None:
        if old not in self._successor:
            await self._database.run(chats.move, old, new)
            await self.load()

    def _settings_of(self, address: Address) -> ChatSettings:
        former = replace(self._former.get(address.chat, address), topic=address.topic)
        written = (
            self._settings.chats.get(address.key) or self._settings.chats.get(former.key) or _NOTHING_SET
        )
        stored = self._preferences.get(address)
        return written.model_copy(update=stored) if stored else written


_NOTHING_SET = ChatSettings.model_construct()
