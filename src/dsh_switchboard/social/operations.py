"""What an owner can have done to a self-paced chat, its memory, its slang and its stickers."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from dsh_switchboard.core.operations import Operations
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.media.download import Downloader
from dsh_switchboard.media.pictures import as_sticker
from dsh_switchboard.model.channel import ChannelError
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.talk import Term, TermStatus
from dsh_switchboard.social.company import Company
from dsh_switchboard.social.mingling import Mingling
from dsh_switchboard.social.presence import Presence
from dsh_switchboard.social.study import LONGEST_MEANING, LONGEST_TERM
from dsh_switchboard.social.tools.stickers import LONGEST_NOTE
from dsh_switchboard.social.waking import Triggers, Waking
from dsh_switchboard.store import memories, slang, stickers
from dsh_switchboard.store.database import Database
from dsh_switchboard.text.inert import one_line

_LONGEST_NOTE_TO_AGENT = 2_000


@dataclass(frozen=True, slots=True)
class Hosting:
    actor: Operations
    company: Company

    def __post_init__(self) -> None:
        self.actor.require(Role.OWNER)

    async def wake(self, reason: Literal["owner", "digest"], note: str = "") -> None:
        if len(note) > _LONGEST_NOTE_TO_AGENT:
            raise Refusal("limit.too_long", most=f"{_LONGEST_NOTE_TO_AGENT:,}")
        self._presence.machine.order = (reason, note)
        await self._changed(reason)

    async def pause(self, is_paused: bool) -> None:
        """A chat's topics too. Mentions wait, and are answered when it goes on."""
        chosen = self._presence
        for presence in [chosen] if chosen.address.topic else self.company.in_chat(chosen.address):
            presence.machine.is_paused = is_paused
            presence.stir()
        await self._changed("pause" if is_paused else "go on")

    async def set_active(self, is_active: bool) -> None:
        if isinstance(machine := self._presence.machine, Mingling):
            machine.join(self._presence.moment()) if is_active else machine.watch()
            await self._changed(machine.phase)

    async def reset_waking(self) -> None:
        if isinstance(machine := self._presence.machine, Waking):
            machine.triggers, machine.alarm_at = Triggers(), None
            await self._changed("reset")

    async def erase_memory(self, memory_id: int | None) -> None:
        await self._database.run(memories.remove, self._chat, memory_id)
        await self.actor.audit("memory", self._chat.key)

    async def add_term(self, term: str, meaning: str) -> None:
        term = one_line(term)
        if not (0 < len(term) <= LONGEST_TERM and 0 < len(meaning) <= LONGEST_MEANING):
            raise Refusal("slang.lengths", term=LONGEST_TERM, meaning=LONGEST_MEANING)
        if not await self._database.run(slang.note, self._chat, Term(term, count=0)):
            raise Refusal("slang.full", most=f"{slang.MOST:,}")
        await self.judge_terms({term: meaning}, "confirmed")

    async def judge_terms(self, meanings: dict[str, str], status: TermStatus | None) -> None:
        """None deletes them. A meaning is saved as the person saw it, or wrote it."""
        if status == "confirmed" and not all(meanings.values()):
            raise Refusal("slang.no_meaning")
        for term, meaning in meanings.items():
            if status is None:
                await self._database.run(slang.remove, self._chat, term)
            else:
                changes = {"status": status, "meaning": one_line(meaning, LONGEST_MEANING)}
                await self._database.run(slang.change, self._chat, term, changes)
        await self.actor.audit("slang", self._chat.key, f"{status or 'deleted'}: {', '.join(meanings)}")

    async def extract_terms(self) -> None:
        if not await self.company.study.extract(self._chat):
            raise Refusal("slang.not_now")

    async def research_terms(self, terms: Sequence[str]) -> None:
        if not self.actor.chat.manners.research_slang:
            raise Refusal("slang.research_off")
        if not await self.company.study.research(self._chat, terms):
            raise Refusal("slang.not_now")

    async def add_sticker(self, content: bytes, note: str) -> None:
        """For every chat."""
        if (picture := await asyncio.to_thread(as_sticker, content)) is None:
            raise Refusal("sticker.no_picture", name=note)
        if not await self._database.run(stickers.add, None, picture, one_line(note, LONGEST_NOTE)):
            raise Refusal("sticker.full", most=stickers.MOST)

    async def import_stickers(self) -> int:
        """Those that the bot's account has saved. Returns how many could be had."""
        services, name, count = self.actor.services, self._chat.channel, 0
        channel, proxy = (
            services.links[name].channel,
            services.config.proxy_for(services.directory.rules[name]),
        )
        fetch = Downloader(proxy, channel.own_host, services.config.settings.files.largest_in)
        for url in (await channel.saved_stickers())[: stickers.MOST]:
            with suppress(ChannelError, Refusal):
                await self.add_sticker((await fetch(url)).content, "")
                count += 1
        return count

    async def change_sticker(self, sticker_id: int, note: str | None) -> None:
        """None deletes it."""
        if note is None:
            await self._database.run(stickers.remove, sticker_id)
        else:
            await self._database.run(stickers.annotate, sticker_id, one_line(note, LONGEST_NOTE))

    async def _changed(self, detail: str) -> None:
        await self._database.run(self._presence.saving())
        self._presence.stir()
        await self.actor.audit("presence", self.actor.address.key, detail)

    @property
    def _presence(self) -> Presence:
        if not self.actor.chat.mode.is_self_paced or self.actor.address.is_backstage:
            raise Refusal("mode.not_self_paced")
        return self.company.of(self.actor.address)

    @property
    def _chat(self) -> Address:
        return self.actor.address.chat

    @property
    def _database(self) -> Database:
        return self.actor.services.database
