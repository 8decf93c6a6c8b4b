"""Turn a finished turn into one commit: its entries finished or requeued, and what is said about them."""

from __future__ import annotations

from pathlib import Path

from sqlalchemy import Connection

from dsh_switchboard.core.backlog import Backlog
from dsh_switchboard.core.files import SendFile, file_message
from dsh_switchboard.core.outcome import READ_ONLY_TOOLS, Move, answer_of, next_move, problem_of
from dsh_switchboard.core.progress import Progress
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.store import inbox
from dsh_switchboard.store.database import Work

_MOST_PRESENTED = 10
_VERDICTS = {Move.ANSWER: "done", Move.REPORT: "failed", Move.STOPPED: "stopped"}


async def settle(
    services: Services,
    backlog: Backlog,
    scene: Scene,
    turn: Turn,
    progress: Progress | None,
    along: Work,
) -> str:
    """Returns the word with which its progress message should end."""
    files = await _presented(services, scene, turn, backlog.replies(backlog.taken_by(turn)[0]))
    if not (entries := backlog.taken_by(turn)):  # stopped while the files were being read
        await services.database.run(along)
        return "stopped"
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
        messages = [*files, *_messages(services, move, turn, backlog.replies(entries[0]))]
        is_said = any(message.markdown for message in messages)
        preview = progress.take_preview() if progress and is_said and not files else None
        await backlog.finish(entries, *messages, along=along, closes=preview)
    return _VERDICTS.get(move, "interrupted")


async def _presented(services: Services, scene: Scene, turn: Turn, replies: Replies) -> list[Outgoing]:
    """The files that the agent marked as its results, unless it has sent them itself."""
    if not turn.presented:
        return []
    sends = (call for call in turn.calls.values() if call.name == "send_file" and call.succeeded)
    sent = {_resolved(scene, SendFile.model_validate_json(call.arguments).path) for call in sends}
    messages = []
    for path, description in list(turn.presented.items())[:_MOST_PRESENTED]:
        if _resolved(scene, path) not in sent:
            try:
                messages.append(await file_message(services, scene, path, description))
            except ProblemError as error:
                messages.append(replies.about_file(Path(path).name, error.problem))
    if len(turn.presented) > _MOST_PRESENTED:
        messages.append(replies.text(replies.say("media.too_many", most=_MOST_PRESENTED), "remark"))
    return messages


def _resolved(scene: Scene, path: str) -> Path:
    return Path(scene.folder, path).resolve()


def _messages(services: Services, move: Move, turn: Turn, replies: Replies) -> list[Outgoing]:
    if move is Move.STOPPED:
        return [replies.stopped()]
    attention, has_spoken = services.attention_in(replies.address), services.has_spoken(turn)
    answer = "" if has_spoken else answer_of(turn)
    messages = (
        attention.speech(replies, answer) if attention else [replies.text(answer, "answer")] * bool(answer)
    )
    if move is Move.OFFER:
        messages.append(replies.interrupted())
    elif problem := problem_of(turn, replies.entry, may_be_silent=has_spoken or bool(attention)):
        messages.append(replies.problem(problem, tools_ran=bool(turn.calls or answer)))
    return messages
