"""The Chat page as a Channel. A message has arrived once it is stored, whether or not a page is open."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace

from dsh_switchboard.config.load import CONSOLE
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.front_door import FrontDoor
from dsh_switchboard.core.services import Services
from dsh_switchboard.media.pictures import is_picture
from dsh_switchboard.media.shelf import file_id, safe_name
from dsh_switchboard.model.channel import Capabilities, ChannelHost, Fetch, Identity, Refused, TooLarge
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Assignment, Attachment, Message
from dsh_switchboard.model.outbound import File, Part
from dsh_switchboard.store import console
from dsh_switchboard.store.console import Shown
from dsh_switchboard.text.split import Limit

OWNERS_CHAT, MEMBERS_CHAT = (Address(CONSOLE, "private", who) for who in ("owner", "member"))
BROWSER_RULES = ChannelSettings(type=CONSOLE, owners=("owner",), allow_users=("member",), pacing=False)


class BrowserChannel(FrontDoor):
    capabilities = Capabilities(
        Limit(1 << 24), "source", largest_file=200 << 20, edits="any", preview_after=0.1, preview_every=0.1
    )

    def __init__(self) -> None:
        self.edits = 0
        """It grows with each change that is not stored."""
        self._host: asyncio.Future[ChannelHost] = asyncio.Future()
        self._live: dict[str, Part] = {}
        self._presses: dict[str, asyncio.Future[str]] = {}

    def attach(self, services: Services, conversations: Conversations) -> None:
        self._services, self._database = services, services.database

    async def listen(self, host: ChannelHost) -> None:
        self._host.set_result(host)
        host.online(Identity("the console"))
        await asyncio.Future()

    async def shown_in(self, address: Address) -> list[Shown]:
        stored = await self._database.run(console.all_in, address)
        return [replace(each, part=self._live.get(each.key, each.part)) for each in stored]

    async def hear(
        self, address: Address, language: str, text: str, files: Sequence[File], persona: str
    ) -> None:
        if any(len(file.content) > self._services.config.settings.files.largest_in for file in files):
            raise TooLarge(f"> {self._services.config.settings.files.largest_in_mib:g} MiB")
        kept = [await self._keep(address, file) for file in files]
        message = replace(
            _message(address, language, text),
            attachments=tuple(
                Attachment("image" if is_image else "file", f"{address.id} {handle}", name)
                for handle, name, is_image in kept
            ),
            # A command must stay one, which a message with an assignment does not.
            assignment=Assignment("", persona) if persona and not text.startswith(("/", "／")) else None,
        )
        self._database.run(console.save, address, Shown(message.ref, Part(text), True, tuple(kept)))
        await (await self._host).receive([message])

    async def press(self, address: Address, language: str, ref: str, command: str) -> str:
        """Returns why it was refused, if it was."""
        message = _message(address, language, command)
        answered = self._presses[message.id] = asyncio.Future()
        try:
            await (await self._host).receive([replace(message, ref=ref, press=message.id)])
            await asyncio.wait([answered], timeout=2)
        finally:
            del self._presses[message.id]
        return answered.result() if answered.done() else ""

    async def acknowledge(self, press: Message, toast: str, *, spent: bool) -> None:
        if answered := self._presses.get(press.press):
            answered.set_result(toast)
        if (
            spent
            and (shown := await self._database.run(console.get, press.ref))
            and shown.part.purpose != "ask"
        ):
            await self._database.run(
                console.save, press.address, replace(shown, part=replace(shown.part, buttons=()))
            )

    async def send(self, address: Address, part: Part) -> str:
        await self._database.run(console.save, address, Shown(part.key, part))
        return part.key

    async def send_file(self, address: Address, part: Part, content: bytes) -> str:
        kept = await self._keep(address, File(part.file_name, content))
        await self._database.run(console.save, address, Shown(part.key, part, files=(kept,)))
        return part.key

    async def edit(self, address: Address, ref: str, part: Part) -> None:
        if part.is_live:
            self._live[ref] = part
        else:
            await self._database.run(console.save, address, Shown(ref, part))
            self._live.pop(ref, None)
        self.edits += 1

    async def find_sent(self, address: Address, part: Part, since: float) -> None:
        return None

    async def download(self, attachment: Attachment, fetch: Fetch) -> File:
        who, handle = attachment.handle.split()
        path = await asyncio.to_thread(self._services.shelf.find, OWNERS_CHAT.of_person(who), handle)
        if path is None:
            raise Refused("DOWNLOAD_FAILED", "it has expired")
        return File(attachment.name, await asyncio.to_thread(path.read_bytes))

    async def close(self) -> None:
        pass

    async def _keep(self, address: Address, file: File) -> tuple[str, str, bool]:
        name = safe_name(file.name, "file")
        path = await asyncio.to_thread(self._services.shelf.put, address, name, file.content)
        return file_id(str(path)), name, is_picture(file.content)


def _message(address: Address, language: str, text: str) -> Message:
    ref = secrets.token_hex(12)
    return Message(ref, address, Person(address.id, language=language), text, time.time(), ref)
