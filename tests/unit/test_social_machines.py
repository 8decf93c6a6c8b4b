"""Both state machines, on a virtual clock, against any order of talk, waiting, outcomes and restarts."""

import math
from dataclasses import replace
from datetime import UTC
from random import Random
from unittest.mock import AsyncMock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_switchboard.config.manners import Manners
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.talk import Heard
from dsh_switchboard.social.machine import MOST_RETRIES, Moment
from dsh_switchboard.social.mingling import SILENCE, SPELL, Mingling
from dsh_switchboard.social.presence import stored_machine
from dsh_switchboard.social.study import Study
from dsh_switchboard.social.waking import FOLLOW_UP, Triggers, Waking

NOON = 1_800_014_400.0
DAY = 86_400


class World:
    """It runs a machine as a Presence does: it looks only when it hears something, or when it was told to."""

    def __init__(self, kind, seed=0, is_group=True, **manners):
        self.machine, self.random, self.now, self.is_group = kind(), Random(seed), NOON, is_group
        self.manners = Manners(**manners)
        self.said, self.calls, self.wakes, self.sends, self.read = 0, set(), [], [], set()
        self.speaks, self.outcome = 1, "done"

    @property
    def moment(self):
        return Moment(self.now, self.random, self.manners, UTC, self.is_group, ("Whale", "小鲸"))

    @property
    def reasons(self):
        return [wake.reason for _, wake in self.wakes]

    def hear(self, text="hello", *, direct=False, sender="1", poke=False):
        self.said += 1
        self.calls |= {self.said} if direct and not poke else set()
        self.machine.hear(Heard(self.said, sender, text, direct, poke), self.moment)
        self.wait(0)

    def wait(self, seconds):
        end = self.now + seconds
        for _ in range(5_000):
            if wake := self.machine.advance(self.moment):
                self._take_turn(wake)
            elif (at := self.machine.next_at(self.moment)) <= end:
                assert at > self.now, "it would spin"
                self.now = at
            else:
                self.now = end
                return
        raise AssertionError("it never comes to rest")

    def restart(self):
        self.machine = stored_machine().validate_json(stored_machine().dump_json(self.machine))

    def _take_turn(self, wake):
        self.wakes.append((self.now, wake))
        self.machine.show(
            {*wake.calls, *range(self.machine.shown + 1, self.said + 1)} - {*self.machine.calls}
        )
        room = self.machine.room(self.moment)
        assert room >= 1, "it woke with no room to answer"
        if count := min(self.speaks, room) * (self.outcome == "done"):
            self.machine.spoke(count, self.moment)
            self.sends += [self.now] * count
        self.restart()
        self.read |= self.machine.turn_over(self.outcome, self.moment)


def most_within(times, seconds):
    return max((sum(start <= at < start + seconds - 1e-3 for at in times) for start in times), default=0)


TALK = st.sampled_from(["hello", "小鲸在吗", "why?", "do you know?", "rust is nice", "哈哈"])
EVENTS = st.lists(
    st.one_of(
        st.tuples(st.just("talk"), TALK, st.integers(1, 12)),
        st.tuples(st.just("mention"), st.integers(1, 30)),
        st.tuples(st.just("wait"), st.sampled_from([1, 5, 20, 61, 200, 400, 1800, 4000, 30_000])),
        st.tuples(st.just("speaks"), st.integers(0, 5)),
        st.tuples(
            st.just("triggers"),
            st.builds(Triggers, st.booleans(), st.booleans(), chance=st.sampled_from([0, 1])),
        ),
        st.tuples(st.just("alarm"), st.sampled_from([60, 7200])),
        st.tuples(st.just("pause"), st.booleans()),
        st.tuples(st.just("restart")),
    ),
    max_size=60,
)
MANNERS = st.fixed_dictionaries(
    {
        "chance": st.sampled_from([None, 0, 1]),
        "wakes_per_hour": st.sampled_from([None, 0, 3]),
        "sends_per_minute": st.sampled_from([1, 8]),
        "sends_per_hour": st.sampled_from([2, 60]),
        "quiet_hours": st.sampled_from(["", "12:30-20:00", "23:00-08:00"]),
    }
)


