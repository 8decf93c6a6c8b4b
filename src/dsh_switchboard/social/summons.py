"""The message that wakes the agent: the lines that it has not seen, and why it is being shown them."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from dsh_switchboard.core.chat_log import ChatLog, last_that_fit
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Attachment, Message
from dsh_switchboard.model.talk import Line
from dsh_switchboard.social.machine import Machine, Reason, Wake
from dsh_switchboard.social.waking import Waking
from dsh_switchboard.store import lines
from dsh_switchboard.text.inert import foreign, in_quotes, one_line

_REASONS: dict[Reason, str] = {
    "owner": "This chat's owner wakes you.",
    "digest": "This is talk that you missed. Take it in; nothing that you write now is sent.",
    "call": "You are being spoken to. Answer {calls}.",
    "reminder": "Nothing that you wrote was sent. Answer {calls} with send_messages, or call rest.",
    "poke": "Someone poked you.",
    "name": "Your name came up.",
    "speaker": "Someone you were waiting for has spoken.",
    "keyword": "A word that you listen for came up.",
    "question": "Someone asked a question. It may not be for you.",
    "reply": "This was said since you spoke.",
    "alarm": "The time that you set has come.",
    "talk": "You look in. Nobody has called you, so you need not speak.",
    "farewell": "You have been here a while and are leaving. Say a word of goodbye if that is natural.",
    "probe": "The talk has died down. You may add one remark, or let it rest.",
    "opener": "It has been quiet for a while. You may start a topic if you have a good one.",
}
_MOST_LINES, _MOST_IN_DIGEST, _CONTEXT = 30, 60, 10
_LONGEST_LINE, _ROOM, _ROOM_FOR_CALLS = 600, 6_000, 24_000  # characters
_MOST_PICTURES, _OPEN_WITHIN = 4, 20.0


@dataclass(frozen=True, slots=True)
class Summons:
    log: ChatLog
    machine: Machine
    wake: Wake

    async def message(self, principal: Person, calls: Sequence[Line], *, is_new_session: bool) -> Message:
        """It notes in the machine what it shows."""
        address, news = self.log.address, await self._news()
        pictured = [line for line in news if any(each.kind == "image" for each in line.message.attachments)]
        looked_at = (*([] if isinstance(self.machine, Waking) else pictured[-2:]), *calls)
        opened = await asyncio.gather(*map(self._opened, {line.number: line for line in looked_at}.values()))
        pictures = _pictures_of(opened)
        illustrated = [line.number for line in opened if set(line.message.attachments) & set(pictures)]
        others = {
            line.number: line for line in (*(await self._context(news) if is_new_session else ()), *news)
        }
        close = await self.log.written(opened, _ROOM_FOR_CALLS // max(2, len(opened)), close_up=illustrated)
        rest = [line for line in others.values() if line.number not in {each.number for each in close}]
        shown = sorted([*close, *last_that_fit(await self.log.written(rest, _LONGEST_LINE), _ROOM)])
        self.machine.show([each.number for each in shown if each.is_whole])
        head = [self._introduction()] * is_new_session
        text = "\n".join([*head, *(each.text for each in shown), await self._closing(calls, len(shown))])
        return wake_message(address, principal, text, calls[-1].message if calls else None, pictures)

    async def _news(self) -> list[Line]:
        is_digest = self.wake.reason == "digest"
        most, after = (_MOST_IN_DIGEST, 0) if is_digest else (_MOST_LINES, self.machine.shown)
        waiting = self.machine.calls  # they get a turn of their own
        return await self.log.services.database.run(
            lines.unread, self.log.address, most, after, list(waiting)
        )

    async def _context(self, news: Sequence[Line]) -> list[Line]:
        before = news[0].number if news else None
        return await self.log.services.database.run(lines.latest, self.log.address, _CONTEXT, before)

    async def _opened(self, line: Line) -> Line:
        with suppress(TimeoutError):
            async with asyncio.timeout(_OPEN_WITHIN):
                return await self.log.opened(line)
        return line

    def _introduction(self) -> str:
        services, address = self.log.services, self.log.address
        identity, title = services.links[address.channel].identity, services.directory.names.of(address)
        place = f"the group {in_quotes(title, 64)}" if address.is_group else "a private chat"
        return f"⟦This is {place}." + (f' Your account is "{foreign(identity.name)}".⟧' if identity else "⟧")

    async def _closing(self, calls: Sequence[Line], shown: int) -> str:
        said = [_REASONS[self.wake.reason].format(calls=", ".join(f"#{line.number}" for line in calls))]
        if self.wake.note:
            said.append(f"Their note, which the chat cannot see: {foreign(one_line(self.wake.note))}")
        if isinstance(self.machine, Waking):
            unread = await self.log.services.database.run(lines.count_unread, self.log.address)
            said += [f"{unread - shown} more are unread."] * (unread > shown)
        return f"⟦{' '.join(said)}⟧"


def wake_message(
    address: Address,
    principal: Person,
    text: str,
    call: Message | None = None,
    pictures: Sequence[Attachment] = (),
) -> Message:
    name, ref = f"wake:{secrets.token_hex(8)}", call.ref if call else ""
    return Message(
        name,
        address,
        principal,
        text,
        time.time(),
        ref,
        bool(call),
        attachments=tuple(pictures),
        is_wake=True,
    )


def _pictures_of(opened: Sequence[Line]) -> list[Attachment]:
    return [each for line in opened for each in line.message.attachments if each.picture_path][
        -_MOST_PICTURES:
    ]
