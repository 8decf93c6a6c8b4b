"""Nobody gets more than they were given, whatever the settings and the grants."""

from hypothesis import given
from hypothesis import strategies as st

from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.core import access
from dsh_switchboard.model.chat import Role

PERSON, GROUP = "7", "70"
_ADMISSION = st.sampled_from(["allowlist", "open", "disabled"])
_LISTS = ("owners", "operators", "allow_users", "deny_users", "allow_groups", "deny_groups")
settings = st.fixed_dictionaries(
    {"private": _ADMISSION, "groups": _ADMISSION}
    | dict.fromkeys(_LISTS, st.lists(st.sampled_from([PERSON, GROUP, "8"]), unique=True))
)
grants = st.none() | st.sampled_from(Role)


def roles(written, to_person, to_group):
    """In private, and in the group."""
    rules = ChannelSettings(type="any", **written)
    person = access.standing_of_person(rules, PERSON, to_person)
    group = access.standing_of_group(rules, [GROUP], to_group)
    return access.role_in_private(rules, person), access.role_in_group(group, person)


@given(settings, grants, grants)
def test_deny_lists_and_disabled_chats_win(written, to_person, to_group):
    assert roles(written | {"deny_users": [PERSON]}, to_person, to_group) == (Role.DENIED, Role.DENIED)
    assert roles(written | {"private": "disabled"}, to_person, to_group)[0] is Role.DENIED
    for closed in ({"deny_groups": [GROUP]}, {"groups": "disabled"}):
        assert roles(written | closed, to_person, to_group)[1] is Role.DENIED


@given(settings, grants, grants)
def test_every_role_has_a_source(written, to_person, to_group):
    listed = {"owners": Role.OWNER, "operators": Role.OPERATOR, "allow_users": Role.MEMBER}
    own = max(
        [to_person or Role.STRANGER, *(role for name, role in listed.items() if PERSON in written[name])]
    )
    is_admitted = written["groups"] == "open" or GROUP in written["allow_groups"] or to_group is not None
    in_private, in_group = roles(written, to_person, to_group)
    assert in_private <= max(own, Role.MEMBER if written["private"] == "open" else Role.STRANGER)
    assert in_group <= (max(own, Role.MEMBER) if is_admitted or own is Role.OWNER else Role.STRANGER)


@given(settings, grants, grants)
def test_what_is_said_of_others_changes_nothing(written, to_person, to_group):
    alone = {
        name: [each for each in written[name] if each == (GROUP if "groups" in name else PERSON)]
        for name in _LISTS
    }
    assert roles(written | alone, to_person, to_group) == roles(written, to_person, to_group)


@given(settings, grants, grants)
def test_no_grant_shuts_out_an_owner_of_the_file(written, to_person, to_group):
    owning = {"owners": [PERSON], "deny_users": [], "private": "allowlist"}
    assert roles(written | owning, to_person, to_group)[0] is Role.OWNER
