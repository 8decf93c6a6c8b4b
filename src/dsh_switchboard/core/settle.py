"""Turn a finished turn into one commit: its entries finished or requeued, and what is said about them."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import Connection

from dsh_switchboard.core.backlog import Backlog
from dsh_switchboard.core.outcome import READ_ONLY_TOOLS, Move, answer_of, next_move, problem_of
from dsh_switchboard.core.progress import Progress
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.store import inbox
from dsh_switchboard.store.database import Work

_VERDICTS = {Move.ANSWER: "done", Move.REPORT: "failed", Move.STOPPED: "stopped"}


async def settle(
    services: Services,
    backlog: Backlog,
    turn: Turn,
    entries: Sequence[Entry],
    progress: Progress | None,
    along: Work,
) -> str:
    """Returns the word with which its progress message should end."""
    read_only = READ_ONLY_TOOLS.union(name for name, tool in services.tools.items() if tool.read_only)
    move = next_move(turn, entries[0], read_only)
    if move is Move.RERUN:
        for entry in entries:
            entry.renew("again" if turn.steps and entry.manner == "fresh" else entry.manner)
            entry.reruns += 1

        def requeue(db: Connection) -> None:
            inbox.reopen(db, entries)
            along(db)

        await services.database.run(requeue)
    else:
        messages = _messages(move, turn, backlog.replies(entries[0]))
        preview = progress.take_preview() if progress and messages else None
        await backlog.finish(entries, *messages, along=along, closes=preview)
    return _VERDICTS.get(move, "interrupted")


def _messages(move: Move, turn: Turn, replies: Replies) -> list[Outgoing]:
    if move is Move.STOPPED:
        return [replies.text(replies.say("turn.stopped"))]
    answer = answer_of(turn)
    messages = [replies.text(answer, "answer")] if answer else []
    if move is Move.OFFER:
        messages.append(replies.interrupted())
    elif problem := problem_of(turn, replies.entry):
        messages.append(replies.problem(problem, tools_ran=bool(turn.calls or answer)))
    return messages
