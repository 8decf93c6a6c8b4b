"""Fold a session's events into turns. The same fold serves live events and recovery.

Sequence numbers are never stored: after a crash the Harness gives them to other events.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dsh_switchboard.harness.endings import ending_of
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.turn import Input, Origin, Reply, Request, ToolCall, Turn, Usage, without_thought

Json = Mapping[str, Any]

REQUEST_PREFIX = "switchboard:"
_ORIGINS = {
    "schedule": Origin.SCHEDULE,
    "goal": Origin.GOAL,
    "user": Origin.BROWSER,
    "tool-jobs": Origin.JOB,
    "subagent-settled": Origin.JOB,
}
GOAL_CAUSE = "goal"
_CAUSE = re.compile(r"(?:\bjob|subagent) ([\w-]*\d[\w-]*)|\b(schedule-[0-9a-f-]{36})")
_STARTERS = (
    "schedule_create",
    "schedule_update",
    "schedule_edit",
    "bash",
    "pwsh",
    "subagent",
    "subagent_fork",
    "workflow",
)
_SHELLS = ("bash", "pwsh")
_NO_SANDBOX = "no sandbox backend is usable"
_SANDBOX_DENIAL = "[sandbox: file access denied"


class WindowTooShort(Exception):
    """A turn took a message that was queued before the first event read."""


class Transcript:
    def __init__(self, settled_turn: int = 0) -> None:
        self.turn: Turn | None = None
        self.finished: deque[Turn] = deque()
        """Turns that ended, for the reader to take."""
        self.arrivals: deque[Input] = deque()
        """Inputs that joined the Harness's queue, for the reader to take."""
        self.last_number = 0
        self._settled_turn = settled_turn
        # None stands for a message that was queued before the first event read.
        self._queues: dict[str, list[Input | None]] = {"next-turn": [], "next-step": []}

    @property
    def queued(self) -> Iterator[Input]:
        """What waits for a turn. Context that the Harness adds to whichever step comes next does not."""
        yield from filter(None, self._queues["next-turn"])
        yield from (item for item in self._queues["next-step"] if item and item.origin is Origin.CHAT)

    def caught_up(self, inbox: Json) -> None:
        """History has been read; every turn from here on is news, whatever its number."""
        self._settled_turn = 0
        self._queues = {
            name: [_input(message, 0) for message in inbox.get(name, ())] for name in self._queues
        }
        seen = {item.id for item in self.arrivals}
        self.arrivals.extend(item for item in self.queued if item.id not in seen)

    def apply(self, event: Json) -> None:
        data, at = event["data"], event["time"] / 1000
        if event["type"] == "agent/inbox/spliced":
            self._splice(data, at)
        elif event["type"] == "turn/start":
            self.last_number = data["turn"]
            self.turn = Turn(data["turn"], at) if data["turn"] > self._settled_turn else None
        elif self.turn and event["type"] == "turn/end":
            self.turn.ending, self.turn.problem = ending_of(data["reason"], self.turn.requests)
            self.turn.ended_at = at
            self.finished.append(self.turn)
            self.turn = None
        elif self.turn:
            _advance(self.turn, event["type"], data)
            if request := request_in(event):
                self.turn.requests.append(request)

    def apply_live_text(self, frame: Json) -> None:
        if self.turn and frame["type"] == "chunk" and frame["chunk"]["type"] == "text-delta":
            self.turn.draft += frame["chunk"]["text"]

    def _splice(self, data: Json, at: float) -> None:
        queue = self._queues[data["target"]]
        span = slice(data["start"], data["start"] + data.get("removedCount", 0))
        queue[:0] = [None] * (span.stop - len(queue))
        removed, inserted = queue[span], [_input(message, at) for message in data["inserted"]]
        queue[span] = inserted
        self.arrivals.extend(i for i in inserted if data["target"] == "next-turn" or i.origin is Origin.CHAT)
        if data.get("outcome") == "canceled" or not removed:
            return
        if self.turn is None:  # a settled turn took them
            self.arrivals = deque(item for item in self.arrivals if item not in removed)
        elif None in removed:
            raise WindowTooShort
        else:
            # What opened the turn comes first, though the Harness takes it last.
            at_index = 0 if data["target"] == "next-turn" else len(self.turn.inputs)
            self.turn.inputs[at_index:at_index] = filter(None, removed)
            self.turn.awaits_model = True


