"""What outlives a link: how far we have heard, what we have sent, and the way into temporary chats."""

from __future__ import annotations

import time
from typing import Any

from cachetools import FIFOCache

from dsh_switchboard.model.channel import ChannelHost
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Message

SAVE_EVERY = 30.0
_LOOK_BACK = 86_400  # well within the time for which the core knows a duplicate
_OVERLAP = 5  # seconds by which messages can overtake each other


class Memory:
    def __init__(self) -> None:
        self.sent: FIFOCache[tuple[Address, str], None] = FIFOCache(5_000)
        self.temporary: FIFOCache[str, int] = FIFOCache(200)
        """By person, the group through which they are reached."""
        self._account = ""
        self._since = 0
        self._heard: FIFOCache[str, int] = FIFOCache(1_000)
        self._saved: dict[str, Any] = {}
        self._save_due = 0.0

    @property
    def since(self) -> int:
        """Messages from before this time are not looked for."""
        return max(self._since, int(time.time()) - _LOOK_BACK)

    async def load(self, host: ChannelHost, account: str) -> bool:
        """False on an account's first start, when nothing can have been missed."""
        if account == self._account:
            return True
        state = await host.recall()
        is_known = state.get("account") == account
        state = state if is_known else {"since": int(time.time()), "heard": {}, "temporary": {}}
        self._account, self._since = account, state["since"]
        for kept, name in ((self._heard, "heard"), (self.temporary, "temporary")):
            kept.clear()
            kept.update(state[name])
        await self.save(host)
        return is_known

    def has_heard(self, message: Message) -> bool:
        return message.id in self._heard

    def hear(self, message: Message) -> None:
        self._heard[message.id] = int(message.sent_at)

    def catch_up(self) -> None:
        """Nothing from before the newest message heard is outstanding."""
        newest = min(max(self._heard.values(), default=0), int(time.time()))
        self._since = max(self._since, newest - _OVERLAP)

    async def save_if_due(self, host: ChannelHost) -> None:
        if time.monotonic() > self._save_due or self.temporary != self._saved.get("temporary"):
            await self.save(host)

    async def save(self, host: ChannelHost) -> None:
        self._save_due = time.monotonic() + SAVE_EVERY
        state = {
            "account": self._account,
            "since": self._since,
            "heard": {name: at for name, at in self._heard.items() if at >= self._since},
            "temporary": dict(self.temporary),
        }
        if state != self._saved:
            await host.remember(state)
            self._saved = state
