"""What to do about a turn that ended: pure functions of the turn."""

from __future__ import annotations

from collections.abc import Container
from enum import Enum, auto

from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.turn import Ending, Origin, Turn

MOST_RERUNS = 5  # past this, the message itself may be what brings the Harness down

# The Harness's tools that change nothing outside the session. Any other name counts as a write.
READ_ONLY_TOOLS = frozenset(
    {"read", "read_image", "glob", "grep", "web_search", "web_fetch", "skill", "ask_user_question"}
    | {"todo_write", "job_list", "job_output", "schedule_list", "schedule_view", "get_goal", "list_agents"}
)
# Text said beside one of these is part of the answer rather than a remark about work to come.
_BOOKKEEPING = frozenset({"todo_write", "progress_note", "present", "send_file", "tick_task", "update_goal"})


class Move(Enum):
    ANSWER = auto()
    RERUN = auto()
    OFFER = auto()
    """Let the person choose between Continue and Retry."""
    REPORT = auto()
    STOPPED = auto()


def next_move(turn: Turn, entry: Entry, read_only: Container[str]) -> Move:
    if turn.ending is Ending.CANCELLED:
        return Move.STOPPED
    if turn.ending is Ending.FAILED:
        return Move.REPORT
    if turn.ending is Ending.COMPLETED or not turn.awaits_model:
        return Move.ANSWER
    is_harmless = all(call.name in read_only for call in turn.calls.values())
    return (
        Move.RERUN
        if is_harmless and entry.origin.is_replayable and entry.reruns < MOST_RERUNS
        else Move.OFFER
    )


def answer_of(turn: Turn) -> str:
    """Each finished reply, since a steer can follow one, and whatever was said after the last real work."""
    working = (index for index, reply in enumerate(turn.replies) if not _BOOKKEEPING.issuperset(reply.tools))
    last_work = max(working, default=-1)
    said = (reply.text for index, reply in enumerate(turn.replies) if not reply.tools or index > last_work)
    return "\n\n".join(filter(None, said))


def problem_of(turn: Turn, entry: Entry, *, may_be_silent: bool = False) -> Problem | None:
    """What the person should know beside, or instead of, the answer."""
    if turn.problem:
        return turn.problem
    troubles = [call.problem for call in turn.calls.values() if call.problem]
    if Problem("NO_SANDBOX") in troubles:
        return Problem("NO_SANDBOX")
    last_call = next(reversed(turn.calls.values()), None)
    if last_call and last_call.problem:
        return last_call.problem
    return (
        None
        if may_be_silent or answer_of(turn) or entry.origin is not Origin.CHAT
        else Problem("EMPTY_RESPONSE")
    )
