"""The Channel: long polling in, messages with entities out."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dsh_switchboard.channels.telegram.api import BotApi
from dsh_switchboard.channels.telegram.settings import TelegramSettings
from dsh_switchboard.channels.telegram.updates import KINDS, Json, Reader
from dsh_switchboard.model.channel import Capabilities, ChannelError, ChannelHost, Identity, Rate, Refused
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Event, Message
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.split import Limit

log = logging.getLogger(__name__)

_UNITS = Limit(4096, "utf-16-le", spans=100)
_ENTITY_TYPES = {"strike": "strikethrough", "link": "text_link", "quote": "blockquote"}
_ENTITY_VALUES = {"link": "url", "pre": "language"}


class TelegramChannel:
    capabilities = Capabilities(
        limit=_UNITS,
        edits=True,
        private_rates=(Rate(1, 1),),
        group_rates=(Rate(1, 1), Rate(20, 60)),
        overall_rates=(Rate(28, 1),),
    )

    def __init__(self, name: str, settings: TelegramSettings, proxy: Proxy) -> None:
        self._name, self._poll_seconds = name, settings.poll_seconds
        self._api = BotApi(settings, proxy)
        self._offset: int | None = None
        self._menus: asyncio.Task[None] | None = None

    async def listen(self, host: ChannelHost) -> None:
        me = await self._api.call("getMe")
        reader = Reader(self._name, me["id"], me["username"])
        updates = await self._poll(0)
        host.online(_identity(me))
        self._menus = self._menus or asyncio.create_task(self._publish_menus(host.menus))
        while True:
            await host.receive(list(_events(reader, updates)))
            # The next poll confirms these. An old offset is not kept: after a quiet week ids start anywhere.
            self._offset = updates[-1]["update_id"] + 1 if updates else None
            updates = await self._poll(self._poll_seconds)

    async def send(self, address: Address, part: Part) -> str:
        reply = {"message_id": int(part.reply_to or 0), "allow_sending_without_reply": True}
        params = {
            **_place(address),
            "reply_parameters": reply if part.reply_to and address.is_group else None,
            "disable_notification": part.is_quiet or None,
        }
        return str((await self._write("sendMessage", params, part))["message_id"])

    async def edit(self, address: Address, ref: str, part: Part) -> None:
        try:
            await self._write("editMessageText", {"chat_id": int(address.id), "message_id": int(ref)}, part)
        except Refused as refusal:
            if "not modified" not in refusal.problem.detail:
                raise

    async def show_typing(self, address: Address) -> None:
        await self._api.call("sendChatAction", {**_place(address), "action": "typing"}, deadline=5)

    async def acknowledge(self, press: Message, toast: str, *, spent: bool) -> None:
        await self._api.call(
            "answerCallbackQuery", {"callback_query_id": press.press, "text": toast[:200] or None}
        )
        if spent:
            holder = {"chat_id": int(press.address.id), "message_id": int(press.ref)}
            await self._api.call("editMessageReplyMarkup", holder)

    async def close(self) -> None:
        if self._menus:
            self._menus.cancel()
        await self._api.close()

    async def _poll(self, seconds: int) -> list[Json]:
        params = {"offset": self._offset, "timeout": seconds, "allowed_updates": KINDS}
        try:
            updates: list[Json] = await self._api.call(
                "getUpdates", params, seconds + min(10, 2 * self._poll_seconds)
            )
        except ChannelError as error:
            if error.problem.code == "TG_WEBHOOK":
                await self._api.call("deleteWebhook")
            raise
        return updates

    async def _write(self, method: str, params: Json, part: Part) -> Any:
        keyboard = [[{"text": b.label, "callback_data": b.command} for b in row] for row in part.buttons]
        params = {
            **params,
            "text": part.text,
            # A preview would have Telegram fetch an address that the model chose.
            "link_preview_options": {"is_disabled": True},
            "reply_markup": {"inline_keyboard": keyboard} if keyboard else None,
        }
        try:
            return await self._api.call(method, {**params, "entities": list(_entities(part)) or None})
        except Refused as refusal:
            if not part.spans or "not modified" in refusal.problem.detail:
                raise
        addresses = "".join(f"\n{span.value}" for span in part.spans if span.style == "link")
        return await self._api.call(method, {**params, "text": _UNITS.longest_prefix(part.text + addresses)})

    async def _publish_menus(self, menus: Mapping[str, Sequence[tuple[str, str]]]) -> None:
        for language, menu in [(None, next(iter(menus.values()))), *menus.items()]:
            commands = [{"command": name.replace("-", "_"), "description": text} for name, text in menu]
            try:
                await self._api.call("setMyCommands", {"commands": commands, "language_code": language})
            except ChannelError as error:
                log.info("The command menu of %s was not set: %s", self._name, error)
                self._menus = None
                return


async def check(settings: TelegramSettings, proxy: Proxy) -> Identity:
    api = BotApi(settings, proxy)
    try:
        return _identity(await api.call("getMe"))
    finally:
        await api.close()


def _identity(me: Json) -> Identity:
    return Identity(f"@{me['username']}", f"https://t.me/{me['username']}?start=pair-{{code}}")


def _events(reader: Reader, updates: Sequence[Json]) -> Iterator[Event]:
    for update in updates:
        try:
            if event := reader.read(update):
                yield event
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            log.warning(
                "Update %s on %s could not be read and was skipped: %r",
                update["update_id"],
                reader.channel,
                error,
            )


def _place(address: Address) -> Json:
    return {"chat_id": int(address.id), "message_thread_id": int(address.topic) if address.topic else None}


def _entities(part: Part) -> Iterator[Json]:
    for span in part.spans:
        entity = {
            "type": _ENTITY_TYPES.get(span.style, span.style),
            "offset": _UNITS.measure(part.text[: span.start]),
            "length": _UNITS.measure(part.text[span.start : span.end]),
        }
        yield entity | {_ENTITY_VALUES[span.style]: span.value} if span.value else entity
