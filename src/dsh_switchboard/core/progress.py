"""The one message that shows a running turn, and the tool that leaves notes in it."""

from __future__ import annotations

import asyncio
import json
import math
import time
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field

from dsh_switchboard.core.modes import AGENT, Mode
from dsh_switchboard.core.replies import Replies
from dsh_switchboard.core.seams import Scene, Tool
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.channel import ChannelError
from dsh_switchboard.model.outbound import Button, Outgoing
from dsh_switchboard.model.records import Bubble
from dsh_switchboard.model.turn import Turn, without_thought
from dsh_switchboard.text.inert import Markdown, escape, one_line

_DRAFT_SHOWN = 1_500  # characters; with the rest of the bubble this fits any platform's message
_LONG_TURN = 30.0
_REPORT_EVERY = 30.0
_TYPING_EVERY = 4.5


class Note(BaseModel):
    """Tell the person in one short line what you have found or are doing now. Use it during long work."""

    note: Annotated[str, Field(min_length=1)]


async def _take_note(_note: Note, _scene: Scene) -> str:
    return "Shown."  # Progress reads notes from the turn itself, so they outlast a reconnect


PROGRESS_NOTE = Tool("progress_note", Note, _take_note, frozenset({AGENT.name}), read_only=True)


class Progress:
    """In `agent` mode it shows steps and ends as a summary; otherwise it streams, and becomes the answer."""

    def __init__(self, services: Services, replies: Replies, mode: Mode, turn: Turn) -> None:
        self.turn = turn
        self.is_waiting = False
        """For a person's approval or answer."""
        self._services, self._replies, self._mode = services, replies, mode
        self._say = replies.say
        self._bubble = self._new_bubble()
        self._shown, self._shown_at, self._typed_at = "", -math.inf, 0.0
        self._task = services.tasks.spawn(self._run())

    def stop(self) -> None:
        self._task.cancel()

    def take_preview(self) -> Bubble | None:
        """The streamed text's bubble, for the caller to replace. Later text gets a new one."""
        if self._mode.shows_progress or not self._services.delivery.is_open(self._bubble):
            return None
        if time.time() - self.turn.started_at > _LONG_TURN:
            return None  # the person has looked away, and only a new message rings
        taken, self._bubble, self._shown = self._bubble, self._new_bubble(), ""
        return taken

    async def close(self, verdict: str) -> None:
        """`verdict` is done, stopped, failed or interrupted."""
        self.stop()
        if not self._services.delivery.is_open(self._bubble):
            return
        usage, parts = self.turn.usage, [self._say(f"progress.{verdict}"), self._elapsed()]
        if usage.total and self._mode.shows_progress:
            parts.append(
                self._say("progress.usage", tokens=f"{usage.total:,}", hits=f"{usage.cache_hit_rate:.0%}")
            )
        summary = Outgoing(" · ".join(parts), "progress")
        await self._services.delivery.post(self._bubble.address, summary, closes=self._bubble)

    def _new_bubble(self) -> Bubble:
        return Bubble(self._replies.address, self._say("progress.restarted"))

    async def _run(self) -> None:
        capabilities = self._services.delivery.capabilities(self._replies.address)
        if not capabilities.attended or self._mode.is_self_paced:
            return
        await asyncio.sleep(capabilities.preview_after)
        while True:
            if capabilities.edits != "none":
                self._refresh(capabilities.keep_alive or math.inf)
            elif self._mode.shows_progress and not self.is_waiting:
                self._report()
            if not (self._shown or self.is_waiting):
                await self._show_typing()
            await asyncio.sleep(capabilities.preview_every)

    def _report(self) -> None:
        """Where nothing can be edited, progress is a line that stays true, sent ever less often."""
        now, activity = time.monotonic(), self._activity()
        pause = max(_REPORT_EVERY, (time.time() - self.turn.started_at) / 2)
        if now - self._shown_at > pause and activity != self._shown:
            self._shown, self._shown_at = activity, now
            text = f"▶️ {self._elapsed()} · {activity}\n{self._say('progress.stop_hint')}"
            report = self._replies.text(text, "aside")
            self._services.tasks.spawn(self._services.delivery.post(self._replies.address, report))

    def _refresh(self, keep_alive: float) -> None:
        body = "\n\n".join(
            filter(None, [self._activity() if self._mode.shows_progress else "", self._draft()])
        )
        now, age = time.monotonic(), time.time() - self.turn.started_at
        tick = min(30.0, max(4.0, age / 10))  # a long turn's timer may lag a little
        is_timer_due = self._mode.shows_progress and not self.is_waiting and now - self._shown_at > tick
        is_timer_due = is_timer_due or now - self._shown_at > keep_alive
        body = body or self._shown
        if not body or (body == self._shown and self._bubble.ref and not is_timer_due):
            return
        self._shown, self._shown_at = body, now
        # A crash during the first send leaves a bubble that we cannot find again, so that one must stay true.
        if not self._mode.shows_progress:
            draft = body if self._bubble.ref else f"{body} …"
            self._services.delivery.preview(self._bubble, self._replies.text(draft, "draft"))
            return
        state = "waiting" if self.is_waiting else "working"
        title = f"{self._say(f'progress.{state}')} · {self._elapsed()}"
        title = title if self._bubble.ref else self._say("progress.started")
        stop = Button(self._say("button.stop"), f"/stop {self._replies.entry.ticket}")
        self._services.delivery.preview(
            self._bubble, self._replies.text(f"{title}\n{body}", "progress", ((stop,),))
        )

    def _activity(self) -> str:
        calls = list(self.turn.calls.values())
        tools = [escape(one_line(call.name, 40)) for call in calls if call.name != PROGRESS_NOTE.name]
        step = self._say("progress.step", step=max(1, self.turn.steps))
        lines = [f"{step} · {Markdown(' → '.join(tools[-3:]))}" if tools else step]
        if self.turn.retries:
            lines.append(self._say("progress.retrying", attempt=self.turn.retries + 1))
        notes = filter(None, (_note_in(call.arguments) for call in calls if call.name == PROGRESS_NOTE.name))
        mask = self._services.config.secrets.mask
        lines += [f"› {escape(one_line(mask(note), 200))}" for note in list(notes)[-2:]]
        return "\n".join(lines)

    def _draft(self) -> str:
        if self._services.has_spoken(self.turn):
            return ""
        draft = self._services.config.secrets.mask_unfinished(without_thought(self.turn.draft))
        if screen := self._services.delivery.screen(self._replies.address):
            draft = screen.mask_unfinished(draft)
        draft = draft.strip()
        if len(draft) <= _DRAFT_SHOWN:
            return draft
        hidden, shown = draft[:-_DRAFT_SHOWN], draft[-_DRAFT_SHOWN:]
        return ("```\n…" if hidden.count("```") % 2 else "…") + shown

    def _elapsed(self) -> Markdown:
        return self._say.duration((self.turn.ended_at or time.time()) - self.turn.started_at)

    async def _show_typing(self) -> None:
        if time.monotonic() - self._typed_at > _TYPING_EVERY:
            self._typed_at = time.monotonic()
            address = self._replies.address.shown_in
            with suppress(ChannelError):
                await self._services.links[address.channel].channel.show_typing(address)


def _note_in(arguments: str) -> str:
    try:
        return Note.model_validate(json.loads(arguments)).note
    except ValueError:
        return ""
