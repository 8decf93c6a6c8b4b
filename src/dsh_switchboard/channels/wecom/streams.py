"""Live messages. WeCom may confirm a frame of a dead stream and drop it, so our own clock decides."""

from __future__ import annotations

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from secrets import token_hex

from cachetools import FIFOCache

from dsh_switchboard.channels.wecom.wire import Wire
from dsh_switchboard.model.channel import OutcomeUnknown, Refused
from dsh_switchboard.model.outbound import Part

_REMEMBERED = 1_000
LIFETIME = 300.0  # of the six minutes that WeCom gives
LONGEST_SILENCE = 55.0
_OPENING = 4.0  # seconds; the core must get the handle before it gives up on a preview
_UNFINISHED = "\n\n\u200b"  # invisible; a last frame that equals the one before can be dropped
_CONTINUED = "…"  # a last frame with nothing to see is ignored


@dataclass(frozen=True, slots=True)
class _Stream:
    req_id: str
    id: str
    opened_at: float


class Streams:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._written_at: FIFOCache[str, float] = FIFOCache(_REMEMBERED)

    async def open(self, req_id: str, text: str) -> str:
        if not req_id:
            raise Refused("SEND_REFUSED", "only a reply can be live")
        stream = _Stream(req_id, token_hex(12), time.time())
        # With no receipt it may be showing, and only its handle can finish it.
        with suppress(OutcomeUnknown, TimeoutError):
            async with asyncio.timeout(_OPENING):
                await self._write(stream, text, finish=False)
        self._written_at[stream.id] = stream.opened_at
        return json.dumps(astuple(stream))

    async def edit(self, handle: str, part: Part) -> str | None:
        stream = _Stream(*json.loads(handle))
        if self._is_sound(stream) or (part.is_quiet and not part.is_live):
            with suppress(Refused):
                await self._write(stream, part.text, finish=not part.is_live)
                return None
        self._written_at.pop(stream.id, None)
        with suppress(Refused):
            await self._write(stream, _CONTINUED, finish=True)
        if part.is_live:
            return await self.open(stream.req_id, part.text)
        raise Refused("SEND_REFUSED", "the stream is over")

    def _is_sound(self, stream: _Stream) -> bool:
        """Not after a restart, or with the clock set back: nobody knows how long it was silent."""
        now, written_at = time.time(), self._written_at.get(stream.id, 0)
        return 0 <= now - stream.opened_at < LIFETIME and 0 <= now - written_at < LONGEST_SILENCE

    async def _write(self, stream: _Stream, text: str, *, finish: bool) -> None:
        frame = {"id": stream.id, "content": text if finish else text + _UNFINISHED, "finish": finish}
        await self._wire.call("aibot_respond_msg", {"msgtype": "stream", "stream": frame}, stream.req_id)
        if finish:
            self._written_at.pop(stream.id, None)
        else:
            self._written_at[stream.id] = time.time()
