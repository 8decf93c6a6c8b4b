"""The pure decisions: access, recovery, rates, prompts and answers."""

import pytest

from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.core import access
from dsh_switchboard.core.ask_texts import read_answer
from dsh_switchboard.core.outcome import MOST_RERUNS, READ_ONLY_TOOLS, Move, answer_of, next_move
from dsh_switchboard.core.prompt import prompt_for
from dsh_switchboard.core.slots import Slots
from dsh_switchboard.model.ask import Answer, Option, Question
from dsh_switchboard.model.channel import Rate
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Message, Quote
from dsh_switchboard.model.rates import Allowance, Pacer
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.turn import Ending, Origin, Reply, ToolCall, Turn
from dsh_switchboard.net.addresses import are_public

DENIED, STRANGER, MEMBER, OPERATOR, OWNER = Role


def entry(text="hi", quote=None, **fields):
    return Entry(Message("1", Address("c", "private", "7"), Person("7"), text, 0, quote=quote), 0, **fields)


@pytest.mark.parametrize(
    ("rules", "granted", "in_private", "in_admitted_group", "in_other_group"),
    [
        ({}, None, STRANGER, MEMBER, STRANGER),
        ({"allow_users": 7}, None, MEMBER, MEMBER, STRANGER),
        ({"operators": 7}, None, OPERATOR, OPERATOR, STRANGER),
        ({"owners": 7}, DENIED, OWNER, OWNER, OWNER),
        ({"owners": 7, "deny_users": 7}, OWNER, DENIED, DENIED, DENIED),
        ({"operators": 7}, DENIED, DENIED, DENIED, DENIED),
        ({"private": "open", "groups": "open"}, None, MEMBER, MEMBER, MEMBER),
        ({"private": "disabled", "groups": "disabled"}, OWNER, DENIED, DENIED, DENIED),
        ({"groups": "open", "deny_groups": 1}, OPERATOR, OPERATOR, DENIED, OPERATOR),
    ],
)
def test_roles(rules, granted, in_private, in_admitted_group, in_other_group):
    rules = ChannelSettings(type="any", allow_groups=[1], **rules)
    person = access.standing_of_person(rules, "7", granted)
    in_groups = [access.role_in_group(access.standing_of_group(rules, [g], None), person) for g in "12"]
    assert [access.role_in_private(rules, person), *in_groups] == [
        in_private,
        in_admitted_group,
        in_other_group,
    ]


@pytest.mark.parametrize(
    ("tools", "fields", "move"),
    [
        ([], {}, Move.RERUN),
        (["read", "web_fetch"], {}, Move.RERUN),
        (["read", "bash"], {}, Move.OFFER),
        (["subagent"], {}, Move.OFFER),
        (["never_heard_of"], {}, Move.OFFER),
        ([], {"origin": Origin.SCHEDULE}, Move.RERUN),
        ([], {"origin": Origin.GOAL}, Move.OFFER),
        ([], {"reruns": MOST_RERUNS - 1}, Move.RERUN),
        ([], {"reruns": MOST_RERUNS}, Move.OFFER),
    ],
)
def test_an_interrupted_turn_runs_again_only_if_it_can_have_changed_nothing(tools, fields, move):
    turn = Turn(1, 0, calls={name: ToolCall(name, "{}") for name in tools}, ending=Ending.INTERRUPTED)
    assert next_move(turn, entry(**fields), READ_ONLY_TOOLS) is move


def test_a_turn_interrupted_after_its_last_word_is_answered():
    turn = Turn(1, 0, calls={"1": ToolCall("bash", "{}")}, awaits_model=False, ending=Ending.INTERRUPTED)
    assert next_move(turn, entry(), READ_ONLY_TOOLS) is Move.ANSWER


def test_the_answer_leaves_out_remarks_about_work_but_not_a_report_beside_a_checklist():
    replies = [Reply("Let me look.", ("bash",)), Reply("The report.", ("todo_write",)), Reply("Done.")]
    assert answer_of(Turn(1, 0, replies=replies)) == "The report.\n\nDone."


def test_a_quote_cannot_call_a_skill_but_the_sender_can():
    prompt = prompt_for(entry("use /deploy", Quote(Person("8"), "/deploy see /etc/hosts")), OWNER)
    assert prompt.split("\n")[1:] == ["∕deploy see /etc/hosts", "⟦End of quote⟧", "use /deploy"]


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("2", Answer("q", ("B",))),
        ("２、1", Answer("q", ("B", "A"))),
        ("a", Answer("q", ("A",))),
        ("3", Answer("q", text="3")),
        ("2 please", Answer("q", text="2 please")),
    ],
)
def test_reading_an_answer(typed, answer):
    assert read_answer(Question("q", "?", (Option("A"), Option("B")), several=True), typed) == answer


def test_a_pacer_keeps_every_window_and_leaves_room_for_answers():
    pacer = Pacer([Rate(1, 1), Rate(4, 60)])
    for now in (0, 2):
        pacer.record(now)
    assert (pacer.wait(2.25), pacer.wait(3), pacer.wait(3, share=0.5)) == (0.75, 0, 57)


def test_an_allowance_recovers_and_forgets():
    allowance = Allowance(Rate(2, 10), keys=2)
    assert [allowance.take("a", now) for now in (0, 1, 2, 10)] == [True, True, False, True]
    assert [allowance.take(key, 10) for key in "abca"] == [False, True, True, True]


def test_slots_go_to_whoever_waited_longest():
    slots, granted = Slots(lambda: 1), []
    assert [slots.take("host", name, lambda name=name: granted.append(name)) for name in "aabcd"] == [
        True,
        True,
    ] + [False] * 3
    for name in "bac":
        slots.release(name)
    assert granted == ["c", "d"]


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "10.0.0.1", "169.254.1.1", "100.64.0.1", "::ffff:10.0.0.1", "fe80::1"]
)
def test_one_private_address_makes_a_name_private(address):
    assert are_public(["198.18.0.9"]) and not are_public(["198.18.0.9", address])
