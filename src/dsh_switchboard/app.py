"""The one place where the parts are wired together."""

from __future__ import annotations

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from dsh_switchboard.channels import channel_type
from dsh_switchboard.commands import COMMANDS
from dsh_switchboard.commands.help import menus
from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.load import TERMINAL, Config
from dsh_switchboard.config.lock import sole_instance
from dsh_switchboard.console import console_app
from dsh_switchboard.core import pairing
from dsh_switchboard.core.asks import Asks
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.delivery import Delivery
from dsh_switchboard.core.directory import Directory
from dsh_switchboard.core.dispatch import Dispatcher
from dsh_switchboard.core.files import file_tools
from dsh_switchboard.core.front_door import FrontDoor
from dsh_switchboard.core.intake import Intake
from dsh_switchboard.core.links import Connection, Link
from dsh_switchboard.core.observers import TurnLog
from dsh_switchboard.core.progress import PROGRESS_NOTE
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.session import Session
from dsh_switchboard.core.slots import Slots
from dsh_switchboard.core.steps import RightsGate, Steps
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.embedded import EmbeddedHarness
from dsh_switchboard.harness.endpoint import serve_plugin
from dsh_switchboard.i18n import for_log
from dsh_switchboard.media.shelf import Shelf
from dsh_switchboard.media.voice import Transcriber
from dsh_switchboard.model.channel import ChannelState
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.net.serve import serve
from dsh_switchboard.store import retention
from dsh_switchboard.store.database import Database, open_database
from dsh_switchboard.tasks.routing import TaskRouter
from dsh_switchboard.terminal import wire
from dsh_switchboard.terminal.channel import RULES, TerminalChannel

log = logging.getLogger(__name__)

Announce = Callable[[str], None]
"""Shows the user something that must stay out of the log."""

_TURN_GRACE, _SEND_GRACE = 3.0, 2.0
_DOWNLOADS_AT_ONCE = 6  # each is held in memory


@asynccontextmanager
async def run_gateway(
    config: Config, announce: Announce, *, terminal_only: bool = False
) -> AsyncIterator[wire.Contact]:
    """With `terminal_only`, the other channels stay off and their messages wait."""
    async with AsyncExitStack() as stack:
        stack.enter_context(sole_instance(config.home))
        database = await stack.enter_async_context(open_database(config.home.database))
        yield await _Gateway(config, database, announce).start(stack, terminal_only)


