"""The Harness as the core uses it, across restarts and reconnects."""

from __future__ import annotations

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Protocol

from dsh_switchboard.harness.feed import Feed
from dsh_switchboard.harness.presets import AGENT_PRESET, RESTRICTED_PRESET, SESSION_PREFIX
from dsh_switchboard.harness.rpc import HarnessAway, HarnessRefused, Rpc
from dsh_switchboard.harness.transcript import Json
from dsh_switchboard.model.ask import Answer, Approval, Ask, Option, Question
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.model.turn import Schedule
from dsh_switchboard.text.inert import unbracketed

log = logging.getLogger(__name__)


class Listener(Protocol):
    def connected(self) -> None: ...

    def asked(self, ask: Ask) -> None:
        """Called again with the same id after a reconnect."""

    def withdrawn(self, ask_id: str) -> None:
        """Someone else answered, or the turn ended."""


def new_session_id() -> str:
    """Random, because whoever knows a session's id can name it in a prompt."""
    return SESSION_PREFIX + secrets.token_hex(16)


class Harness:
    def __init__(self) -> None:
        self.problem: Problem | None = Problem("NO_HARNESS")
        """Why the Harness cannot be used; None while it can."""
        self.ready = asyncio.Event()
        self.listener: Listener | None = None
        self._rpc: Rpc | None = None
        self._client_id = ""
        self._seeing_models: set[str] | None = None
        self._running: set[str] = set()
        self._active_at = time.monotonic()

    @property
    def idle_for(self) -> float:
        """Seconds since any session, a subagent's included, was running."""
        return 0 if self._running else time.monotonic() - self._active_at

    async def attend(self, url: str, token: str) -> None:
        """Connect, and return when the link is lost."""
        async with Rpc.connect(url, token) as rpc:
            await _require_plugin(rpc)
            hello, events = await rpc.open("$events")
            self._rpc, self._client_id, self.problem = rpc, hello["clientId"], None
            self._running.clear()
            try:
                events.listen(self._on_event, rpc.drop)
                self.ready.set()
                if self.listener:
                    self.listener.connected()
                await rpc.lost()
            finally:
                self.ready.clear()
                self._rpc, self.problem = None, Problem("NO_HARNESS")

    async def follow(self, session: SessionRecord, on_change: Callable[[], None]) -> Feed:
        """Creates the session if the Harness does not have it: it is new, or a crash took it while blank."""
        rpc = self._link()
        self._active_at = time.monotonic()
        preset = RESTRICTED_PRESET if session.restricted else AGENT_PRESET
        if await rpc.call("session/projections", request={"sessionId": session.id}) is None:
            request = {"sessionId": session.id, "cwd": session.folder, "agentPreset": preset}
            await rpc.call("session/create", request=request)
            session.settled_turn = 0
        feed = await Feed.open(rpc, session.id, session.settled_turn, on_change)
        if feed.preset != preset:  # a preset that is not understood falls back to one with a shell
            await feed.close()
            raise ProblemError("GUARD_MISSING", f"the session runs the preset {feed.preset}, not {preset}")
        return feed

    def is_running(self, session_id: str) -> bool:
        return session_id in self._running

    async def schedules(self) -> list[Schedule]:
        return [
            Schedule(
                each["id"],
                each["sessionId"],
                each["title"],
                _time(each["scheduledAt"]) if each["status"] == "active" else None,
                _time(each["lastDelivery"]["deliveredAt"]) if "lastDelivery" in each else 0,
            )
            for each in await self._link().call("schedule/catalog")
        ]

    async def delete_schedule(self, schedule: Schedule) -> None:
        await self._link().call(
            "schedule/delete", request={"id": schedule.id, "sessionId": schedule.session_id}
        )

    async def workspaces(self) -> list[tuple[str, str]]:
        """Each one's title and path."""
        baseline, stream = await self._link().open("workspace/follow")
        await stream.cancel()
        return [(workspace["title"], workspace["path"]) for workspace in baseline["value"]["items"]]

    async def takes_images(self, model: str) -> bool:
        """Known only of DeepSeek's models."""
        if self._seeing_models is None:
            spaces = (await self._link().call("settings/describe"))["namespaces"]
            models = next((space["value"]["models"] for space in spaces if space["ns"] == "llm-deepseek"), ())
            self._seeing_models = {
                each["id"] for each in models if "image" in each.get("inputModalities", ())
            }
        return model in self._seeing_models

    async def locate_file(self, session_id: str, path: str) -> tuple[str, int]:
        """Its resolved path and its size. The Harness confines nothing: the caller must check that path."""
        found = await self._file_call("stat", session_id, path)
        return found["absolutePath"], found.get("bytes", 0)

    async def read_file(self, session_id: str, path: str) -> tuple[str, bytes]:
        found = await self._file_call("readBytes", session_id, path, options={})
        return found["absolutePath"], found["data"]

    async def _file_call(self, method: str, session_id: str, path: str, **more: Any) -> Any:
        try:
            return await self._link().call(
                f"workspaceFiles/{method}", workspaceFileScopeId=session_id, path=path, **more
            )
        except HarnessRefused as refusal:
            raise ProblemError("FILE_UNREADABLE", refusal.problem.detail) from None

    async def decide(self, ask: Ask, approved: bool) -> None:
        await self._resolve(ask, {"kind": "result", "value": "allowed-once" if approved else "rejected"})

    async def answer(self, ask: Ask, answers: Sequence[Answer]) -> None:
        given = [
            {
                "id": answer.question_id,
                "selected": answer.selected,
                **({"custom": unbracketed(answer.text)} if answer.text else {}),
            }
            for answer in answers
        ]
        await self._resolve(ask, {"kind": "result", "value": {"answers": given}})

    async def leave_unanswered(self, ask: Ask, why: str) -> None:
        await self._resolve(
            ask, {"kind": "rejected", "error": {"name": "Error", "message": unbracketed(why)}}
        )

    async def _resolve(self, ask: Ask, outcome: Json) -> None:
        try:
            await self._link().call(
                "$events/result", clientId=self._client_id, eventId=ask.id, outcome=outcome
            )
        except HarnessRefused as refusal:  # the id of a stream that has just closed
            raise HarnessAway(str(refusal)) from None

    def _link(self) -> Rpc:
        if self._rpc is None:
            raise HarnessAway("the link is down")
        return self._rpc

    def _on_event(self, item: Json) -> None:
        match item:
            case {"type": "emit", "event": "api-session/status", "args": [session_id, running]}:
                (self._running.add if running else self._running.discard)(session_id)
                self._active_at = time.monotonic()
            case {"type": "cancel", "eventId": ask_id} if self.listener:
                self.listener.withdrawn(ask_id)
            # Other people's sessions are left alone: passing on one would fail it.
            case {"type": "waterfall", "agentId": session_id} if session_id.startswith(SESSION_PREFIX):
                if self.listener and (about := _subject(item["event"], item["request"])):
                    self.listener.asked(Ask(item["eventId"], session_id, about))


async def _require_plugin(rpc: Rpc) -> None:
    listing = await rpc.call("agentPresets/list")
    preset = next((preset for preset in listing["presets"] if preset["id"] == RESTRICTED_PRESET), None)
    if preset is None or preset.get("broken"):
        raise ProblemError("GUARD_MISSING", preset["broken"] if preset else "the preset is not installed")


def _time(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


def _subject(event: str, request: Any) -> Approval | tuple[Question, ...] | None:
    if event == "approval/request":
        return Approval(request["toolName"], request.get("callId", ""), request.get("reason", ""))
    if event == "user-questions/request":
        return tuple(map(_question, request["questions"]))
    return None


def _question(question: Json) -> Question:
    intent = question.get("intent", {})
    return Question(
        id=question["id"],
        text=question["question"],
        options=tuple(Option(o["label"], o.get("description", "")) for o in question.get("options", ())),
        several=question.get("multiSelect", False),
        detail=question.get("detail", ""),
        approving_label=intent["approve"] if intent.get("kind") == "plan-review" else "",
    )