def play(world, events):
    for kind, *values in events:
        if kind in ("talk", "mention"):
            for _ in range(values[-1]):
                world.hear(values[0] if kind == "talk" else "hi", direct=kind == "mention")
                world.wait(2)
        elif kind == "wait":
            world.wait(*values)
        elif kind == "speaks":
            world.speaks = values[0]
        elif kind == "pause":
            world.machine.is_paused = values[0]
        elif kind == "restart":
            world.restart()
        elif isinstance(world.machine, Waking):
            setattr(
                world.machine,
                *(("triggers", values[0]) if kind == "triggers" else ("alarm_at", world.now + values[0])),
            )


@pytest.mark.parametrize("kind", [Mingling, Waking])
@settings(max_examples=150, deadline=None)
@given(events=EVENTS, manners=MANNERS, seed=st.integers(0, 999))
def test_every_mention_is_shown_every_limit_holds_and_it_comes_to_rest(kind, events, manners, seed):
    world = World(kind, seed, **manners)
    play(world, events)
    world.machine.is_paused = False
    world.wait(4 * DAY)
    world.wait(0)

    assert world.calls <= world.read
    assert most_within(world.sends, 60) <= manners["sends_per_minute"]
    assert most_within(world.sends, 3600) <= manners["sends_per_hour"]
    unasked = [at for at, wake in world.wakes if not wake.calls]
    hourly = kind.default_wakes_per_hour if manners["wakes_per_hour"] is None else manners["wakes_per_hour"]
    assert most_within(unasked, 3600) <= hourly and most_within(unasked, 60) <= kind.wakes_per_minute
    assert not any(Moment(at, world.random, world.manners, UTC).is_quiet for at in unasked)
    assert world.machine.wake is None and world.machine.next_at(world.moment) == math.inf
    assert getattr(world.machine, "phase", "watching") == "watching"


@pytest.mark.parametrize("kind", [Mingling, Waking])
@settings(max_examples=40, deadline=None)
@given(events=EVENTS, seed=st.integers(0, 999))
def test_a_restart_at_any_point_changes_nothing(kind, events, seed):
    steady, restarted = World(kind, seed), World(kind, seed)
    play(steady, events)
    play(restarted, [each for event in events for each in (event, ("restart",))])
    assert (restarted.machine, restarted.wakes) == (steady.machine, steady.wakes)


@pytest.mark.parametrize("kind", [Mingling, Waking])
@settings(max_examples=40, deadline=None)
@given(talk=st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=80), seed=st.integers(0, 999))
def test_topics_share_their_chats_limits_even_when_their_turns_overlap(kind, talk, seed):
    world = World(kind, seed, chance=1, sends_per_minute=3, sends_per_hour=40, wakes_per_hour=3)
    topics, answered = [kind() for _ in range(4)], set()
    for number, (at, direct) in enumerate([*talk, *[(None, False)] * 800], 1):
        world.now += 10
        for index, machine in enumerate(topics):
            moment = replace(world.moment, neighbours=[each for each in topics if each is not machine].copy)
            if index == at:
                machine.hear(Heard(number, "1", "hello", direct, False), moment)
            if wake := machine.wake:  # it began a round ago, as others may have
                count = min(2, machine.room(moment))
                assert count or not wake.calls, "it was left with no room to answer"
                machine.spoke(count, moment)
                world.sends += [world.now] * count
                answered |= {*wake.calls}
                machine.turn_over("done", moment)
            elif wake := machine.advance(moment):
                world.wakes += [world.now] * (not wake.calls)

    assert answered >= {number for number, (_, direct) in enumerate(talk, 1) if direct}
    assert most_within(world.sends, 60) <= 3 and most_within(world.sends, 3600) <= 40
    assert most_within(world.wakes, 3600) <= 3


@pytest.mark.parametrize("kind", [Mingling, Waking])
def test_a_mention_is_answered_within_seconds_when_the_wake_cap_is_spent(kind):
    world = World(kind, chance=1, wakes_per_hour=2)
    for _ in range(30):
        world.hear()
        world.wait(30)
    assert len(world.wakes) == 2
    world.hear(direct=True)
    world.wait(4)
    assert world.reasons[2:] == ["call"]


@pytest.mark.parametrize("kind", [Mingling, Waking])
def test_a_failed_turn_leaves_its_lines_unread_and_is_tried_again_a_few_times(kind):
    world = World(kind, chance=0, openers=False)
    world.outcome = "failed"
    world.hear(direct=True)
    world.wait(DAY)
    assert world.reasons == ["call"] * (1 + MOST_RETRIES) and world.read == set()


