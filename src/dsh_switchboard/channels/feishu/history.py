"""Earlier messages, which an event names only by id."""

from __future__ import annotations

from dataclasses import replace

from cachetools import FIFOCache

from dsh_switchboard.channels.feishu.api import Json, OpenApi, Rejection
from dsh_switchboard.channels.feishu.content import Content, read_card, read_content
from dsh_switchboard.channels.feishu.outgoing import Sender
from dsh_switchboard.model.chat import Person
from dsh_switchboard.model.inbound import Message, Quote

_REMEMBERED = 5_000


class History:
    def __init__(self, api: OpenApi, app_id: str, sender: Sender) -> None:
        self._api, self._app_id, self._sender = api, app_id, sender
        self._ours: FIFOCache[str, bool] = FIFOCache(_REMEMBERED)
        self._quoted_roots: FIFOCache[str, bool] = FIFOCache(_REMEMBERED)

    async def is_ours(self, ref: str) -> bool:
        if self._sender.text_of(ref) is not None:
            return True
        if (known := self._ours.get(ref)) is not None:
            return known
        try:
            known = self._ours[ref] = bool((await self._fetch(ref))["sender"]["id"] == self._app_id)
        except Rejection:
            return False
        return known

    async def with_quote(self, message: Message) -> Message:
        """Every message in a thread replies to its root, which is worth quoting only once."""
        ref, message = message.unresolved, replace(message, unresolved="")
        if self._quoted_roots.get(ref) and ref == message.address.shown_in.topic:
            return message
        author, content = await self._read(ref)
        if ref == message.address.shown_in.topic and not message.text.startswith("/"):
            self._quoted_roots[ref] = True
        if not (content.text or content.attachments):
            return message
        quoted = (replace(attachment, quoted=True) for attachment in content.attachments)
        return replace(
            message, quote=Quote(author, content.text), attachments=(*quoted, *message.attachments)
        )

    async def _read(self, ref: str) -> tuple[Person, Content]:
        if (text := self._sender.text_of(ref)) is not None:
            return Person(self._app_id, is_bot=True), Content(text)
        found = await self._fetch(ref)
        author = Person(found["sender"]["id"], is_bot=found["sender"]["sender_type"] == "app")
        if found.get("deleted"):
            return author, Content()
        if found["msg_type"] == "interactive":
            return author, read_card(found["body"]["content"])
        return author, read_content(
            ref, found["msg_type"], found["body"]["content"], found.get("mentions") or []
        )

    async def _fetch(self, ref: str) -> Json:
        # Without the parameter, a card reads as a request to upgrade the app.
        path = f"im/v1/messages/{ref}?card_msg_content_type=user_card_content"
        found: Json = (await self._api.call("GET", path))["items"][0]
        return found
