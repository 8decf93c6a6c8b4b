"""The Channel: a long connection in, cards out."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

from yarl import URL

from dsh_switchboard.channels.feishu.api import Json, OpenApi, Rejection
from dsh_switchboard.channels.feishu.cards import Cards
from dsh_switchboard.channels.feishu.connection import connect
from dsh_switchboard.channels.feishu.events import Reader
from dsh_switchboard.channels.feishu.history import History
from dsh_switchboard.channels.feishu.incoming import Receiver
from dsh_switchboard.channels.feishu.outgoing import Sender
from dsh_switchboard.channels.feishu.settings import FeishuSettings
from dsh_switchboard.model.channel import (
    Capabilities,
    Channel,
    ChannelHost,
    Fetch,
    Identity,
    Misconfigured,
    Rate,
    Refused,
    TooLarge,
)
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Attachment, Message
from dsh_switchboard.model.outbound import File, Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.markup import Dialect
from dsh_switchboard.text.split import Limit

_KEY_PROTECTS = 55 * 60  # seconds: the platform's hour, less the time that a send may take
_REACTIONS = {
    "👍": "THUMBSUP",
    "👌": "OK",
    "❤": "HEART",
    "👏": "APPLAUSE",
    "😄": "SMILE",
    "😂": "LAUGH",
    "🤔": "THINKING",
    "😭": "SOB",
    "🙏": "THANKS",
    "🎉": "PARTY",
}
_MOST_MEMBER_PAGES = 20


class FeishuChannel(Channel):
    capabilities = Capabilities(
        # A card is JSON inside JSON, where a quotation mark takes four of a request's 30,000 bytes.
        limit=Limit(7_000, "utf-8"),
        markup="markdown",
        dialect=Dialect(live_tags=("<at", "<person"), most_tables=3),
        largest_file=30_000_000,
        edits="any",
        mentions=True,
        reactions=tuple(_REACTIONS),
        private_rates=(Rate(5, 1),),
        group_rates=(Rate(5, 1),),
        overall_rates=(Rate(50, 1), Rate(1_000, 60)),
    )

    def __init__(self, name: str, settings: FeishuSettings, proxy: Proxy) -> None:
        self._name, self._proxy = name, proxy
        self._api = OpenApi(settings, proxy)
        self._cards = Cards(name, settings.app_secret.get_secret_value())
        self._sender = Sender(self._api, self._cards, streaming=settings.streaming)
        self._history = History(self._api, settings.app_id, self._sender)
        self._receiver = Receiver(self._history)
        self.own_host = URL(settings.api_url).host or ""
        if not settings.streaming:
            self.capabilities = replace(self.capabilities, preview_after=10, preview_every=30)

    async def listen(self, host: ChannelHost) -> None:
        bot = await _bot(self._api)
        reader = Reader(self._name, bot["open_id"], self._cards)
        async with connect(await self._api.socket_offer(), self._proxy) as connection:
            host.online(_identity(bot))
            await connection.read(partial(self._receiver.take, host, reader))

    async def send(self, address: Address, part: Part) -> str:
        return await self._sender.send(address, part)

    async def send_file(self, address: Address, part: Part, content: bytes) -> str:
        return await self._sender.send_file(address, part, content)

    async def edit(self, address: Address, ref: str, part: Part) -> None:
        await self._receiver.presses_acked(ref)
        await self._sender.edit(address, ref, part)

    async def pin(self, address: Address, ref: str) -> None:
        await self._api.call("POST", "im/v1/pins", {"message_id": ref})

    async def react(self, address: Address, ref: str, emoji: str) -> None:
        reaction = {"reaction_type": {"emoji_type": _REACTIONS[emoji]}}
        await self._api.call("POST", f"im/v1/messages/{ref}/reactions", reaction)

    async def members(self, group: Address) -> list[Person]:
        people, query = list[Person](), "page_size=100"
        for _ in range(_MOST_MEMBER_PAGES):
            page = await self._api.call("GET", f"im/v1/chats/{group.id}/members?{query}")
            people += (Person(each["member_id"], each.get("name", "")) for each in page.get("items") or ())
            if not (page.get("has_more") and page.get("page_token")):
                break
            query = urlencode({"page_size": 100, "page_token": page["page_token"]})
        return people

    async def find_sent(self, address: Address, part: Part, since: float) -> str | None:
        if 0 <= time.time() - since < _KEY_PROTECTS:
            return None
        return await super().find_sent(address, part, since)

    async def complete(self, message: Message) -> Message:
        return await self._history.with_quote(message)

    async def download(self, attachment: Attachment, fetch: Fetch) -> File:
        url, token = self._api.url(attachment.handle), await self._api.token()
        try:
            return await fetch(url, {"Authorization": f"Bearer {token}"})
        except Refused as refusal:  # `fetch` cannot tell a revoked token from any other refusal
            if isinstance(refusal, TooLarge) or (renewed := await self._api.token(doubted=token)) == token:
                raise
        return await fetch(url, {"Authorization": f"Bearer {renewed}"})

    async def acknowledge(self, press: Message, toast: str, *, spent: bool) -> None:
        self._receiver.answer(press, toast)
        if spent:
            await self._receiver.presses_acked(press.ref)
            await self._sender.remove_buttons(press.address, press.ref)

    async def close(self) -> None:
        await self._receiver.close()
        await self._api.close()


async def check(settings: FeishuSettings, proxy: Proxy, _in_use: bool) -> Identity:
    """It opens no long connection, which would take a share of a running gateway's events."""
    api = OpenApi(settings, proxy)
    try:
        return _identity(await _bot(api))
    finally:
        await api.close()


async def _bot(api: OpenApi) -> Json:
    try:
        bot: Json = (await api.call("GET", "bot/v3/info"))["bot"]
    except Rejection as rejection:  # the app has no Bot feature, or no published version
        raise Misconfigured("CHANNEL_PERMISSION", rejection.problem.detail) from None
    return bot


def _identity(bot: Json) -> Identity:
    return Identity(bot.get("app_name") or bot["open_id"], nickname=bot.get("app_name", ""))
