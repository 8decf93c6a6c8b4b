"""OneBot replays nothing, so what was said while the link was down is read from history."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Sequence

from dsh_switchboard.channels.onebot.client import Client, target
from dsh_switchboard.channels.onebot.segments import Json
from dsh_switchboard.model.channel import ChannelError, ChannelHost, Refused
from dsh_switchboard.model.chat import Address, ChatKind
from dsh_switchboard.net.failures import MALFORMED

log = logging.getLogger(__name__)

_MOST_CHATS = 200  # of each kind
_MOST_PAGES = 4
_AT_ONCE = 4
_LISTS: dict[ChatKind, tuple[str, str]] = {
    "private": ("get_friend_list", "user_id"),
    "group": ("get_group_list", "group_id"),
}


async def recover(
    channel: str, client: Client, host: ChannelHost, since: int, found: Callable[[Sequence[Json]], None]
) -> None:
    """Hands over each admitted chat's messages as soon as it has them."""
    slots = asyncio.Semaphore(_AT_ONCE)

    async def read(chat: Address) -> None:
        try:
            async with slots:
                found(await _said_since(client, chat, since))
        except (ChannelError, *MALFORMED) as error:
            if not client.link.failure:
                log.warning("Messages missed in %s could not be read: %r", chat.key, error)

    async def read_all(kind: ChatKind) -> None:
        action, key = _LISTS[kind]
        try:
            listed = [Address(channel, kind, str(each[key])) for each in await client.link.call(action)]
        except (Refused, *MALFORMED) as error:
            log.warning("Missed %s messages on %s could not be looked for: %r", kind, channel, error)
        except ChannelError as error:
            client.link.fail(error)  # the next link starts from the same time
        else:
            admitted = [chat for chat in listed if chat.id != client.id and host.admits(chat)]
            await asyncio.gather(*map(read, admitted[:_MOST_CHATS]))

    await asyncio.gather(*map(read_all, _LISTS))


async def _said_since(client: Client, chat: Address, since: int) -> list[Json]:
    messages: list[Json] = []
    for _ in range(_MOST_PAGES):
        known = {message["message_id"] for message in messages}
        page = await client.history(chat, messages[0] if messages else None)
        older = [message for message in page if message["message_id"] not in known]
        messages = older + messages
        if not older or int(older[0]["time"]) < since:
            break
    else:
        log.warning("More was missed in %s than is read back; the oldest is left out.", chat.key)
    place = {"post_type": "message", "message_type": chat.kind, **target(chat)}
    return [{**place, **message} for message in messages if int(message["time"]) >= since]
