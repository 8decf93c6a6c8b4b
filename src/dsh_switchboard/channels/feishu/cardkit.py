"""CardKit, whose cards live apart from their messages and can stream."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from dsh_switchboard.channels.feishu.api import Json, OpenApi, Rejection, to_json, unseen
from dsh_switchboard.channels.feishu.cards import TEXT_ELEMENT

log = logging.getLogger(__name__)

_STREAM_CLOSED = (200850, 300309)
_ASK_AGAIN_AFTER = 600.0  # seconds without the permission
_YEAR_2020 = 1_577_836_800


@dataclass(slots=True)
class KitCard:
    id: str
    is_streaming: bool
    sequence: int = 0


class CardKit:
    def __init__(self, api: OpenApi) -> None:
        self._api = api
        self._forbidden_until = 0.0

    async def create(self, card: str) -> KitCard | None:
        """None if an ordinary card must do."""
        if time.monotonic() < self._forbidden_until:
            return None
        try:
            with unseen():
                made = await self._api.call("POST", "cardkit/v1/cards", {"type": "card_json", "data": card})
        except Rejection as rejection:
            if rejection.lacks_permission:
                log.warning("Feishu cards do not stream without the scope cardkit:card:write.")
                self._forbidden_until = time.monotonic() + _ASK_AGAIN_AFTER
            return None
        return KitCard(made["card_id"], is_streaming=True)

    async def find(self, message_id: str) -> KitCard | None:
        """The card of a message that we have forgotten."""
        try:
            found = await self._api.call("POST", "cardkit/v1/cards/id_convert", {"message_id": message_id})
        except Rejection:
            return None
        # The clock is past any count that an earlier run reached, and from 2020 it fits an int32 until 2088.
        return KitCard(found["card_id"], is_streaming=True, sequence=int(time.time()) - _YEAR_2020)

    async def stream(self, card: KitCard, text: str) -> bool:
        """False once streaming has closed, which it does by itself after ten minutes."""
        try:
            if card.is_streaming:
                await self._change(card, "PUT", f"/elements/{TEXT_ELEMENT}/content", {"content": text})
        except Rejection as rejection:
            if rejection.code not in _STREAM_CLOSED:
                raise
            card.is_streaming = False
        return card.is_streaming

    async def replace(self, card: KitCard, drawn: str) -> None:
        if card.is_streaming:
            with suppress(Rejection):  # it may have closed by itself
                settings = to_json({"config": {"streaming_mode": False}})
                await self._change(card, "PATCH", "/settings", {"settings": settings})
            card.is_streaming = False
        await self._change(card, "PUT", "", {"card": {"type": "card_json", "data": drawn}})

    async def _change(self, card: KitCard, method: str, path: str, body: Json) -> None:
        card.sequence += 1
        await self._api.call(method, f"cardkit/v1/cards/{card.id}{path}", {**body, "sequence": card.sequence})
