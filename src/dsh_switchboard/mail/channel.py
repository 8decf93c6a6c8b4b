"""Mail as a Channel: a sender is a private chat, and each of their threads a topic in it."""

from __future__ import annotations

import asyncio
import json
from functools import partial

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.front_door import FrontDoor
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.mail.account import Account
from dsh_switchboard.mail.desk import Desk
from dsh_switchboard.mail.markup import screened
from dsh_switchboard.mail.outgoing import MOST_BYTES, Replier
from dsh_switchboard.mail.settings import MailSettings
from dsh_switchboard.mail.watching import Watcher, chat_of
from dsh_switchboard.mailbox.interface import LoggedOut
from dsh_switchboard.model.channel import Capabilities, ChannelHost, Fetch, Identity, Unreachable
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Attachment
from dsh_switchboard.model.outbound import File, Outgoing, Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.text.split import Limit


class MailChannel(FrontDoor):
    capabilities = Capabilities(Limit(500_000), "source", largest_file=MOST_BYTES, attended=False)

    def __init__(self, name: str, settings: MailSettings, proxy: Proxy) -> None:
        self.account, self._settings = Account(name, settings, proxy), settings
        self.desk: Desk | None = None
        """Set while it is attached."""
        self._was_logged_out = False

    def attach(self, services: Services, conversations: Conversations) -> None:
        desks = (channel.desk for channel in mail_channels(services))
        desk = self.desk = next(desks, None) or Desk(services, conversations)
        desk.add(self.account)
        services.config.secrets.add(self._settings.extra_env.get("AGENTLY_ACCESS_TOKEN", ""))
        self._services, self._replier = services, Replier(self.account, services, conversations)
        self._watcher = Watcher(self.account, services, partial(desk.announce, self.account))

    async def listen(self, host: ChannelHost) -> None:
        if self._was_logged_out:
            await self.account.until_logged_in()
        self._was_logged_out, chores = False, Tasks()
        chores.spawn(self._replier.release_forgotten())
        try:
            await self._listen(host)
        except LoggedOut as error:
            self._was_logged_out = True  # not dormant: a login must bring it back at once
            raise Unreachable(error.problem.code, error.problem.detail) from None
        finally:
            self.account.is_followed = False
            await chores.cancel()

    async def send(self, address: Address, part: Part) -> str:
        if not address.is_group:
            return await self._replier.send(address, part)
        chat = chat_of(self._services, self._settings.rules.get(address.id))
        if chat and chat.chat != address.chat and part.purpose in ("answer", "error", "notice"):
            text = await asyncio.to_thread(screened, part.text, self._services.delivery.screen(address))
            await self._services.delivery.post(chat, Outgoing(f"{part.reply_to}\n\n{text}"))
        return ""

    async def send_file(self, address: Address, part: Part, content: bytes) -> str:
        return await self._replier.send(address, part, content)

    async def find_sent(self, address: Address, part: Part, since: float) -> str | None:
        if address.is_group:  # a rule's answer may have been passed on already
            return await super().find_sent(address, part, since)
        return await self._replier.find_sent(address, part, since)

    async def download(self, attachment: Attachment, fetch: Fetch) -> File:
        return await self.account.mailbox.download(*json.loads(attachment.handle))

    async def close(self) -> None:
        desk, self.desk = self.desk, None
        if desk:
            await desk.remove(self.account)
        await self.account.close()

    async def _listen(self, host: ChannelHost) -> None:
        if not await self.account.mailbox.is_logged_in():
            raise LoggedOut
        profile = await self.account.mailbox.profile()
        identity = Identity(profile.address, pairs=self._settings.can_have_owners)

        def on_caught_up() -> None:
            if not self.account.is_followed:
                self.account.is_followed = True
                host.online(identity)

        if self._settings.auto_watch:
            await self._watcher.run(host, profile, on_caught_up)
        else:
            host.online(identity)
            await asyncio.Future()


def mail_channels(services: Services) -> list[MailChannel]:
    channels = (link.channel for link in services.links.values())
    return [channel for channel in channels if isinstance(channel, MailChannel) and channel.desk]
