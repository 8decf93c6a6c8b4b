"""The Harness as the core uses it, across restarts and reconnects."""

from __future__ import annotations

import asyncio
import logging
import secrets
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from dsh_switchboard.config.load import Config
from dsh_switchboard.harness.catalog import Catalog
from dsh_switchboard.harness.feed import Feed
from dsh_switchboard.harness.holdings import Holdings
from dsh_switchboard.harness.plugins import Plugins, verify
from dsh_switchboard.harness.presets import ENDPOINT_CREDENTIAL, RESTRICTED_PRESET, SESSION_PREFIX
from dsh_switchboard.harness.rpc import HarnessAway, HarnessRefused, Login, Rpc
from dsh_switchboard.harness.transcript import Json
from dsh_switchboard.model.ask import Answer, Approval, Ask, Option, Question
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.text.inert import unbracketed

log = logging.getLogger(__name__)

MANY_FOLLOWERS = 100
_OPENED_AT_ONCE = 16  # each takes a socket, and a thousand chats may wake together


class Listener(Protocol):
    def connected(self, harness: Harness) -> None: ...

    def asked(self, ask: Ask) -> None:
        """For any session of the Harness. Called again with the same id after a reconnect."""

    def stirred(self, session_id: str) -> None:
        """A session that is not ours by birth has begun a turn."""

    def withdrawn(self, ask_id: str) -> None:
        """Someone else answered, or the turn ended."""


def new_session_id() -> str:
    """Random, because whoever knows a session's id can name it in a prompt."""
    return SESSION_PREFIX + secrets.token_hex(16)


def is_borrowed(session_id: str) -> bool:
    """It was begun in the Harness itself. In such a session, only the turns that we prompt are ours."""
    return not session_id.startswith(SESSION_PREFIX)


class Harness:
    def __init__(self, config: Config, name: str) -> None:
        self.name, self.settings = name, config.hosts[name]
        self.home = self.settings.home_or(config.home.harness)
        self.endpoint = ""
        """For a remote one: where its plugin finds this gateway. It is told at each connection."""
        self.is_ours: Callable[[], bool] = lambda: True
        """False while another gateway may have taken over."""
        self.problem: Problem | None = Problem("NO_HARNESS")
        """Why the Harness cannot be used; None while it can."""
        self.warning: Problem | None = None
        """What is wrong with it though it can be used."""
        self.version = ""
        self.ready = asyncio.Event()
        self.tried = asyncio.Event()
        """Set once the first attempt to reach it has ended, either way."""
        self.listener: Listener | None = None
        self.followed: set[str] = set()
        """The sessions that we have had the embedded Harness load since it started."""
        self.catalog, self.holdings, self.plugins = (
            Catalog(config),
            Holdings(self._link, is_remote=self.settings.is_remote),
            Plugins(self._link),
        )
        self._is_attached = bool(self.settings.url)
        self._rpc: Rpc | None = None
        self._openings = asyncio.Semaphore(_OPENED_AT_ONCE)
        self._client_id = ""
        self._running: set[str] = set()
        self._active_at = time.monotonic()

    @property
    def idle_for(self) -> float:
        """Seconds since any session, a subagent's included, was running."""
        return 0 if self._running else time.monotonic() - self._active_at

    async def attend(self, login: Login) -> None:
        """Connect, and return when the link is lost."""
        async with Rpc.connect(login) as rpc:
            self.version = await verify(rpc, attached=self._is_attached)
            await self.catalog.refresh(rpc)
            if self.endpoint:
                if not self.is_ours():  # or its plugin would be led away from our successor
                    raise HarnessAway("the database's lock is in doubt")
                await rpc.call("credentials/set", ref=ENDPOINT_CREDENTIAL, value=self.endpoint)
            hello, events = await rpc.open("$events")
            self._rpc, self._client_id, self.problem = rpc, hello["clientId"], None
            self._running.clear()
            try:
                events.listen(self._on_event, rpc.drop)
                self.ready.set()
                self.tried.set()
                if self.listener:
                    self.listener.connected(self)
                await rpc.lost()
            finally:
                self.ready.clear()
                self._rpc, self.problem = None, Problem("NO_HARNESS")

    def failed(self, problem: Problem) -> None:
        self.problem = problem
        self.tried.set()

    async def refresh_catalog(self) -> None:
        await self.catalog.refresh(self._link())

    async def follow(self, session: SessionRecord, on_change: Callable[[], None]) -> Feed:
        async with self._openings:
            return await self._follow(session, on_change)

    async def _follow(self, session: SessionRecord, on_change: Callable[[], None]) -> Feed:
        """Creates the session if the Harness does not have it: it is new, or a crash took it while blank."""
        rpc = self._link()
        self._active_at = time.monotonic()
        if await rpc.call("session/projections", request={"sessionId": session.id}) is None:
            await self.holdings.create_session(session)
            session.settled_turn = 0
        if not self._is_attached:
            self.followed.add(session.id)
        feed = await Feed.open(rpc, session.id, session.settled_turn, on_change)
        if (
            session.restricted and feed.preset != RESTRICTED_PRESET
        ):  # one that is not understood means a shell
            await feed.close()
            raise ProblemError("GUARD_MISSING", f"the session runs the preset {feed.preset}")
        return feed

    @property
    def is_crowded(self) -> bool:
        """It offers each event of each session to every follower, so all of them slow every turn."""
        return self._rpc is not None and self._rpc.open_streams > MANY_FOLLOWERS

    async def describe(self, session_id: str) -> tuple[str, int]:
        """A session's preset, and the number of its last turn."""
        feed = await Feed.open(self._link(), session_id, sys.maxsize, lambda: None)
        await feed.close()
        return feed.preset or "", feed.transcript.last_number

    def is_running(self, session_id: str) -> bool:
        return session_id in self._running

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
                if running and self.listener and is_borrowed(session_id):
                    self.listener.stirred(session_id)
            case {"type": "cancel", "eventId": ask_id} if self.listener:
                self.listener.withdrawn(ask_id)
            case {"type": "waterfall", "agentId": session_id} if self.listener:
                if about := _subject(item["event"], item["request"]):
                    self.listener.asked(Ask(item["eventId"], session_id, about, self.name))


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
