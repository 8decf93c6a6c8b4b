"""The Channel: long polling in, messages with entities out."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from yarl import URL

from dsh_switchboard.channels.telegram.albums import Albums, joined
from dsh_switchboard.channels.telegram.api import BotApi
from dsh_switchboard.channels.telegram.settings import TelegramSettings
from dsh_switchboard.channels.telegram.updates import KINDS, Json, Reader
from dsh_switchboard.model.channel import (
    Capabilities,
    Channel,
    ChannelError,
    ChannelHost,
    Fetch,
    Identity,
    Rate,
    Refused,
    TooLarge,
    Unreachable,
)
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Attachment, Event, Message
from dsh_switchboard.model.outbound import File, Part
from dsh_switchboard.net.failures import MALFORMED
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.inert import one_line, well_formed
from dsh_switchboard.text.rich import Span
from dsh_switchboard.text.split import Limit

log = logging.getLogger(__name__)

_UNITS = Limit(4096, "utf-16-le", spans=100)
_LARGEST_PHOTO = 10_000_000
_UPLOAD = 300  # seconds
# A poll that repeats an offset gets only one update if it comes within 0.5 s, and may be held for 3 s.
_REPEAT_AFTER, _HELD_FOR = 0.55, 3
_TOO_BIG = "Telegram gives bots 20 MiB at most"
_ENTITY_TYPES = {"strike": "strikethrough", "link": "text_link", "quote": "blockquote"}
_ENTITY_VALUES = {"link": "url", "pre": "language"}


class TelegramChannel(Channel):
    capabilities = Capabilities(
        limit=_UNITS,
        markup="spans",
        largest_file=50_000_000,
        edits="any",
        mentions=True,
        reactions=tuple("👍👎❤🔥🥰👏😁🤔🤯😱😢🎉🙏👌🐳💯🤣👀😭🤝🫡😴"),
        private_rates=(Rate(1, 1),),
        group_rates=(Rate(1, 1), Rate(20, 60)),
        overall_rates=(Rate(28, 1),),
    )

    def __init__(self, name: str, settings: TelegramSettings, proxy: Proxy) -> None:
        self._name, self._poll_seconds = name, settings.poll_seconds
        self._api = BotApi(settings, proxy)
        self.own_host = URL(settings.api_url).host or ""
        self._albums = Albums()
        self._offset: int | None = None
        self._last_poll: tuple[int | None, float] = (None, 0.0)
        self._menus: asyncio.Task[None] | None = None

    async def listen(self, host: ChannelHost) -> None:
        me = await self._api.call("getMe")
        reader = Reader(self._name, me["id"], me["username"])
        updates = await self._poll(0)
        host.online(_identity(me))
        self._menus = self._menus or asyncio.create_task(self._publish_menus(host.menus))
        while True:
            ripe = self._albums.ripe(updates, time.monotonic())
            await host.receive(list(_events(reader, ripe)))
            self._offset = self._albums.confirm(ripe, updates)  # the next poll confirms them
            updates = await self._poll(self._poll_seconds)

    async def send(self, address: Address, part: Part) -> str:
        part = _mentioning(part, part.manner.mentions) if part.manner.mentions else part
        return str((await self._write("sendMessage", _envelope(address, part), part))["message_id"])

    async def send_file(self, address: Address, part: Part, content: bytes) -> str:
        params, file = (
            {**_envelope(address, part), "caption": part.text or None},
            File(part.file_name, content),
        )
        if kind := _kind_of(part, content):
            with suppress(Refused):  # too long or too narrow for a photo, or no sound that it plays
                sent = await self._api.call(f"send{kind.title()}", {**params, kind: file}, _UPLOAD)
                return str(sent["message_id"])
        return str(
            (await self._api.call("sendDocument", {**params, "document": file}, _UPLOAD))["message_id"]
        )

    async def download(self, attachment: Attachment, fetch: Fetch) -> File:
        try:
            found = await self._api.call("getFile", {"file_id": attachment.handle})
        except Refused as refusal:
            detail = refusal.problem.detail
            if "temporarily unavailable" in detail:  # how it passes on its own 429 and 5xx
                raise Unreachable("DOWNLOAD_FAILED", detail) from None
            raise (
                TooLarge(_TOO_BIG) if "too big" in detail else Refused("DOWNLOAD_FAILED", detail)
            ) from None
        if "file_path" not in found:
            raise TooLarge(_TOO_BIG)
        if PureWindowsPath(found["file_path"]).root:  # either system's; it is on the server's disk
            raise Refused("DOWNLOAD_FAILED", "a Bot API server that runs with --local serves no files")
        return await fetch(self._api.file_url(found["file_path"]))

    async def edit(self, address: Address, ref: str, part: Part) -> None:
        try:
            await self._write("editMessageText", {"chat_id": int(address.id), "message_id": int(ref)}, part)
        except Refused as refusal:
            if "not modified" not in refusal.problem.detail:
                raise

    async def pin(self, address: Address, ref: str) -> None:
        params = {"chat_id": int(address.id), "message_id": int(ref), "disable_notification": True}
        await self._api.call("pinChatMessage", params)

    async def react(self, address: Address, ref: str, emoji: str) -> None:
        message = {"chat_id": int(address.id), "message_id": int(ref)}
        await self._api.call(
            "setMessageReaction", {**message, "reaction": [{"type": "emoji", "emoji": emoji}]}
        )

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
        offset, ended_at = self._last_poll
        if offset is not None and offset == self._offset:  # an album is held back, and must be seen whole
            await asyncio.sleep(ended_at + _REPEAT_AFTER - time.monotonic())
        params = {"offset": self._offset, "timeout": seconds, "allowed_updates": KINDS}
        try:
            updates: list[Json] = await self._api.call(
                "getUpdates", params, max(seconds, _HELD_FOR) + min(10, 2 * self._poll_seconds)
            )
        except ChannelError as error:
            if error.problem.code == "TG_WEBHOOK":
                await self._api.call("deleteWebhook")
            raise
        finally:
            self._last_poll = (self._offset, time.monotonic())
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


async def check(settings: TelegramSettings, proxy: Proxy, _in_use: bool) -> Identity:
    api = BotApi(settings, proxy)
    try:
        return _identity(await api.call("getMe"))
    finally:
        await api.close()


def _identity(me: Json) -> Identity:
    return Identity(
        f"@{me['username']}",
        f"https://t.me/{me['username']}?start=pair-{{code}}",
        nickname=me.get("first_name", ""),
    )


def _events(reader: Reader, groups: Sequence[Sequence[Json]]) -> Iterator[Event]:
    for group in groups:
        try:
            events = [event for update in group if (event := reader.read(update))]
        except MALFORMED as error:
            log.warning("Update %s on %s was skipped: %r", group[0]["update_id"], reader.channel, error)
        else:
            yield from [joined([e for e in events if isinstance(e, Message)])] if len(events) > 1 else events


def _kind_of(part: Part, content: bytes) -> str:
    """Empty for a document."""
    if part.manner.is_voice:
        return "voice"
    if part.manner.is_casual and part.file_name.endswith(".gif"):
        return "animation"
    return "photo" if part.is_image and len(content) <= _LARGEST_PHOTO else ""


def _mentioning(part: Part, person: Person) -> Part:
    """A link to a person's id mentions them, whether or not they have a user name."""
    name = one_line(well_formed(person.label), 32)
    spans = (
        Span("link", 0, len(name), f"tg://user?id={person.id}"),
        *(s.moved(len(name) + 1) for s in part.spans),
    )
    return replace(part, text=f"{name} {part.text}", spans=spans)


def _envelope(address: Address, part: Part) -> Json:
    reply = {"message_id": int(part.reply_to or 0), "allow_sending_without_reply": True}
    return {
        **_place(address),
        "reply_parameters": reply if part.quoted_in(address) else None,
        "disable_notification": part.is_quiet or None,
    }


def _place(address: Address) -> Json:
    if not (address.id.removeprefix("-") + address.topic).isdecimal():
        raise Refused("SEND_REFUSED", f"{address.key} names no chat or topic: Telegram's are numbers")
    return {"chat_id": int(address.id), "message_thread_id": int(address.topic) if address.topic else None}


def _entities(part: Part) -> Iterator[Json]:
    for span in part.spans:
        entity = {
            "type": _ENTITY_TYPES.get(span.style, span.style),
            "offset": _UNITS.measure(part.text[: span.start]),
            "length": _UNITS.measure(part.text[span.start : span.end]),
        }
        yield entity | {_ENTITY_VALUES[span.style]: span.value} if span.value else entity
