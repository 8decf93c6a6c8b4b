"""Roles and chat settings: config.toml, with what was changed from a chat on top."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cachetools import FIFOCache

from dsh_switchboard.config.load import Config
from dsh_switchboard.config.manners import Manners
from dsh_switchboard.config.settings import Busy, ChannelSettings, ChatSettings, Settings, Trigger
from dsh_switchboard.core import access
from dsh_switchboard.core.modes import AGENT, BACKSTAGE_MODES, CHAT, MODES, Mode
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
    manners: Manners
    briefing: str
    placement: tuple[str, str | None]
    """The mode by which its host is chosen, and the host that it is pinned to."""
    allowed_tools: frozenset[str] | None
    """Of the Harness's own; None means its full preset."""


class Directory:
    def __init__(self, config: Config, rules: Mapping[str, ChannelSettings], database: Database) -> None:
        self.rules, self.names = dict(rules), Names(database)
        self._config, self._database = config, database
        self._grants: dict[Address, Role] = {}
        self._preferences: dict[Address, dict[str, Any]] = {}
        self._former: dict[Address, Address] = {}
        self._successor: dict[Address, Address] = {}
        self._chats: FIFOCache[Address, Chat] = FIFOCache(_MOST_CACHED)

    async def load(self) -> None:
        self._grants, self._preferences, self._former = await self._database.run(
            lambda db: (chats.all_grants(db), chats.all_preferences(db), chats.all_moves(db))
        )
        await self.names.load()
        self._successor = {old: new for new, old in self._former.items()}
        self._chats.clear()

    def settings_changed(self) -> None:
        self._chats.clear()

    def set_rules(self, channel: str, rules: ChannelSettings | None) -> None:
        self.rules = {name: each for name, each in (self.rules | {channel: rules}).items() if each}
        self._chats.clear()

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
        if (chat := self._chats.get(address)) is None:
            chat = self._chats[address] = self._resolve(address)
        return chat

    def _resolve(self, address: Address) -> Chat:
        if backstage := BACKSTAGE_MODES.get(address.topic):
            bare = replace(
                self.chat(address.chat), manners=_NOTHING_SET, briefing="", effort=backstage.effort
            )
            placement = bare.placement if bare.mode.restricted else (CHAT.name, None)
            return replace(bare, mode=backstage, allowed_tools=backstage.allowed_tools, placement=placement)
        whole = self._settings_of(address.chat)
        own = self._settings_of(address.shown_in) if address.topic else whole
        is_trusted = not address.is_group and self.standing(address) >= Role.OPERATOR
        usual = next(iter(self.rules.get(address.channel, ChannelSettings).only_modes), None)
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
            manners=_manners(self._settings.social if mode.restricted else _NOTHING_SET, whole, own),
            briefing=own.briefing or whole.briefing,
            placement=(mode.name, own.harness or whole.harness),
            allowed_tools=None
            if mode.allowed_tools is None
            else mode.allowed_tools.union(whole.tools, own.tools),
        )

    def is_discreet(self, address: Address) -> bool:
        """A group in which the agent passes as a member is shown no progress, errors or notices."""
        return address.is_group and self.chat(address).mode.is_self_paced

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
        self._chats.clear()

    async def prefer(self, address: Address, **changes: object) -> None:
        """None takes a setting back to what the file says."""
        address = address.shown_in
        merged = self._preferences.get(address, {}) | changes
        settings = self._preferences[address] = {
            name: value for name, value in merged.items() if value is not None
        }
        self._chats.clear()
        await self._database.run(chats.prefer, address, settings)

    async def move(self, old: Address, new: Address) -> None:
        if old not in self._successor:
            await self._database.run(chats.move, old, new)
            await self.load()

    @property
    def _settings(self) -> Settings:
        return self._config.settings

    def _settings_of(self, address: Address) -> ChatSettings:
        former = replace(self._former.get(address.chat, address), topic=address.topic)
        written = (
            self._settings.chats.get(address.key) or self._settings.chats.get(former.key) or _NOTHING_SET
        )
        stored = self._preferences.get(address)
        return written.model_copy(update=stored) if stored else written


def _manners(*layers: Manners) -> Manners:
    """Later layers win, in what they set."""
    chosen = {
        name: getattr(each, name) for each in layers for name in each.model_fields_set if name in _MANNERS
    }
    return _NOTHING_SET.model_copy(update=chosen) if chosen else _NOTHING_SET


_MOST_CACHED = 5_000
_MANNERS = frozenset(Manners.model_fields)
_NOTHING_SET = ChatSettings.model_construct()
