"""The limits on messages, turns, tasks and budgets, from both sides. The figures are the manual's."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import pytest

from dsh_switchboard.channels import settings_model
from dsh_switchboard.channels.feishu.channel import FeishuChannel
from dsh_switchboard.channels.telegram.channel import TelegramChannel
from dsh_switchboard.core.asks import Asks
from dsh_switchboard.core.backlog import Backlog
from dsh_switchboard.core.compaction import Compaction
from dsh_switchboard.core.conversation import Conversation
from dsh_switchboard.core.intake import Intake
from dsh_switchboard.core.modes import AGENT, CHAT
from dsh_switchboard.core.outcome import Move, next_move
from dsh_switchboard.core.progress import Progress
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.slots import Slots
from dsh_switchboard.core.workspaces import Workspace
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.ask import Approval, Question
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.turn import Ending, Request, Turn, Usage
from dsh_switchboard.spend.budgets import Budgets
from dsh_switchboard.store import inbox, ledger, retention
from dsh_switchboard.tasks.service import TaskService
from dsh_switchboard.tasks.wire import Rejection, Run
from tests.support.parts import (
    ANN,
    DAY,
    GROUP,
    HOUR,
    MINUTE,
    PRIVATE,
    config_in,
    message,
    said,
    services_with,
)
from tests.support.virtual_time import EPOCH, comes_at, ends_at, on_virtual_time

SCENE = Scene(PRIVATE, "session", False, "", ANN)


@pytest.fixture
def services(tmp_path):
    services = services_with(config_in(tmp_path))
    services.directory.chat.return_value = MagicMock(mode=AGENT, silent=False)
    services.delivery.capabilities.return_value = TelegramChannel.capabilities
    services.delivery.screen.return_value = None
    return services


def intake_of(services, role, waiting=0):
    services.directory.role.return_value = role
    services.directory.chat.return_value.mode = CHAT
    services.asks.as_command.return_value = None
    services.delivery.is_logged.return_value = False
    conversation = AsyncMock(backlog=Backlog(services, PRIVATE))
    for _ in range(waiting):
        conversation.backlog.add(Entry(message(), 0))
    return Intake(services, MagicMock(get=lambda _address: conversation), None, None), conversation.submit


@pytest.mark.parametrize(
    ("length", "waiting", "refusal"), [(200_000, 249, ""), (200_001, 0, "200,000"), (1, 250, "250")]
)
async def test_a_message_has_200000_characters_and_250_may_wait(services, length, waiting, refusal):
    intake, submit = intake_of(services, Role.OWNER, waiting)
    await intake.receive([message("x" * length)])
    assert submit.called is not bool(refusal)
    assert [refusal in each.markdown for each in said(services)] == [True] * bool(refusal)


@on_virtual_time
async def test_a_member_who_is_too_fast_is_told_once_a_minute(services):
    intake, submit = intake_of(services, Role.MEMBER)
    await intake.receive([message(number=number) for number in range(30)])
    for number, (seconds, told) in enumerate([(0, 1), (MINUTE - 0.1, 1), (0.2, 2)], 30):
        await asyncio.sleep(seconds)
        await intake.receive([message(number=number)])
        assert (submit.await_count, len(said(services))) == (30, told)


@on_virtual_time
async def test_an_answered_message_is_known_for_seven_days(services):
    db = services.database.db
    inbox.add(db, entry := Entry(message(), 0))
    inbox.finish(db, [entry])
    for seconds, is_new in ((7 * DAY - 1, False), (7 * DAY + 1, True)):
        retention.sweep(db, EPOCH + seconds, 30)
        assert inbox.add(db, Entry(message(), 0)) is is_new


def conversation_with(services, session, age=0):
    """It has one message waiting, for that session."""
    conversation = Conversation(services, PRIVATE, MagicMock())
    conversation.current_for = AsyncMock(return_value=session)
    conversation.backlog.add(Entry(message(), time.time() - age))
    services.slots = Slots(lambda: 1)
    services.tasks.spawn(conversation.run())
    return conversation


@pytest.mark.parametrize(("age", "runs"), [(HOUR - 1, True), (HOUR + 1, False)])
@on_virtual_time
async def test_an_instruction_over_an_hour_old_is_asked_about(services, age, runs):
    session = AsyncMock(**{"prompt.side_effect": asyncio.CancelledError})
    conversation_with(services, session, age)
    await asyncio.sleep(0.1)
    assert (session.prompt.called, [each.code for each in said(services)]) == (runs, ["STALE"] * (not runs))


@on_virtual_time
async def test_a_sender_is_told_once_after_the_harness_has_been_away_for_10_s(services):
    services.harness_for.return_value = SimpleNamespace(problem=None, ready=asyncio.Event())
    conversation_with(services, AsyncMock(**{"prompt.side_effect": HarnessAway}))
    await comes_at(10, lambda: said(services))
    await asyncio.sleep(MINUTE)
    assert len(said(services)) == 1


@on_virtual_time
async def test_a_turn_is_stopped_after_900_s_of_silence(services):
    services.hosts["any"].follow = AsyncMock(return_value=(feed := AsyncMock(is_lost=False, heard_at=0)))
    conversation = conversation_with(services, None)
    [entry] = conversation.backlog
    feed.transcript = SimpleNamespace(arrivals=[], finished=[], queued=[entry], turn=Turn(1, time.time()))
    conversation.session(MagicMock()).is_behind = True
    await comes_at(900, lambda: said(services))
    assert said(services)[0].code == "TURN_TIMEOUT"


@pytest.mark.parametrize("about", [Approval("bash", "", ""), (Question("q", "Which?"),)])
@on_virtual_time
async def test_a_person_has_600_s_to_approve_or_answer(services, about):
    host = AsyncMock()
    asks = Asks(services.config, {SCENE.host: host}, services.directory, services.delivery)
    assert await ends_at(600, asks.attend(SimpleNamespace(about=about, host=SCENE.host), SCENE, "{}")) is None
    assert host.decide.called or host.leave_unanswered.called


@pytest.mark.parametrize(("reruns", "move"), [(4, Move.RERUN), (5, Move.OFFER)])
def test_a_turn_runs_again_by_itself_five_times(reruns, move):
    assert next_move(Turn(1, 0, ending=Ending.INTERRUPTED), Entry(message(), 0, reruns=reruns), ()) is move


def progress_of(services, turn):
    services.has_spoken.return_value = False
    services.links["c"].channel.show_typing = AsyncMock()
    return Progress(services, Backlog(services, PRIVATE).replies(Entry(message(), 0)), CHAT, turn)


@pytest.mark.parametrize(("streaming", "first", "every"), [(True, 1, 1.5), (False, 10, 30)])
@on_virtual_time
async def test_progress_appears_and_changes_at_its_pace(services, streaming, first, every):
    settings = settings_model("feishu")(type="feishu", app_id="a", app_secret="s", streaming=streaming)
    services.delivery.capabilities.return_value = FeishuChannel("c", settings, MagicMock()).capabilities
    progress = progress_of(services, Turn(1, time.time(), draft="so far"))
    await comes_at(first, lambda: services.delivery.preview.call_count == 1, within=0.01)
    progress.turn.draft += " and more"
    await comes_at(every, lambda: services.delivery.preview.call_count == 2)


@pytest.mark.parametrize(("seconds", "is_replaced"), [(29.9, True), (30.1, False)])
@on_virtual_time
async def test_a_draft_becomes_the_answer_unless_the_turn_takes_over_30_s(services, seconds, is_replaced):
    progress = progress_of(services, Turn(1, time.time(), draft="so far"))
    await asyncio.sleep(seconds)
    assert bool(progress.take_preview()) is is_replaced


@pytest.mark.parametrize(
    ("restricted", "model", "most"),
    [(False, "deepseek-v4-pro", 100_000), (True, "deepseek-v4-pro", 33_333), (False, "qwen3", 96_000)],
    ids=["agent", "chat", "three quarters of 128,000"],
)
@on_virtual_time
async def test_a_history_is_summarised_past_its_threshold(tmp_path, restricted, model, most):
    config = config_in(
        tmp_path, '[providers.local]\napi = "openai"\nurl = "http://127.0.0.1:1/v1"\nmodels = ["qwen3"]'
    )
    conversations = AsyncMock(**{"find.return_value": None})
    for tokens in (most, most + 1):
        turn = Turn(1, 0, requests=[Request("r", 0, 1, model, Usage(tokens))])
        Compaction(services_with(config), conversations).turn_ended(
            replace(SCENE, restricted=restricted), turn
        )
        await asyncio.sleep(1)
        assert conversations.find.called is (tokens > most)


def test_16_conversations_work_at_once(services):
    slots = Slots(lambda: services.config.settings.max_parallel)
    assert [slots.take("host", number, MagicMock()) for number in range(17)] == [True] * 16 + [False]


@pytest.mark.parametrize(
    ("currency", "scope", "most"),
    [("CNY", "person", 2), ("CNY", "chat", 10), ("USD", "person", 0.3), ("USD", "chat", 1.5)],
)
async def test_a_default_budget_is_low_at_80_and_used_up_at_100_percent(
    tmp_path, monkeypatch, currency, scope, most
):
    services, alarms = services_with(config_in(tmp_path, f'[budget]\ncurrency = "{currency}"')), []
    services.directory.role.return_value = Role.MEMBER
    for share in (0.799, 0.801, 0.999, 1):
        monkeypatch.setattr(ledger, "spent", MagicMock(return_value=share * most))
        [standing] = (
            each for each in await Budgets(services).binding(GROUP, ANN) if each.account.scope == scope
        )
        alarms.append(standing.is_low + standing.is_used_up)
    assert alarms == [0, 1, 1, 2]


async def test_250_tasks_may_be_unfinished(services, tmp_path):
    async def receive(messages):
        unfinished.extend(SimpleNamespace(address=each.address, backlog=[each]) for each in messages)

    services.workspaces.all = AsyncMock(return_value=[Workspace("blog", str(tmp_path))])
    tasks = TaskService("http", services, unfinished := [])
    run = partial(tasks.run, Run(task="Fix it", workspace="blog"), None, SimpleNamespace(receive=receive))
    await run()
    unfinished *= 249
    await run()
    with pytest.raises(Rejection, match="unfinished") as refused:
        await run()
    assert (refused.value.status, len(unfinished)) == (429, 250)
