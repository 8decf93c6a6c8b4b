"""Who is what, where: pure functions of a channel's settings and what was granted from a chat."""

from __future__ import annotations

from collections.abc import Collection

from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.model.chat import Role


def standing_of_person(rules: ChannelSettings, person_id: str, granted: Role | None) -> Role:
    if person_id in rules.deny_users:
        return Role.DENIED
    if person_id in rules.owners:
        return Role.OWNER  # the file is the way back in, whatever was said in a chat
    if granted is Role.DENIED:
        return Role.DENIED
    if person_id in rules.operators:
        return max(Role.OPERATOR, granted or Role.STRANGER)
    return max(Role.MEMBER if person_id in rules.allow_users else Role.STRANGER, granted or Role.STRANGER)


def standing_of_group(rules: ChannelSettings, ids: Collection[str], granted: Role | None) -> Role:
    """MEMBER if it is admitted, STRANGER if an owner could admit it, else DENIED."""
    if rules.groups == "disabled" or any(group_id in rules.deny_groups for group_id in ids):
        return Role.DENIED
    if granted is not None:
        return Role.STRANGER if granted is Role.DENIED else Role.MEMBER
    listed = any(group_id in rules.allow_groups for group_id in ids)
    return Role.MEMBER if listed or rules.groups == "open" else Role.STRANGER


def role_in_private(rules: ChannelSettings, person: Role) -> Role:
    if rules.private == "disabled" or person is Role.DENIED:
        return Role.DENIED
    return max(person, Role.MEMBER) if rules.private == "open" else person


def role_in_group(group: Role, person: Role) -> Role:
    if Role.DENIED in (group, person):
        return Role.DENIED
    if group is Role.MEMBER:
        return max(person, Role.MEMBER)
    return Role.OWNER if person is Role.OWNER else Role.STRANGER
