"""The one place where the parts are wired together."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from dsh_switchboard import social
from dsh_switchboard.commands import COMMANDS
from dsh_switchboard.commands.help import menus
from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.load import CONSOLE, LOCAL_CHANNELS, TERMINAL, Config
from dsh_switchboard.console import Console
from dsh_switchboard.console.channel import BROWSER_RULES, BrowserChannel
from dsh_switchboard.core.agendas import Agendas
from dsh_switchboard.core.asks import Asks
from dsh_switchboard.core.compaction import Compaction
from dsh_switchboard.core.connections import Connections, make_link
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.delivery import Delivery
from dsh_switchboard.core.directory import Directory
from dsh_switchboard.core.dispatch import Dispatcher
from dsh_switchboard.core.files import file_tools
from dsh_switchboard.core.forgetting import sweep
from dsh_switchboard.core.intake import Intake
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.observers import TurnLog
from dsh_switchboard.core.progress import PROGRESS_NOTE
from dsh_switchboard.core.reloading import follow_config, read_afresh
from dsh_switchboard.core.seams import Tool
from dsh_switchboard.core.services import Controls, Services
from dsh_switchboard.core.session import Session
from dsh_switchboard.core.slots import Slots
from dsh_switchboard.core.steps import RightsGate, Steps
from dsh_switchboard.core.tasks import Tasks, give_time
from dsh_switchboard.core.workspaces import Workspaces
from dsh_switchboard.harness.attached import AttachedHarness
from dsh_switchboard.harness.embedded import EmbeddedHarness
from dsh_switchboard.harness.endpoint import serve_plugin
from dsh_switchboard.harness.hosts import Hosts
from dsh_switchboard.harness.launcher import Launcher
from dsh_switchboard.media.shelf import Shelf
from dsh_switchboard.media.voice import Transcriber
from dsh_switchboard.model.chat import Address
from dsh_switchboard.net.addresses import LOOPBACK
from dsh_switchboard.net.serve import serve
from dsh_switchboard.spend.gate import BudgetGate
from dsh_switchboard.spend.meter import LedgerMeter
from dsh_switchboard.store.database import Database
from dsh_switchboard.tasks.routing import TaskRouter
from dsh_switchboard.terminal import wire
from dsh_switchboard.terminal.channel import RULES, TerminalChannel

log = logging.getLogger(__name__)

Announce = Callable[[str], None]
"""Shows the user something that must stay out of the log."""

_TURN_GRACE, _SEND_GRACE = 3.0, 2.0
_DOWNLOADS_AT_ONCE = 6  # each is held in memory


Restart = Callable[[Config], None]


class Gateway:
    def __init__(
        self,
        config: Config,
        database: Database,
        launcher: Launcher,
        announce: Announce,
        restart: Restart | None,
    ) -> None:
        self._announce, self._restart, self._terminal = announce, restart, TerminalChannel()
        self._browser = BrowserChannel()
        services = self._services = self._assemble(config, database, launcher)
        conversations = self._conversations = Conversations(services)
        for harness in services.hosts:
            harness.listener, harness.is_ours = conversations, lambda: database.backend.is_held
        tools: tuple[Tool[Any], ...] = (PROGRESS_NOTE, services.agendas.tool, *file_tools(services))
        services.tools.update({tool.name: tool for tool in tools})
        budget = BudgetGate(services)
        services.observers.extend(
            (
                TurnLog(),
                services.delivery.alerts,
                budget,
                services.agendas,
                Compaction(services, conversations),
            )
        )
        services.gates.extend((RightsGate(services.directory), budget))
        services.briefers.append(services.agendas)
        self._company = social.plug_in(services, conversations)
        dispatcher = Dispatcher(services, conversations, COMMANDS)
        self._intake = Intake(services, conversations, dispatcher, TaskRouter(services).route)
        self._steps = Steps(services, conversations)
        menu = menus(COMMANDS, config.settings.language)
        self._connections = Connections(services, conversations, menu, self._intake.receive, announce)
        self._console = Console(services, conversations, self._company, self._browser)
        self._supervisor = Tasks()

    def _assemble(self, config: Config, database: Database, launcher: Launcher) -> Services:
        settings, hosts, tasks = config.settings, Hosts(config), Tasks()
        links = {name: make_link(config, name) for name in settings.channels}
        links[TERMINAL] = Link(TERMINAL, self._terminal, paced=False)
        links[CONSOLE] = Link(CONSOLE, self._browser, paced=False)
        directory = Directory(config, settings.channels | {TERMINAL: RULES, CONSOLE: BROWSER_RULES}, database)
        delivery = Delivery(links, database, directory, config, self._on_moved)
        database.on_full = delivery.alerts.disk_is_full
        self._meter = LedgerMeter(config, database)
        self._keepers: dict[str, AttachedHarness | EmbeddedHarness] = {
            harness.name: AttachedHarness(
                harness, partial(delivery.alert, where=harness.name if settings.harnesses else "")
            )
            if harness.settings.url
            else EmbeddedHarness(config, harness, launcher, delivery.alert, self._on_browser_link)
            for harness in hosts
        }
        return Services(
            config=config,
            database=database,
            hosts=hosts,
            links=links,
            directory=directory,
            delivery=delivery,
            asks=Asks(config, hosts, directory, delivery),
            slots=Slots(lambda: config.settings.max_parallel),
            tasks=tasks,
            tools={},
            observers=[],
            gates=[],
            briefers=[],
            attention={},
            meter=self._meter,
            shelf=Shelf(config.files_folder),
            downloads=asyncio.Semaphore(_DOWNLOADS_AT_ONCE),
            transcribe=Transcriber(settings.voice, config.home.path / "models", config.proxy).transcribe,
            workspaces=Workspaces(config, hosts),
            agendas=Agendas(database, directory, tasks),
            controls=Controls(
                lambda host: self._keepers[host].restart(),
                self._prepare_restart if self._restart else None,
                lambda host, session_ids: self._keepers[host].erase(session_ids),
                self._apply_channel,
            ),
        )

    async def start(self, stack: AsyncExitStack) -> wire.Contact:
        terminal_only = self._restart is None
        services, config = self._services, self._services.config
        wanted = list(LOCAL_CHANNELS) if terminal_only else list(services.links)
        served = [name for name in wanted if name not in config.missing]
        await asyncio.gather(services.directory.load(), services.agendas.load())
        await self._company.load()
        await stack.enter_async_context(serve_plugin(config, services.hosts, self._steps))
        console = config.settings.console
        contact = await self._open_port(
            stack, *((LOOPBACK, 0) if terminal_only else (console.host, console.port))
        )
        stack.push_async_callback(self._stop)
        await services.delivery.start(served)
        await self._conversations.start(served)
        for keeper in self._keepers.values():
            self._supervisor.spawn(keeper.supervise())
        await self._intake.start(served)
        for name in wanted:
            self._connections.connect(services.links[name])
        self._company.start()
        services.tasks.spawn(self._sweep())
        if not terminal_only:
            self._supervisor.spawn(follow_config(services, self._on_new_settings))
            self._supervisor.spawn(self._step_down_when_lost())
        write_private(config.home.contact, wire.CONTACT.dump_json(contact).decode())
        return contact

    async def _open_port(self, stack: AsyncExitStack, host: str, port: int) -> wire.Contact:
        app = self._console.app()
        app.router.add_get(wire.PATH, self._terminal.attend)
        try:
            url = await stack.enter_async_context(serve(app, port, host))
        except OSError as error:
            if not port and host == LOOPBACK:
                raise
            contact = await self._open_port(stack, LOOPBACK, 0)
            log.warning(
                "Port %d is taken, or %s is unusable (%s), so the console is at %s. See console.port.",
                *(port, host, error.strerror, contact.url),
            )
            return contact
        return wire.Contact(
            url.replace("//0.0.0.0", f"//{LOOPBACK}").replace("//[::]", "//[::1]"), self._console.keys.local
        )

    async def _stop(self) -> None:
        """Running turns get a moment to finish. What does not finish is picked up at the next start."""
        services = self._services
        await self._connections.stop_listening()
        is_lost = services.database.lost.is_set
        await give_time(
            lambda: is_lost() or not any(s.running and not s.running.is_waiting for s in self._sessions()),
            _TURN_GRACE,
        )
        await self._supervisor.cancel()
        await services.tasks.cancel()
        for session in () if is_lost() else self._sessions():
            await session.abandon("interrupted")
        await give_time(lambda: is_lost() or services.delivery.is_empty, _SEND_GRACE)
        await services.delivery.close()
        for link in services.links.values():
            await link.channel.close()

    def _sessions(self) -> list[Session]:
        return [session for conversation in self._conversations for session in conversation.sessions]

    async def _apply_channel(self, name: str, fresh: Config) -> None:
        await self._connections.apply(name, fresh)
        self._company.start()

    def _prepare_restart(self) -> Callable[[], None]:
        """The file is read first: a restart into a mistake would leave nobody to tell."""
        assert self._restart
        return partial(self._restart, read_afresh(self._services.config))

    async def _step_down_when_lost(self) -> None:
        await self._services.database.lost.wait()
        log.warning("The connection to the database is lost, and the lock with it. Starting over.")
        assert self._restart
        self._restart(self._services.config)

    def _on_new_settings(self) -> None:
        self._meter.read_prices()
        self._services.slots.grant()
        self._company.start()

    async def _on_moved(self, old: Address, new: Address) -> None:
        await self._conversations.move(old, new)

    def _on_browser_link(self, url: str) -> None:
        self._announce(f"The Harness's browser UI: {url}")

    async def _sweep(self) -> None:
        while True:
            is_unfinished = await sweep(self._services, self._conversations)
            await asyncio.sleep(0.1 if is_unfinished else 3600)