def test_social_joins_a_talk_and_takes_leave_of_a_long_one():
    world = World(Mingling, chance=0, wakes_per_hour=999, sends_per_hour=999)
    world.hear("just chatting")
    world.wait(600)
    assert (world.machine.phase, world.wakes) == ("watching", [])
    world.hear("is the whale around")
    began = world.now
    while "farewell" not in world.reasons:
        assert world.machine.phase == "active"
        world.hear()
        world.wait(20)
    assert world.reasons[0] == "call" and set(world.reasons[1:-1]) == {"talk"}
    assert SPELL[0] <= world.now - began <= SPELL[1] + 60 and world.machine.phase == "watching"


def test_social_sometimes_probes_a_silence_and_an_answer_makes_it_stay():
    phases = []
    for seed in range(40):
        world = World(Mingling, seed, chance=0)
        world.hear(direct=True)
        world.wait(SILENCE + 1)
        phases.append(world.machine.phase)
        assert world.reasons == ["call", "probe"][: 1 + (phases[-1] == "probing")]
        world.hear()
        assert world.machine.phase == {"probing": "active", "watching": "watching"}[phases[-1]]
    assert 8 < phases.count("probing") < 24


@pytest.mark.parametrize("kind", [Mingling, Waking])
@pytest.mark.parametrize("openers", [True, False])
def test_it_opens_one_topic_at_most_in_a_group_that_stays_silent(kind, openers):
    counts = []
    for seed in range(20):
        world = World(kind, seed, chance=0, openers=openers)
        world.hear()
        world.wait(7 * DAY)
        counts.append(world.reasons.count("opener"))
    assert max(counts) == openers


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ({"text": "小鲸今天好安静"}, "name"),
        ({"text": "narwhales are odd"}, None),
        ({"text": "有没有人会修水管"}, "question"),
        ({"text": "see https://a.example/x?"}, None),
        ({"text": "I like ＲＵＳＴ"}, "keyword"),
        ({"text": "trust me"}, None),
        ({"sender": "7"}, "speaker"),
        ({"text": "", "direct": True, "poke": True}, "poke"),
    ],
)
def test_autonomous_wakes_for_what_it_chose(line, reason):
    world = World(Waking, chance=0)
    world.machine.triggers = Triggers(keywords=["rust"], speakers=["7"])
    world.hear(**line)
    world.wait(60)
    assert world.reasons == [reason] * bool(reason)


def test_autonomous_hears_the_replies_to_what_it_said_and_then_lurks():
    world = World(Waking, chance=0)
    world.hear(direct=True)
    world.wait(30)
    world.speaks = 0
    world.hear()
    world.wait(FOLLOW_UP)
    world.hear()
    world.wait(60)
    assert world.reasons == ["call", "reply"]


def test_autonomous_is_reminded_once_of_a_mention_that_it_did_nothing_about():
    world = World(Waking, chance=0, openers=False)
    world.speaks = 0
    world.hear(direct=True)
    world.wait(DAY)
    assert world.reasons == ["call", "reminder"]


@pytest.mark.parametrize("kind", [Mingling, Waking])
@pytest.mark.parametrize("outcome", ["done", "failed"])
@pytest.mark.parametrize(("speaks_again", "waiting"), [(False, [2]), (True, [])])
def test_a_mention_read_after_speaking_waits_unless_it_speaks_again(kind, outcome, speaks_again, waiting):
    world = World(kind)
    machine = world.machine
    world.hear(direct=True)
    world.now += 5
    machine.advance(world.moment)
    machine.spoke(1, world.moment)
    world.hear(direct=True)
    machine.show([1, 2])
    if speaks_again:
        machine.spoke(1, world.moment)
    machine.turn_over(outcome, world.moment)
    assert machine.calls == waiting


def test_catching_up_in_silence_sends_nothing_and_swallows_no_mention():
    world = World(Mingling)
    world.hear(direct=True)
    machine, world.machine.order = world.machine, ("digest", "")
    machine.advance(world.moment)
    machine.show([1])
    assert machine.room(world.moment) == 0
    machine.turn_over("done", world.moment)
    assert machine.calls == [1]


async def test_slang_is_looked_for_once_an_hour_however_many_topics_a_group_has():
    world, study = World(Mingling), Study(None, None)
    study.extract = AsyncMock()
    for topic, minutes in (("1", 0), ("2", 30), ("3", 31)):
        world.now += 60 * minutes
        await study.consider(Address("c", "group", "1", topic), Mingling(unstudied=40), world.moment)
    assert study.extract.await_count == 2
