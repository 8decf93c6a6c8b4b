"""The QQ client at the other end of a link: who is logged in, and how it differs from the others."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from dsh_switchboard.channels.onebot.link import Link
from dsh_switchboard.channels.onebot.segments import Json
from dsh_switchboard.model.channel import ChannelError, Identity, Refused, Unreachable
from dsh_switchboard.model.chat import Address

HISTORY_PAGE = 50
_FACES = {"❤": 66}  # not among QQ's emoji, which go by their code point


@dataclass(frozen=True, slots=True)
class Quirks:
    history_anchor: str = "message_id"
    """The parameter that pages history, and the field of a message that it takes."""
    transcribe: str = ""
    """The action that turns a voice message into text."""
    reacts_by_group: bool = False
    pages_forwards: bool = False
    """Unless it is told otherwise."""
    routes_temporary_chats: bool = False
    """It needs no group for them. Given one, it posts there if it fails to look the person up."""


_QUIRKS = {
    "SnowLuma": Quirks(transcribe="fetch_ptt_text"),
    "NapCat.Onebot": Quirks(
        "message_seq", "fetch_ptt_text", pages_forwards=True, routes_temporary_chats=True
    ),
    "LLOneBot": Quirks("message_seq", "voice_msg_to_text"),
    "Lagrange.OneBot": Quirks(reacts_by_group=True),
}


@dataclass(frozen=True, slots=True)
class Client:
    link: Link
    id: str
    nickname: str
    quirks: Quirks

    @property
    def identity(self) -> Identity:
        return Identity(f"{self.nickname} (QQ {self.id})".strip(), nickname=self.nickname)

    async def react(self, chat: Address, ref: str, emoji: str) -> None:
        code, message = str(_FACES.get(emoji, ord(emoji))), {"message_id": int(ref)}
        if self.quirks.reacts_by_group:
            await self.link.call(
                "set_group_reaction", {**target(chat), **message, "code": code, "is_add": True}
            )
        else:
            await self.link.call("set_msg_emoji_like", {**message, "emoji_id": code, "set": True})

    async def history(self, chat: Address, before: Json | None = None) -> list[Json]:
        """One page, oldest first: the latest, or the one that ends at the message `before`."""
        action = "get_group_msg_history" if chat.is_group else "get_friend_msg_history"
        anchor = {self.quirks.history_anchor: before[self.quirks.history_anchor]} if before else {}
        if before and self.quirks.pages_forwards:
            anchor["reverseOrder"] = True
        try:
            found = await self.link.call(action, {**target(chat), "count": HISTORY_PAGE, **anchor})
        except Refused:  # how NapCat says that there is none
            return []
        return sorted(found.get("messages") or [], key=lambda message: int(message["time"]))


async def greet(link: Link) -> Client:
    """An open socket proves neither that the token was taken nor that the account is online."""
    version: Json = {}
    try:
        await link.probe()
        login = await link.call("get_login_info")
        with suppress(Refused):
            version = await link.call("get_version_info")
    except ChannelError as error:
        raise link.failure or Unreachable("CHANNEL_DEAF", error.problem.detail) from None
    if not login.get("user_id"):
        raise Unreachable("QQ_OFFLINE")
    quirks = _QUIRKS.get(str(version.get("app_name")), Quirks())
    return Client(link, str(login["user_id"]), str(login.get("nickname") or ""), quirks)


def target(chat: Address) -> dict[str, int]:
    if not chat.id.isdecimal():
        raise Refused("SEND_REFUSED", f"{chat.id} is not a QQ number")
    return {"group_id" if chat.is_group else "user_id": int(chat.id)}
