"""Send and edit messages, each in the best form that the platform accepts."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from cachetools import FIFOCache

from dsh_switchboard.channels.feishu.api import Json, OpenApi, Rejection, to_json, unseen
from dsh_switchboard.channels.feishu.cardkit import CardKit, KitCard
from dsh_switchboard.channels.feishu.cards import Cards
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part

_REMEMBERED = 1_000
_CODE_OR_TABLE = re.compile(r"^(?:```|~~~|\|)", re.MULTILINE)  # a text would show their marks
_LARGEST_IMAGE = 10_000_000
_RECALLED, _THREAD_GONE, _NO_THREADS = 230011, 230019, 230071
_EMPTIED = Part("…")


@dataclass(slots=True)
class _Sent:
    part: Part
    card: KitCard | None = None
    is_text: bool = False
    editing: asyncio.Lock = field(default_factory=asyncio.Lock)


class Sender:
    def __init__(self, api: OpenApi, cards: Cards, *, streaming: bool) -> None:
        self._api, self._cards, self._streaming = api, cards, streaming
        self._kit = CardKit(api)
        self._sent: FIFOCache[str, _Sent] = FIFOCache(_REMEMBERED)
        self._last_in_thread: FIFOCache[str, str] = FIFOCache(_REMEMBERED)

    def text_of(self, ref: str) -> str | None:
        """Of a recent message of ours, which saves a look-up."""
        return sent.part.text if (sent := self._sent.get(ref)) else None

    async def send(self, address: Address, part: Part) -> str:
        needs_card = _CODE_OR_TABLE.search(part.text) and not part.manner.mentions
        sent = _Sent(part, is_text=part.manner.is_casual and not needs_card)
        if sent.is_text:
            mention = f'<at user_id="{part.manner.mentions.id}"></at> ' if part.manner.mentions else ""
            ref = await self._post(address, part, "text", to_json({"text": mention + part.text}))
            self._sent[ref] = sent
            return ref
        if part.is_live and self._streaming:
            sent.card = await self._kit.create(self._cards.draw(address, part, streaming=True))
        by_id = sent.card and to_json({"type": "card", "data": {"card_id": sent.card.id}})
        try:
            ref = await self._post(address, part, "interactive", by_id or self._cards.draw(address, part))
        except Rejection:
            if part.is_live:
                raise  # a text takes 20 edits, and would then stay unfinished
            sent.is_text = True
            ref = await self._post(address, part, "text", to_json({"text": part.text}))
        self._sent[ref] = sent
        return ref

    async def send_file(self, address: Address, part: Part, content: bytes) -> str:
        with unseen():
            kind, uploaded = await self._upload(part, content)
        return await self._post(address, part, kind, to_json(uploaded))

    async def edit(self, address: Address, ref: str, part: Part) -> None:
        sent = self._sent[ref] = self._sent.get(ref) or _Sent(part, await self._kit.find(ref))
        async with sent.editing:
            try:
                await self._rewrite(address, ref, sent, part)
            except Rejection:
                if not part.is_live and (sent.card or sent.part.is_live):
                    # The core sends the answer anew, and half of it must not stay behind as a draft.
                    await self._rewrite(address, ref, sent, _EMPTIED)
                raise

    async def remove_buttons(self, address: Address, ref: str) -> None:
        if sent := self._sent.get(ref):
            async with sent.editing:
                if sent.part.buttons and not sent.part.is_live:
                    await self._rewrite(address, ref, sent, replace(sent.part, buttons=()))

    async def _rewrite(self, address: Address, ref: str, sent: _Sent, part: Part) -> None:
        path = f"im/v1/messages/{ref}"
        if sent.is_text:
            await self._api.call("PUT", path, {"msg_type": "text", "content": to_json({"text": part.text})})
        elif sent.card is None:
            await self._api.call("PATCH", path, {"content": self._cards.draw(address, part)})
        elif not (part.is_live and await self._kit.stream(sent.card, part.text)):
            await self._kit.replace(sent.card, self._cards.draw(address, part))
        sent.part = part

    async def _upload(self, part: Part, content: bytes) -> tuple[str, Json]:
        if part.is_image and len(content) <= _LARGEST_IMAGE and not part.text:
            with suppress(Rejection):  # too many pixels for a picture
                image = await self._api.call(
                    "POST", "im/v1/images", {"image_type": "message", "image": content}
                )
                return "image", {"image_key": image["image_key"]}
        name = part.text + part.file_name  # there are no captions, so a mark goes in the name
        form = {"file_type": "stream", "file_name": name, "file": content}
        return "file", {"file_key": (await self._api.call("POST", "im/v1/files", form))["file_key"]}

    async def _post(self, address: Address, part: Part, kind: str, content: str) -> str:
        message = {"msg_type": kind, "content": content} | ({"uuid": part.key} if part.key else {})
        if address.topic:
            return await self._post_in_thread(address.topic, part.reply_to, message)
        if part.quoted_in(address):
            with _unless_gone():
                return await self._create(f"/{part.reply_to}/reply", message)
        id_type = "chat_id" if address.is_group else "open_id"
        return await self._create(f"?receive_id_type={id_type}", {**message, "receive_id": address.id})

    async def _post_in_thread(self, root: str, reply_to: str, message: Json) -> str:
        """Only a reply gets into a thread. With nothing left to reply to, the whole chat is no fallback."""
        for target in filter(None, dict.fromkeys([reply_to, root, self._last_in_thread.get(root)])):
            with _unless_gone():
                ref = await self._create(f"/{target}/reply", {**message, "reply_in_thread": True})
                self._last_in_thread[root] = ref
                return ref
        raise Rejection(_THREAD_GONE, "the thread, or its first message, is gone")

    async def _create(self, path: str, message: Json) -> str:
        """The answer to a repeated `uuid` is not documented, and may name no message."""
        return str((await self._api.call("POST", f"im/v1/messages{path}", message)).get("message_id", ""))


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except Rejection as rejection:
        if rejection.code not in (_RECALLED, _THREAD_GONE, _NO_THREADS):
            raise
