"""One followed session: what happened since its last settled turn, then whatever happens next."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from dsh_switchboard.harness.rpc import HarnessAway, HarnessRefused, Rpc, Stream
from dsh_switchboard.harness.transcript import REQUEST_PREFIX, Json, Transcript, WindowTooShort
from dsh_switchboard.model.outbound import File
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.model.turn import Input

_FIRST_PAGE = 8  # messages; usually enough to reach back to the settled turn
_LONGEST_COMMAND = 600.0  # compacting is a model request
_NOTABLE = ("agent/inbox/spliced", "turn/end", "tool/result")


def defused(text: str) -> str:
    """With its own colon, this scheme pulls another session's transcript into the prompt."""
    return text.replace("dsh-session:", "dsh-session\uff1a")


class Feed:
    def __init__(
        self, rpc: Rpc, stream: Stream, snapshot: Json, transcript: Transcript, on_change: Callable[[], None]
    ) -> None:
        self.transcript = transcript
        self.preset: str | None = snapshot["header"].get("agentPreset")
        self.is_lost = False
        self.heard_at = time.monotonic()
        self._rpc, self._stream, self._on_change = rpc, stream, on_change
        self._session_id: str = snapshot["header"]["id"]
        self._position: int = snapshot["cursor"] + 1
        self._moved = asyncio.Event()
        stream.listen(self._on_item, self._on_end)

    @classmethod
    async def open(cls, rpc: Rpc, session_id: str, settled_turn: int, on_change: Callable[[], None]) -> Feed:
        address = {"kind": "session", "sessionId": session_id}
        request = {"address": address, "assistantStream": True, "maxMessages": _FIRST_PAGE, "activate": True}
        snapshot, stream = await rpc.open("session/follow", request=request)
        try:
            transcript = await _read_back(rpc, address, snapshot, settled_turn)
        except BaseException:
            await stream.cancel()
            raise
        transcript.caught_up(snapshot["projections"]["values"].get("inbox", {}))
        return cls(rpc, stream, snapshot, transcript, on_change)

    async def reach(self, position: int) -> None:
        while self._position < position:
            if self.is_lost:
                raise HarnessAway("the link is down")
            self._moved.clear()
            await self._moved.wait()

    async def prompt(
        self, ticket: str, text: str, *, steer: bool, timezone: str, files: Sequence[File] = ()
    ) -> None:
        receipts = [await self._rpc.upload(self._session_id, file.name, file.content) for file in files]
        request = {
            "requestId": REQUEST_PREFIX + ticket,
            "mode": "steer" if steer else "queue",
            "clientTimeZone": timezone,
            "content": [
                {"type": "text", "text": defused(text)},
                *({"type": "file", "receiptId": each} for each in receipts),
            ],
        }
        await self._call("session/prompt", **request)

    async def cancel(self) -> None:
        await self._call("session/cancel")

    async def withdraw(self, item: Input) -> None:
        """Take an input out of the Harness's queue, unless a turn is quicker."""
        try:
            await self._call("session/updateQueue", itemId=item.id, action={"kind": "remove"})
        except HarnessRefused as refusal:
            if refusal.reason != "session/queue-item-not-found":
                raise

    async def running_jobs(self) -> list[str]:
        listing, stream = await self._rpc.open("job/list", request={"sessionId": self._session_id})
        await stream.cancel()
        return [job["id"] for job in listing["jobs"] if job["status"] == "running"]

    async def kill_job(self, job_id: str) -> None:
        with suppress(HarnessRefused):  # it has just ended
            await self._call("job/kill", jobId=job_id)

    async def interrupt_subagent(self, child_id: str) -> None:
        ids = {"childSessionId": child_id, "parentSessionId": self._session_id}
        with suppress(HarnessRefused):  # a subagent's own subagent is stopped at its next step instead
            await self._rpc.call("subagents/interruptByParent", **ids, mode="continuable")

    async def command(self, line: str) -> str:
        """Run one of the Harness's own slash commands, and return what it says."""
        arguments = {"agentId": self._session_id, "line": defused(line), "submittedAttachments": []}
        reply = await self._rpc.call_slowly("commands/execute", _LONGEST_COMMAND, **arguments)
        said: str = reply["result"].get("text", "") if reply else "it has no such command"
        if not reply or reply["result"]["kind"] != "success":
            raise ProblemError("COMMAND_FAILED", said)
        return said

    async def close(self) -> None:
        self.is_lost = True
        self._moved.set()
        await self._stream.cancel()

    async def _call(self, method: str, **request: Any) -> None:
        await self._rpc.call(method, request={"sessionId": self._session_id, **request})

    def _on_item(self, item: Json) -> None:
        self.heard_at = time.monotonic()
        if item["type"] == "assistant-stream":
            self.transcript.apply_live_text(item["frame"])
        elif item["type"] == "event":
            self.transcript.apply(item["event"])
            self._position = item["event"]["seq"] + 1
            self._moved.set()
            if item["event"]["type"] in _NOTABLE:
                self._on_change()

    def _on_end(self) -> None:
        self.is_lost = True
        self._moved.set()
        self._on_change()


async def _read_back(rpc: Rpc, address: Json, snapshot: Json, settled_turn: int) -> Transcript:
    """The Harness cannot resume from a position, so page backwards until the settled turn shows."""
    events = [record["event"] for record in snapshot["records"]]
    has_more = snapshot["hasMore"]
    while True:
        if not has_more or any(
            e["type"] == "turn/start" and e["data"]["turn"] <= settled_turn for e in events
        ):
            transcript = Transcript(settled_turn)
            try:
                for event in events:
                    transcript.apply(event)
                return transcript
            except WindowTooShort:
                if not has_more:
                    raise
        request = {"address": address, "throughSeq": snapshot["cursor"], "beforeSeq": events[0]["seq"]}
        page = await rpc.call("session/page", request=request)
        events[:0] = [record["event"] for record in page["records"]]
        has_more = page["hasMore"]
