"""The limits of the self-paced modes, from both sides. The figures are the manual's."""

import asyncio
import time
from datetime import UTC
from random import Random
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import pytest
from pydantic import ValidationError

from dsh_switchboard.config.manners import Manners
from dsh_switchboard.config.settings import SocialSettings
from dsh_switchboard.core import forgetting
from dsh_switchboard.core.instructions import system_prompt
from dsh_switchboard.core.modes import CHAT, SOCIAL
from dsh_switchboard.core.operations.authoring import Authoring, behaviour_backups
from dsh_switchboard.core.running import RunningTurn
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.records import Entry, SessionRecord
from dsh_switchboard.model.talk import Heard, Memory, Term
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.social.bursts import split_burst
from dsh_switchboard.social.machine import Moment, Wake
from dsh_switchboard.social.mingling import Mingling
from dsh_switchboard.social.presence import Presence, stored_machine
from dsh_switchboard.social.study import Study
from dsh_switchboard.social.tools.folders import _best_passages
from dsh_switchboard.social.tools.speaking import SendMessages
from dsh_switchboard.social.waking import Waking
from dsh_switchboard.store import lines, memories, sessions, slang, stickers
from tests.support.parts import (
    ANN,
    DAY,
    GROUP,
    HOUR,
    MIB,
    MINUTE,
    PRIVATE,
    MemoryDatabase,
    config_in,
    message,
    services_with,
)
from tests.support.virtual_time import EPOCH, on_virtual_time

SHORTEST, LONGEST = 0.0, 1.0


def at(seconds, luck=LONGEST, **manners):
    """Every draw is `luck`: with SHORTEST whatever may happen does, and with LONGEST nothing."""
    random = Random()
    random.random = lambda: luck
    return Moment(EPOCH + seconds, random, Manners(**manners), UTC)


def hear(machine, moment, *, is_call=False):
    machine.hear(Heard(machine.heard + 1, "7", "hello", is_call), moment)


def wakes_at(machine, seconds, luck=LONGEST):
    return machine.advance(at(seconds - 0.1, luck)) is None and machine.advance(at(seconds, luck))


def active(luck=LONGEST):
    (machine := Mingling()).join(at(0, luck))
    machine.spoke(1, at(0))
    return machine


def phase_at(machine, moment):
    machine.advance(moment)
    return machine.phase


@pytest.mark.parametrize(("luck", "seconds"), [(SHORTEST, 1), (LONGEST, 4)])
def test_a_call_is_answered_after_one_to_four_seconds(luck, seconds):
    hear(machine := Mingling(), at(0, luck), is_call=True)
    assert wakes_at(machine, seconds).reason == "call"


def test_a_failed_call_is_tried_five_more_times_over_half_an_hour():
    hear(machine := Waking(), at(-4), is_call=True)
    for minutes in (0, 1, 3, 7, 15, 31):
        assert wakes_at(machine, minutes * MINUTE).calls == [1]
        machine.turn_over("failed", at(minutes * MINUTE))
    assert machine.owed() == []


@pytest.mark.parametrize(("luck", "seconds"), [(SHORTEST, 8), (LONGEST, 30)])
def test_when_active_it_reads_every_8_to_30_s(luck, seconds):
    hear(machine := active(), at(0, luck))
    assert wakes_at(machine, seconds).reason == "talk"


@pytest.mark.parametrize(("luck", "then"), [(0.399, "probing"), (0.4, "watching")])
def test_after_6_quiet_minutes_it_probes_four_times_in_ten(luck, then):
    machine = active()
    assert [phase_at(machine, at(6 * MINUTE + more, luck)) for more in (-0.1, 0)] == ["active", then]


def test_a_probe_waits_2_minutes():
    (machine := active()).advance(at(6 * MINUTE, SHORTEST))
    machine.turn_over("done", at(7 * MINUTE))
    assert [phase_at(machine, at(9 * MINUTE + more)) for more in (-0.1, 0)] == ["probing", "watching"]


@pytest.mark.parametrize(("luck", "minutes"), [(SHORTEST, 20), (LONGEST, 50)])
def test_it_leaves_after_20_to_50_minutes(luck, minutes):
    hear(machine := active(luck), at(minutes * MINUTE - 1))
    assert wakes_at(machine, minutes * MINUTE).reason == "farewell"


@pytest.mark.parametrize(("silence", "opens"), [(30 * MINUTE - 0.1, False), (30 * MINUTE, True)])
def test_a_topic_is_opened_after_30_quiet_minutes(silence, opens):
    machine = Mingling(heard_at=EPOCH, opener_at=EPOCH + silence)
    assert bool(machine.advance(at(silence, SHORTEST))) is opens


