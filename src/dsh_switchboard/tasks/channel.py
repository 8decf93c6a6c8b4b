"""The task API as a Channel: a task is a message, and what the core says back is its outcome."""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.front_door import FrontDoor
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.channel import Capabilities, ChannelHost, Identity, Misconfigured, Unreachable
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Outgoing, Part
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.net.serve import serve
from dsh_switchboard.tasks.http import task_app
from dsh_switchboard.tasks.service import TaskService
from dsh_switchboard.tasks.settings import TaskSettings
from dsh_switchboard.text.split import Limit

log = logging.getLogger(__name__)


class TaskChannel(FrontDoor):
    capabilities = Capabilities(Limit(1 << 26), "source", attended=False, only_answers=True)

    def __init__(self, name: str, settings: TaskSettings, _proxy: Proxy) -> None:
        self._name, self._settings = name, settings

    def attach(self, services: Services, conversations: Conversations) -> None:
        self._services, self._service = services, TaskService(self._name, services, conversations)

    async def listen(self, host: ChannelHost) -> None:
        app = task_app(self._service, host, self._token(), lambda: self._services.hosts.is_ready)
        async with _listening(app, self._settings) as identity:
            host.online(identity)
            await asyncio.Future()

    async def send(self, address: Address, part: Part) -> str:
        if part.purpose not in ("answer", "error", "notice"):
            return ""
        if part.reply_to:
            await self._service.record(part)
        elif (owner_chat := self._services.directory.owner_chat) and owner_chat.channel != self._name:
            # A schedule or a background job spoke after its task had ended.
            await self._services.delivery.post(owner_chat, Outgoing(part.text, part.purpose))
        else:
            log.warning("A task's later work had nobody to report to. Set owner_chat in config.toml.")
        return ""

    async def find_sent(self, address: Address, part: Part, since: float) -> None:
        return None

    async def close(self) -> None:
        pass

    def _token(self) -> str:
        config = self._services.config
        path = self._settings.token_file or config.home.path / f"{self._name}.token"
        try:
            token = self._settings.token.get_secret_value() or read_text(path).strip()
            if not token:
                write_private(path, token := secrets.token_urlsafe(32))
                log.info("The token of %s is in %s.", self._name, path)
        except (SetupError, OSError) as error:
            raise Misconfigured("CHANNEL_NO_CREDENTIAL", str(error)) from None
        config.secrets.add(token)
        return token


async def check(settings: TaskSettings, _proxy: Proxy, in_use: bool) -> Identity:
    if not in_use:
        async with _listening(web.Application(), settings):
            pass
    return _identity(settings)


@asynccontextmanager
async def _listening(app: web.Application, settings: TaskSettings) -> AsyncIterator[Identity]:
    async with AsyncExitStack() as stack:
        try:
            await stack.enter_async_context(serve(app, settings.port, settings.host))
        except OSError as error:
            raise Unreachable("CHANNEL_PORT", f"{settings.host}:{settings.port}: {error.strerror}") from None
        yield _identity(settings)


def _identity(settings: TaskSettings) -> Identity:
    return Identity(f"http://{settings.host}:{settings.port}", pairs=False)