class _Gateway:
    def __init__(self, config: Config, database: Database, announce: Announce) -> None:
        settings = config.settings
        self._announce = announce
        self._token = settings.console.token.get_secret_value() or secrets.token_urlsafe(32)
        config.secrets.add(self._token)
        self._terminal = TerminalChannel(self._token)
        links = {
            name: Link(
                name, channel_type(rules.type).create(name, rules, config.proxy_for(rules)), rules.pacing
            )
            for name, rules in settings.channels.items()
        } | {TERMINAL: Link(TERMINAL, self._terminal, paced=False)}
        harness = Harness()
        directory = Directory(settings, settings.channels | {TERMINAL: RULES}, database)
        delivery = Delivery(links, database, directory, config.secrets, self._on_moved)
        self._services = Services(
            config=config,
            database=database,
            harness=harness,
            links=links,
            directory=directory,
            delivery=delivery,
            asks=Asks(config, harness, directory, delivery),
            slots=Slots(settings.max_parallel),
            tasks=Tasks(),
            tools={},
            observers=(TurnLog(),),
            shelf=Shelf(config.files_folder),
            downloads=asyncio.Semaphore(_DOWNLOADS_AT_ONCE),
            transcribe=Transcriber(settings.voice, config.home.path / "models", config.proxy).transcribe,
        )
        self._services.tools.update(
            {tool.name: tool for tool in (PROGRESS_NOTE, *file_tools(self._services))}
        )
        self._conversations = Conversations(self._services)
        self._intake = Intake(
            self._services,
            self._conversations,
            Dispatcher(self._services, self._conversations, COMMANDS),
            TaskRouter(self._services).route,
        )
        self._steps = Steps(self._services, self._conversations, gates=(RightsGate(directory),))
        for link in links.values():
            if isinstance(link.channel, FrontDoor):
                link.channel.attach(self._services, self._conversations)
        harness.listener = self._conversations
        self._listeners, self._supervisor = Tasks(), Tasks()
        self._announced: set[str] = set()

    async def start(self, stack: AsyncExitStack, terminal_only: bool) -> wire.Contact:
        services, config = self._services, self._services.config
        served = (
            [TERMINAL] if terminal_only else [name for name in services.links if name not in config.missing]
        )
        await services.directory.load()
        endpoint_file = await stack.enter_async_context(serve_plugin(config, self._steps))
        contact = await self._open_port(stack, 0 if terminal_only else config.settings.console.port)
        stack.push_async_callback(self._stop)
        await services.delivery.start(served)
        await self._conversations.start(served)
        embedded = EmbeddedHarness(
            config, services.harness, endpoint_file, services.delivery.alert, self._on_browser_link
        )
        self._supervisor.spawn(embedded.supervise())
        await self._intake.start(served)
        for link in services.links.values():
            if link.name in served:
                connection = Connection(
                    link,
                    menus(COMMANDS, config.settings.language),
                    self._intake.receive,
                    self._on_link_change,
                    services.directory,
                    services.database,
                )
                self._listeners.spawn(connection.keep_listening())
            elif not terminal_only:
                link.state, link.problem = (
                    ChannelState.DORMANT,
                    Problem("CHANNEL_NO_CREDENTIAL", config.missing[link.name]),
                )
                self._on_link_change(link)
        services.tasks.spawn(self._sweep())
        write_private(config.home.contact, wire.CONTACT.dump_json(contact).decode())
        return contact

    async def _open_port(self, stack: AsyncExitStack, port: int) -> wire.Contact:
        app = console_app(self._services.harness)
        app.router.add_get(wire.PATH, self._terminal.attend)
        try:
            return wire.Contact(await stack.enter_async_context(serve(app, port)), self._token)
        except OSError:
            if not port:
                raise
        contact = await self._open_port(stack, 0)
        log.warning(
            "Port %d is taken, so /healthz is at %s. Set console.port to a free one.", port, contact.url
        )
        return contact

    async def _stop(self) -> None:
        """Running turns get a moment to finish. What does not finish is picked up at the next start."""
        services = self._services
        await self._listeners.cancel()
        await _until(
            lambda: not any(s.running and not s.running.is_waiting for s in self._sessions()), _TURN_GRACE
        )
        await self._supervisor.cancel()
        await services.tasks.cancel()
        for session in self._sessions():
            await session.abandon("interrupted")
        await _until(lambda: services.delivery.is_empty, _SEND_GRACE)
        await services.delivery.close()
        for link in services.links.values():
            await link.channel.close()

    def _sessions(self) -> list[Session]:
        return [session for conversation in self._conversations for session in conversation.sessions]

    def _on_link_change(self, link: Link) -> None:
        delivery = self._services.delivery
        if link.problem is None:
            delivery.retry_now(link.name)
            if link.identity and link.name != TERMINAL:
                log.info("Channel %s is online as %s.", link.name, link.identity.name)
            if link.name not in self._announced:
                self._announced.add(link.name)
                self._services.tasks.spawn(self._offer_pairing(link))
        elif link.problem.code in ("CHANNEL_NETWORK", "CHANNEL_RATE_LIMIT"):  # these pass by themselves
            log.warning("%s: %s", link.name, for_log(link.problem))
        else:
            delivery.alert(link.problem, link.name)

    async def _on_moved(self, old: Address, new: Address) -> None:
        await self._conversations.move(old, new)

    def _on_browser_link(self, url: str) -> None:
        self._announce(f"The Harness's browser UI: {url}")

    async def _offer_pairing(self, link: Link) -> None:
        while link.identity and link.identity.pairs and not self._services.directory.owners(link.name):
            code = await pairing.issue_code(self._services.database, link.name, Role.OWNER)
            self._announce(pairing.instructions(link.identity, code))
            await asyncio.sleep(pairing.LIFETIME)

    async def _sweep(self) -> None:
        while True:
            is_unfinished = await self._services.database.run(retention.sweep, time.time())
            kept = self._services.config.settings.files.keep_days * retention.DAY
            await asyncio.to_thread(self._services.shelf.sweep, time.time() - kept)
            await asyncio.sleep(0.1 if is_unfinished else 3600)


async def _until(is_done: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not is_done() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
