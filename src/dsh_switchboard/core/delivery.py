"""The outbox: whatever is said is on disk before it is sent."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection

from dsh_switchboard.config.load import Config
from dsh_switchboard.core.alerts import Alerts
from dsh_switchboard.core.compose import compose
from dsh_switchboard.core.courier import Route
from dsh_switchboard.core.directory import Directory
from dsh_switchboard.core.lane import Lane
from dsh_switchboard.core.links import Link
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.model.channel import Capabilities, ChannelState
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Outgoing, Part
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.rates import Pacer
from dsh_switchboard.model.records import Bubble, Parcel
from dsh_switchboard.store import outbox
from dsh_switchboard.store.database import Database, Work
from dsh_switchboard.text.inert import escape
from dsh_switchboard.text.screen import Screen, screen_for

log = logging.getLogger(__name__)

_LONG_TEXT = 8_000  # characters; rendering more than this would hold up the event loop


class Delivery:
    def __init__(
        self,
        links: Mapping[str, Link],
        database: Database,
        directory: Directory,
        config: Config,
        on_moved: Callable[[Address, Address], Awaitable[None]],
    ) -> None:
        self._database, self._directory, self._config = database, directory, config
        self._bubbles: dict[str, Bubble] = {}
        self._on_moved = on_moved
        self._routes: dict[str, Route] = {}
        self._started: set[str] = set()
        self._lanes: dict[Address, Lane] = {}
        self._tasks = Tasks()
        self._runners: dict[Address, asyncio.Task[None]] = {}
        self.alerts = Alerts(config, directory, links, self.post, self._tasks)
        for link in links.values():
            self.route(link)

    def route(self, link: Link) -> None:
        overall = Pacer(link.channel.capabilities.overall_rates if link.paced else ())
        self._routes[link.name] = Route(
            link,
            overall,
            self._database,
            self._bubbles,
            self._directory.current,
            self._on_moved,
            self._on_failed,
            self.alert,
            self.is_logged,
        )

    async def start(self, channels: Sequence[str]) -> None:
        """Send what the last run left, and close its bubbles. Other channels' parts wait."""
        self._started.update(channels)
        parcels, bubbles = await self._database.run(outbox.recover)
        self._bubbles.update({bubble.key: bubble for bubble in bubbles})
        self._enqueue(parcels)
        closing = {parcel.closes for parcel in parcels}
        for bubble in bubbles:
            if bubble.key not in closing and bubble.address.channel in self._started:
                await self.post(bubble.address, Outgoing(bubble.epitaph, "progress"), closes=bubble)

    async def pause(self, channel: str) -> None:
        """Its parts wait in the outbox."""
        self._started.discard(channel)
        runners = []
        for chat in [chat for chat in self._lanes if chat.channel == channel]:
            del self._lanes[chat]
            runners.append(self._runners.pop(chat))
            runners[-1].cancel()
        await asyncio.gather(*runners, return_exceptions=True)

    async def resume(self, channel: str) -> None:
        def begin(read: asyncio.Future[list[Parcel]]) -> None:
            self._started.add(channel)
            self._enqueue([parcel for parcel in read.result() if parcel.address.channel == channel])

        # In a callback, as `post` does, so that each part is queued by exactly one of the two.
        (reading := self._database.run(outbox.unsent)).add_done_callback(begin)
        await reading

    async def retry(self, parcel_id: int) -> bool:
        """A part that was given up goes again; one that is waiting goes now. False if it has left."""
        if parcel := await self._database.run(outbox.revive, parcel_id):
            self._enqueue([parcel])
        for lane in self._lanes.values():
            lane.retry_now()
        return bool(parcel) or await self._database.run(outbox.has, parcel_id)

    def capabilities(self, address: Address) -> Capabilities:
        return self._routes[address.channel].link.channel.capabilities

    def screen(self, address: Address) -> Screen | None:
        chat = self._directory.chat(address)
        return (
            screen_for(_folders_of(self._config), tuple(chat.manners.blocked_words))
            if chat.mode.restricted
            else None
        )

    def is_logged(self, address: Address) -> bool:
        """Groups have a log, and private chats in a restricted mode. Mail and tasks have none."""
        is_chat = self.capabilities(address).attended and not (address.is_task or address.is_backstage)
        return is_chat and (address.is_group or self._directory.chat(address).mode.restricted)

    async def post(
        self,
        address: Address,
        *messages: Outgoing,
        along: Work | None = None,
        opens: Bubble | None = None,
        closes: Bubble | None = None,
    ) -> None:
        """Store the messages, and do `along`, in one commit.

        The last part becomes the bubble `opens`; the first replaces the bubble `closes`.
        """
        parts: list[Part] = []
        files: list[tuple[Part, bytes]] = []
        for message in messages:
            parts += (composed := await self._compose(address, message))
            files += [(composed[-1], message.file.content)] if message.file and composed else []
        parts[:-1] = (replace(part, more_follows=True) for part in parts[:-1])
        now = time.time()
        parcels = [Parcel(address, part, now) for part in parts]
        if parcels and not closes and not parts[0].manner.pause and self._is_clear(address):
            parcels[0].is_next = True
        if opens:
            self._bubbles[opens.key], parcels[-1].opens = opens, opens.key
        if closes:
            parcels[0].closes = closes.key

        def store(db: Connection) -> None:
            outbox.add(db, parcels)
            for part, content in files:
                outbox.add_file(db, part, content)
            if along:
                along(db)

        stored = self._database.run(store)
        # Sent even if the caller is cancelled meanwhile.
        stored.add_done_callback(
            lambda done: self._enqueue(() if done.cancelled() or done.exception() else parcels)
        )
        await asyncio.shield(stored)

    def preview(self, bubble: Bubble, message: Outgoing) -> None:
        """Show or update a bubble when the chat's rate limit has room to spare. Not stored."""
        if bubble.address.channel in self._started:
            self._bubbles[bubble.key] = bubble
            part = compose(message, self.capabilities(bubble.address), self._mask(bubble.address, message))[0]
            self._lane(bubble.address).preview(bubble, replace(part, is_live=message.purpose != "ask"))

    def is_open(self, bubble: Bubble) -> bool:
        return bubble.key in self._bubbles

    def alert(self, problem: Problem, where: str = "") -> None:
        self.alerts.tell(problem, where)

    def retry_now(self, channel: str) -> None:
        for chat, lane in self._lanes.items():
            if chat.channel == channel:
                lane.retry_now()

    @property
    def is_empty(self) -> bool:
        return all(lane.is_empty for lane in self._lanes.values())

    def is_done_with(self, channel: str) -> bool:
        """Nothing waits to be sent there, and no bubble is open."""
        is_open = any(bubble.address.channel == channel for bubble in self._bubbles.values())
        return not is_open and all(
            lane.is_empty for chat, lane in self._lanes.items() if chat.channel == channel
        )

    async def close(self) -> None:
        self._started.clear()
        await self._tasks.cancel()

    async def _compose(self, address: Address, message: Outgoing) -> list[Part]:
        if address.channel not in self._directory.rules or address.is_backstage:
            return []  # the channel was taken out of config.toml, or nobody is there
        arguments = (message, self.capabilities(address), self._mask(address, message))
        return (
            await asyncio.to_thread(compose, *arguments)
            if len(message.markdown) > _LONG_TEXT
            else compose(*arguments)
        )

    def _mask(self, address: Address, message: Outgoing) -> Callable[[str], str]:
        secrets, screen = self._config.secrets, self.screen(address) if message.is_screened else None
        return (lambda text: screen.mask(secrets.mask(text))) if screen else secrets.mask

    def _is_clear(self, address: Address) -> bool:
        is_online = self._routes[address.channel].link.state is ChannelState.ONLINE
        return is_online and address.channel in self._started and self._lane(address).is_free

    def _enqueue(self, parcels: Sequence[Parcel]) -> None:
        for parcel in parcels:
            if parcel.address.channel in self._started:
                self._lane(parcel.address).add(parcel)

    def _lane(self, address: Address) -> Lane:
        chat = address.chat  # topics share their chat's rate limit
        if chat not in self._lanes:
            self._lanes[chat] = Lane(self._routes[chat.channel], chat)
            self._runners[chat] = self._tasks.spawn(self._run_lane(chat))
        return self._lanes[chat]

    async def _run_lane(self, chat: Address) -> None:
        await self._lanes[chat].run()
        del self._lanes[chat], self._runners[chat]

    def _on_failed(self, parcel: Parcel, problem: Problem) -> None:
        address, part = parcel.address, parcel.part
        # A short notice may pass where that did not.
        if (part.file_name or part.pinned or part.purpose == "answer") and not self._directory.is_discreet(
            address
        ):
            say = self._directory.texts(address)
            told = (
                f"📎 {escape(part.file_name)}\n" * bool(part.file_name)
                + f"⚠️ {say.cause(problem)} `{problem.code}`"
            )
            self._tasks.spawn(self.post(address, Outgoing(told, "remark", reply_to=part.reply_to)))
        if problem.code == "PIN_FAILED":
            return
        log.warning("A message to %s was given up: %s", address.key, problem.detail)
        if address != self._directory.owner_chat or part.purpose != "error":
            self.alert(problem, address.key)


def _folders_of(config: Config) -> tuple[str, ...]:
    """Those that say something about this machine. /etc and /usr are on every one."""
    settings = config.settings
    homes = (host.home for host in config.hosts.values())
    return _spellings(
        config.home.path, settings.files.folder, settings.workspace, *homes, *settings.workspaces.values()
    )


@lru_cache(maxsize=4)
def _spellings(*named: Path | None) -> tuple[str, ...]:
    folders = filter(None, (Path.home(), *named))
    return tuple({str(form) for folder in folders for form in (folder, folder.resolve())})