@pytest.mark.parametrize(("kind", "chance"), [(Mingling, 0.1), (Waking, 0.05)])
def test_it_looks_in_by_its_chance(kind, chance):
    for luck, looks in ((chance - 0.001, True), (chance, False)):
        hear(machine := kind(), at(0, luck))
        assert bool(machine.advance(at(MINUTE))) is looks


@pytest.mark.parametrize(("seconds", "is_heard"), [(5 * MINUTE - 0.1, True), (5 * MINUTE, False)])
def test_autonomous_hears_everything_for_five_minutes_after_speaking(seconds, is_heard):
    (machine := Waking()).spoke(1, at(0))
    hear(machine, at(seconds))
    assert bool(machine.advance(at(seconds + MINUTE))) is is_heard


@pytest.mark.parametrize(
    ("kind", "most", "seconds"), [(Mingling, 60, HOUR), (Waking, 12, HOUR), (Waking, 1, MINUTE)]
)
def test_so_many_turns_that_nobody_called_for_begin_in_a_window(kind, most, seconds):
    machine, step = kind(), 20 if kind is Mingling else MINUTE
    for now in range(0, most * step, step):
        machine.urge, machine.urge_at = "talk", EPOCH + now
        assert machine.advance(at(now))
        machine.turn_over("done", at(now))
    machine.urge = "talk"
    assert wakes_at(machine, seconds)


@pytest.mark.parametrize(("most", "unasked", "seconds"), [(8, 5, MINUTE), (60, 40, HOUR)])
def test_a_third_of_the_sends_is_kept_for_calls(most, unasked, seconds):
    for wake, share in ((Wake("call", [1]), most), (Wake("talk", []), unasked)):
        (machine := Mingling(wake=wake)).spoke(share - 1, at(0))
        assert machine.room(at(seconds - 0.1)) == 1
        machine.spoke(1, at(0))
        assert machine.room(at(seconds - 0.1)) == 0 < machine.room(at(seconds))


def test_a_reply_is_five_messages_at_most():
    assert split_burst("1\n2\n3\n4\n5", 8) == list("12345")
    assert split_burst("1\n2\n3\n4\n5\n6", 8) == [*"1234", "5\n6"]
    SendMessages(messages=list("12345"))
    with pytest.raises(ValidationError, match="at most 5"):
        SendMessages(messages=list("123456"))


def presence_of(tmp_path, machine, mode, conversation):
    services = services_with(config_in(tmp_path))
    services.directory.chat.return_value = MagicMock(mode=mode, manners=Manners(), silent=False)
    conversations = MagicMock(get=lambda _address: conversation)
    state = stored_machine().dump_python(machine, mode="json")
    return services, Presence(services, conversations, MagicMock(study=AsyncMock()), GROUP, state)


@pytest.mark.parametrize(("age", "is_stopped"), [(15 * MINUTE - 0.1, False), (15 * MINUTE + 0.1, True)])
@on_virtual_time
async def test_a_turn_is_stopped_after_15_minutes(tmp_path, age, is_stopped):
    conversation = AsyncMock(backlog=[Entry(message(is_wake=True), 0)])
    services, presence = presence_of(tmp_path, Mingling(wake=Wake("talk", [])), SOCIAL, conversation)
    turn = Turn(1, time.time() - age)
    running = RunningTurn(services, MagicMock(), MagicMock(), turn, MagicMock())
    conversation.sessions = [SimpleNamespace(running=running)]
    presence.stir()
    await asyncio.sleep(0.01)
    assert conversation.refuse.called is is_stopped
    await asyncio.sleep(30)  # until its next look
    assert conversation.refuse.call_args.args[1].code == "TURN_TIMEOUT"


def talk(services, texts):
    said = [Message(str(n), GROUP, ANN, text, time.time(), str(n)) for n, text in enumerate(texts)]
    lines.add(services.database.db, said, set())


@pytest.mark.parametrize("calls", [20, 21])
@on_virtual_time
async def test_the_last_20_calls_are_answered_after_a_change_to_chat_mode(tmp_path, calls):
    numbers, conversation = range(1, calls + 1), AsyncMock(backlog=[])
    services, presence = presence_of(tmp_path, Mingling(calls=list(numbers)), CHAT, conversation)
    talk(services, map(str, numbers))
    presence.retire()
    await asyncio.sleep(1)
    answered = [int(call.args[0].message.text) for call in conversation.submit.call_args_list]
    assert answered == list(numbers[-20:])


