"""Who qq-bridge heard. Where Switchboard cannot say the same, it hears fewer."""

from __future__ import annotations

from dataclasses import dataclass

from dsh_switchboard.importer.bridge import Bridge
from dsh_switchboard.importer.old import Old


@dataclass(frozen=True, slots=True)
class _Lists:
    """Of one kind of chat."""

    allowed: list[str]
    denied: list[str]
    is_open: bool

    @classmethod
    def read(cls, old: Old, names: tuple[str, str], opens_when_empty: bool) -> _Lists:
        allowed, denied = (old.numbers(*(f"{side}.{name}" for name in names)) for side in ("allow", "deny"))
        return cls([each for each in allowed if each not in denied], denied, opens_when_empty and not allowed)

    def admits(self, number: str) -> bool:
        return number in self.allowed or (self.is_open and number not in self.denied)


def admit_only(owner: str | None, bridge: Bridge) -> list[str]:
    """As closed-agent did, whatever the lists said. Returns the chats."""
    bridge.channel |= {"owners": [owner] if owner else [], "groups": "disabled"}
    bridge.differences.append("As in closed-agent, only the owner's private chat is heard.")
    return [f"private:{owner}"] if owner else []


def admit_listed(old: Old, owner: str | None, bridge: Bridge, *, is_silent: bool) -> list[str]:
    """Returns the chats that can be named."""
    opens = old.raw("allowAllWhenEmpty") is True
    old.skip("allowAllWhenEmpty")
    if opens and is_silent:
        opens = False
        bridge.left_behind.append("allowAllWhenEmpty: the bot was silent, and only a listed chat can be.")
    people = _Lists.read(old, ("private", "privates"), opens)
    groups = _Lists.read(old, ("groups", "group"), opens)
    ignored = [each for each in old.numbers("ignore.sendQQ") if each != owner]
    has_private = people.is_open or bool(people.allowed)
    owner = _owner(owner, people, bridge, has_private=has_private)
    denied = [each for each in dict.fromkeys(people.denied + ignored) if each != owner]
    members = [each for each in people.allowed if each not in denied]
    bridge.channel |= {
        "owners": [owner] if owner else [],
        "private": "open" if people.is_open else "disabled" if owner and not has_private else None,
        "groups": "open" if groups.is_open else None,
        "allow_users": [each for each in members if each != owner],
        "allow_groups": groups.allowed,
        "deny_users": denied,
        "deny_groups": groups.denied,
    }
    if set(denied) - set(ignored):
        bridge.differences.append("Someone who was denied in private is now unheard in groups too.")
    if people.is_open or groups.is_open:
        bridge.differences.append(
            "Chats that only allowAllWhenEmpty admitted start in chat mode, with no persona or slang, "
            "and a group must mention the bot. Send /mode and /role in each."
        )
    # Left without a mode, the owner's private chat would have a shell.
    private = dict.fromkeys([owner, *members] if owner else members)
    return [*(f"private:{each}" for each in private), *(f"group:{each}" for each in groups.allowed)]


def _owner(owner: str | None, people: _Lists, bridge: Bridge, *, has_private: bool) -> str | None:
    """Ours is heard in private whenever anyone is. Theirs was bound by the lists."""
    if owner and has_private and not people.admits(owner):
        bridge.left_behind.append(
            f"The owner, {owner}, whom the lists kept out of private chat. "
            "Adding them to owners lets them in there, with a shell."
        )
        return None
    if owner:
        bridge.differences.append(
            "The owner has no shell, but can now get one with /mode agent, and admit chats with /allow."
        )
    if owner and not has_private:
        bridge.differences.append(
            'Nobody was heard in private, not even the owner. Remove private = "disabled" to change that.'
        )
    return owner
