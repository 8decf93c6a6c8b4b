"""The Channel: callbacks in; replies, streams and pushes out."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from secrets import token_hex

from yarl import URL

from dsh_switchboard.channels.wecom import media
from dsh_switchboard.channels.wecom.callbacks import Reader, Visit
from dsh_switchboard.channels.wecom.cards import Cards
from dsh_switchboard.channels.wecom.ids import their_id
from dsh_switchboard.channels.wecom.settings import WeComSettings
from dsh_switchboard.channels.wecom.streams import Streams
from dsh_switchboard.channels.wecom.wire import Json, Wire
from dsh_switchboard.model.channel import (
    Capabilities,
    Channel,
    ChannelError,
    ChannelHost,
    Fetch,
    Identity,
    Rate,
    Refused,
)
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Attachment, Message
from dsh_switchboard.model.outbound import File, Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.inert import escape
from dsh_switchboard.text.markup import Dialect
from dsh_switchboard.text.split import Limit

log = logging.getLogger(__name__)

MOST_UNSTORED = 2_000
_RATES = (Rate(24, 60), Rate(900, 3600))  # of 30 and 1,000: the core does not count cards
_FINISHED = "sent-"  # starts the handle of every message that is not a stream


class WeComChannel(Channel):
    capabilities = Capabilities(
        limit=Limit(20_400, "utf-8"),  # of 20,480: a live frame is a little longer than its text
        markup="markdown",
        dialect=Dialect(live_tags=("<think", "<@")),
        largest_file=media.LARGEST_FILE,
        edits="live",
        keep_alive=20,
        edits_are_free=True,
        private_rates=_RATES,
        group_rates=_RATES,
    )

    def __init__(self, name: str, settings: WeComSettings, proxy: Proxy) -> None:
        self._name, self._settings = name, settings
        self.own_host = URL(settings.url).host or ""
        self._reader = Reader(name, settings.bot_id, settings.bot_name)
        self._wire = Wire(settings, proxy)
        self._streams, self._cards = Streams(self._wire), Cards(self._wire)
        self._heard: asyncio.Queue[Message | Visit] = asyncio.Queue(MOST_UNSTORED)

    async def listen(self, host: ChannelHost) -> None:
        handing_over = asyncio.create_task(self._hand_over(host))
        try:
            async with self._wire.subscribed(self._hear) as socket:
                host.online(_identity(self._settings))
                raise await asyncio.shield(socket.failure)
        except ChannelError:
            await self._heard.join()  # WeCom will not deliver these again
            raise
        finally:
            handing_over.cancel()

    async def send(self, address: Address, part: Part) -> str:
        if part.is_live:
            return await self._streams.open(part.reply_to, part.text)
        handle = _new_handle()
        await self._say(address, _markdown(part.text), part.reply_to)
        try:
            for card in self._cards.draw(handle, part):
                await self._say(address, card, part.reply_to)
        except ChannelError as error:  # the text is out, and says what to type
            log.info("Buttons in %s were left out: %s", address.key, error)
        return handle

    async def edit(self, address: Address, ref: str, part: Part) -> str | None:
        if not ref.startswith(_FINISHED):
            return await self._streams.edit(ref, part)
        if not (part.purpose == "ask" or part.is_quiet):
            raise Refused("SEND_REFUSED", "a finished message cannot be edited")
        await self._cards.revise(ref, part)
        return None

    async def send_file(self, address: Address, part: Part, content: bytes) -> str:
        file = File(part.file_name, content)
        if part.text:  # a file has no caption
            await self._say(address, _markdown(part.text + escape(file.name)), part.reply_to)
        if part.is_image and len(content) <= media.LARGEST_IMAGE:
            with suppress(Refused):  # too large after all, or in a format that WeCom does not show
                await self._say(address, await media.upload(self._wire, "image", file), part.reply_to)
                return _new_handle()
        await self._say(address, await media.upload(self._wire, "file", file), part.reply_to)
        return _new_handle()

    async def download(self, attachment: Attachment, fetch: Fetch) -> File:
        return await media.download(attachment.handle, fetch)

    async def acknowledge(self, press: Message, toast: str, *, spent: bool) -> None:
        if spent:
            await self._cards.spend(press)
        elif toast:
            try:
                await self._cards.tell_presser(press, toast)
            except Refused:
                await self._say(press.address, _markdown(escape(toast)))

    async def close(self) -> None:
        """The connection lasts only as long as `listen`."""

    async def _say(self, address: Address, body: Json, req_id: str = "") -> None:
        if req_id:
            with suppress(Refused):  # too old, or no longer known
                await self._wire.call("aibot_respond_msg", body, req_id)
                return
        chat = {"chatid": their_id(address.id), "chat_type": 2 if address.is_group else 1}
        await self._wire.call("aibot_send_msg", {**chat, **body})

    def _hear(self, frame: Json) -> None:
        """Never waits: the same reader takes the receipts that sends are waiting for."""
        if self._heard.full():
            log.warning("A message on %s was lost: %s are waiting to be stored.", self._name, MOST_UNSTORED)
        elif heard := self._reader.read(frame):
            self._heard.put_nowait(heard)

    async def _hand_over(self, host: ChannelHost) -> None:
        while True:
            heard = await self._heard.get()
            try:
                if isinstance(heard, Visit):
                    await self._welcome(host, heard)
                else:
                    if heard.press:
                        self._cards.note_press(heard)
                    await host.receive([heard])
            except Exception:  # those behind it have no second chance either
                log.exception("A message on %s could not be taken in.", self._name)
            finally:
                self._heard.task_done()

    async def _welcome(self, host: ChannelHost, visit: Visit) -> None:
        if self._settings.welcome and host.admits(visit.address, visit.person):
            body = {"msgtype": "text", "text": {"content": self._settings.welcome}}
            with suppress(ChannelError, TimeoutError):
                async with asyncio.timeout(1):  # messages wait behind it
                    await self._wire.call("aibot_respond_welcome_msg", body, visit.req_id)


async def check(settings: WeComSettings, proxy: Proxy, in_use: bool) -> Identity:
    """Subscribing would take the bot from a running gateway, so then only the way to WeCom is tried."""
    wire = Wire(settings, proxy)
    async with wire.opened() if in_use else wire.subscribed(lambda _frame: None):
        return _identity(settings)


def _identity(settings: WeComSettings) -> Identity:
    return Identity(settings.bot_name or settings.bot_id, nickname=settings.bot_name)


def _markdown(text: str) -> Json:
    return {"msgtype": "markdown", "markdown": {"content": text}}


def _new_handle() -> str:
    return _FINISHED + token_hex(12)