async def test_slang_is_looked_for_after_40_messages_and_once_an_hour():
    machine, study = Mingling(), Study(None, None)
    study.extract = AsyncMock()
    for more, seconds, looks in ((39, 0, 0), (1, 0, 1), (40, HOUR - 1, 1), (0, HOUR, 2), (39, DAY, 2)):
        for _ in range(more):
            hear(machine, at(seconds))
        await study.consider(GROUP, machine, at(seconds))
        assert study.extract.await_count == looks


async def test_a_term_is_researched_once_it_was_seen_twice(tmp_path):
    services = services_with(config_in(tmp_path))
    talk(services, ["that is yyds"])
    for term in ("yyds", "xswl"):
        slang.note(services.database.db, GROUP, Term(term))
    study = Study(services, MagicMock())
    study.research = AsyncMock()
    await study.extract(GROUP)
    study.research.assert_awaited_once_with(GROUP, ["yyds"])


@pytest.mark.parametrize(
    ("kind", "most"), [("topic", 20), ("thought", 20), ("impression", 200), ("note", 400)]
)
def test_memory_holds_so_many_and_then_drops_the_oldest(kind, most):
    db = MemoryDatabase().db
    for numbers, oldest in ((range(most), "0"), ([most], "1")):
        for name in map(str, numbers):
            memories.add(db, GROUP, Memory(kind, name, 0, name))
        assert memories.of(db, GROUP, 0)[-1].text == oldest


@pytest.mark.parametrize(("kind", "seconds"), [("topic", DAY), ("thought", 2 * HOUR)])
def test_a_memory_fades(kind, seconds):
    memories.add(db := MemoryDatabase().db, GROUP, Memory(kind, "whales", 0))
    assert memories.of(db, GROUP, seconds - 1) and not memories.of(db, GROUP, seconds)


def test_there_is_room_for_200_stickers_of_the_owners_and_200_in_a_chat():
    db = MemoryDatabase().db
    for owner in (None, GROUP):
        kept = [stickers.add(db, owner, bytes(number), "") is not None for number in range(201)]
        assert kept == [True] * 200 + [False]


@pytest.mark.parametrize(("more", "is_found"), [(0, True), (1, False)])
def test_knowledge_is_16_mib(tmp_path, more, is_found):
    (folder := tmp_path / "knowledge").mkdir()
    with (folder / "a.txt").open("wb") as filler:
        filler.truncate(16 * MIB - len("whale") + more)
    (folder / "b.txt").write_text("whale")
    assert _best_passages(config_in(tmp_path), folder, "whale") == [("b.txt", "whale")] * is_found


@pytest.mark.parametrize("length", [8_000, 8_001])
def test_the_first_8000_characters_of_a_persona_are_used(tmp_path, length):
    config = config_in(tmp_path)
    config.home.personas.mkdir(exist_ok=True)
    (config.home.personas / "long.md").write_text("鲸" * length, encoding="utf-8")
    chat = SimpleNamespace(mode=CHAT, language="en", briefing="", manners=Manners(persona="long"))
    assert system_prompt(services_with(config), chat, "").count("鲸") == 8_000


async def test_a_behaviour_keeps_ten_backups(tmp_path):
    services = services_with(config_in(tmp_path))
    services.directory.role.return_value = Role.OWNER
    for versions, oldest in ((range(11), "0"), ([11], "1")):
        for version in versions:
            await Authoring(services, None, PRIVATE, ANN).save_behaviour(SOCIAL, str(version))
        assert behaviour_backups(services.config.home, SOCIAL)[-1][1].read_text() == oldest


def test_history_is_kept_for_7_days_at_least():
    SocialSettings(history_days=7)
    with pytest.raises(ValidationError, match="equal to 7"):
        SocialSettings(history_days=6)


@pytest.mark.parametrize(("age", "is_erased"), [(30 * DAY - 1, False), (30 * DAY + 1, True)])
@on_virtual_time
async def test_a_restricted_session_is_erased_30_days_after_it_began(tmp_path, age, is_erased):
    services = services_with(config_in(tmp_path))
    record = SessionRecord("s", GROUP, True, "", ANN, "", "", used_at=EPOCH, begun_at=EPOCH - age)
    sessions.make_current(services.database.db, record)
    await forgetting.sweep(services, MagicMock(discard=AsyncMock()))
    assert (sessions.get(services.database.db, "s") is None) is is_erased