def _advance(turn: Turn, kind: str, data: Json) -> None:
    match kind:
        case "step/start":
            turn.steps += 1
        case "assistant/message":
            content = data["message"]["content"]
            tools = tuple(block["name"] for block in content if block["type"] == "tool-call")
            reply = Reply(without_thought(_text(content)).strip(), tools, data.get("interrupted", False))
            turn.replies.append(reply)
            turn.awaits_model = bool(tools) or reply.cut_short
            turn.draft, turn.retries = "", 0
        case "assistant/attempt":
            turn.draft, turn.retries = "", turn.retries + 1
        case "tool/call":
            turn.calls[data["callId"]] = ToolCall(data["name"], data["arguments"])
        case "deliverables/presented":
            turn.presented |= {file["path"]: file.get("description", "") for file in data["files"]}
        case "tool/result" if call := turn.calls.get(data["message"]["toolCallId"]):
            _note_result(call, _text(data["message"]["content"]), data["message"].get("isError", False))


def _note_result(call: ToolCall, result: str, failed: bool) -> None:
    call.succeeded = not failed
    if failed and _NO_SANDBOX in result:
        call.problem = Problem("NO_SANDBOX")
    elif (failed or call.name in _SHELLS) and _SANDBOX_DENIAL in result[-600:]:
        call.problem = Problem("SANDBOX_DENY")
    elif not failed and call.name == "create_goal":
        call.started = (GOAL_CAUSE,)
    elif not failed and call.name == "update_goal":
        call.reached_goal = bool(re.search(r'"action":\s*"complete"', call.arguments))
    elif not failed and call.name in _STARTERS:
        call.started = _causes(result)[-1:]  # a command's own output comes before the Harness's words


def _input(message: Json, at: float) -> Input:
    source, text = message["source"], _text(message["content"])
    request_id = source.get("rpcId", "")
    if request_id.startswith(REQUEST_PREFIX):
        return Input(message["id"], request_id.removeprefix(REQUEST_PREFIX), Origin.CHAT, text, at)
    origin = _ORIGINS.get(source["kind"], Origin.OTHER)
    causes = (GOAL_CAUSE,) if origin is Origin.GOAL else _causes(text)
    return Input(message["id"], message["id"], origin, text, at, causes)


def _causes(text: str) -> tuple[str, ...]:
    return tuple(job or schedule for job, schedule in _CAUSE.findall(text))


def _text(content: Sequence[Json]) -> str:
    return "".join(block["text"] for block in content if block["type"] == "text")


def request_in(event: Json) -> Request | None:
    """As in the Harness's own totals, a request that broke off counts if its stream told its usage."""
    if event["type"] not in ("assistant/message", "assistant/attempt"):
        return None
    data = event["data"]
    chunks = (record["chunk"] for record in reversed(data.get("stream", ())) if record["type"] == "chunk")
    usage = data.get("usage") or next((chunk["usage"] for chunk in chunks if chunk["type"] == "usage"), None)
    if not usage:
        return None
    uncached = usage.get("inputTokens", 0) + usage.get("cacheWriteTokens", 0)
    return Request(
        f"{event['seq']}@{event['time']}",  # after a crash, the number alone is used again
        event["time"] / 1000,
        data["step"],
        data.get("message", {}).get("source", {}).get("model", ""),
        Usage(uncached, usage.get("cacheReadTokens", 0), usage.get("outputTokens", 0)),
    )
