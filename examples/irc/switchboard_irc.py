"""IRC as a Switchboard channel: the example that docs/channels.md walks through."""

import asyncio
import re
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing

from pydantic import Field, SecretStr

from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.model.channel import (
    Capabilities,
    Channel,
    ChannelHost,
    ChannelType,
    Identity,
    Misconfigured,
    OutcomeUnknown,
    Rate,
    Unreachable,
)
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.net.failures import NETWORK_ERRORS, describe
from dsh_switchboard.net.proxy import Proxy, is_loopback
from dsh_switchboard.text.split import Limit

_LINE = re.compile(
    r"(?:@(?P<tags>\S+) )?(?::(?P<nick>[^! ]+)\S* )?(?P<verb>\w+) ?:?(?P<target>\S*) ?:?(?P<text>.*)"
)
_SILENCE = 600  # seconds; a server pings an idle client well before that


class IrcSettings(ChannelSettings):
    credentials = ("nick", "password")

    nick: str = Field("", title="Nickname", pattern=r"^\S*$")
    password: SecretStr = Field(SecretStr(""), title="Server password")
    host: str = "irc.libera.chat"
    port: int = 6697


class Irc(Channel):
    # A line holds 512 bytes, with the sender and the target.
    capabilities = Capabilities(Limit(350, "utf-8"), overall_rates=(Rate(4, 8),))

    def __init__(self, name: str, settings: IrcSettings, proxy: Proxy) -> None:
        self._name, self._settings, self._proxy = name, settings, proxy
        self._link: asyncio.StreamWriter | None = None
        self._receipts: dict[str, asyncio.Future[bool]] = {}

    async def listen(self, host: ChannelHost) -> None:
        try:
            async with aclosing(_connect(self._settings, self._proxy)) as lines:
                async for line, link in lines:
                    if line["verb"] == "001":
                        self._link = link
                        for room in self._settings.allow_groups:
                            _write(link, f"JOIN {room}")
                        host.online(Identity(self._settings.nick))
                    elif line["verb"] == "PONG" and (receipt := self._receipts.pop(line["text"], None)):
                        receipt.set_result(True)
                    elif line["verb"] == "PRIVMSG" and line["nick"]:
                        await host.receive([self._message(line)])
        finally:
            await self.close()

    async def send(self, address: Address, part: Part) -> str:
        if not self._link:
            raise Unreachable("CHANNEL_NETWORK", "not connected")
        ref = uuid.uuid4().hex
        receipt = self._receipts[ref] = asyncio.get_running_loop().create_future()
        _write(self._link, f"PRIVMSG {address.id} :{part.text}")
        _write(self._link, f"PING {ref}")  # IRC has no receipts, but it answers in order
        await asyncio.wait([receipt], timeout=30)
        self._receipts.pop(ref, None)
        if not (receipt.done() and receipt.result()):
            raise OutcomeUnknown("CHANNEL_NETWORK", "the server did not confirm it")
        return ref

    async def close(self) -> None:
        self._link = None
        while self._receipts:
            self._receipts.popitem()[1].set_result(False)

    def _message(self, line: re.Match[str]) -> Message:
        tags = dict(tag.partition("=")[::2] for tag in (line["tags"] or "").split(";"))
        nick, room = line["nick"].lower(), line["target"].lower()
        # Anyone can take a nickname, so it holds a role only while logged in to the account of that name.
        sender = Person(nick, line["nick"], anonymous=tags.get("account", "").lower() != nick)
        address = (
            Address(self._name, "group", room) if room[0] in "#&" else Address(self._name, "private", nick)
        )
        text, calls = re.subn(rf"(?i)^{re.escape(self._settings.nick)}[:,] *", "", line["text"])
        message_id = tags.get("msgid") or uuid.uuid4().hex
        return Message(message_id, address, sender, text, time.time(), addressed=bool(calls))


def _write(link: asyncio.StreamWriter, line: str) -> None:
    """A line break would start a new command, and other control characters a CTCP request."""
    link.write(re.sub(r"[\x00-\x1f]+", " ", line).encode() + b"\r\n")


async def _read(reader: asyncio.StreamReader) -> bytes:
    async with asyncio.timeout(_SILENCE):  # on Python 3.11, wait_for can swallow the core's cancellation
        return await reader.readline()


async def _connect(
    settings: IrcSettings, proxy: Proxy
) -> AsyncGenerator[tuple[re.Match[str], asyncio.StreamWriter], None]:
    """Logs in, answers pings, and yields each line until the server hangs up."""
    try:
        reader, link = await proxy.open_stream(
            settings.host, settings.port, tls=not is_loopback(settings.host)
        )
        with closing(link):
            _write(link, "CAP REQ :account-tag message-tags")
            _write(link, f"PASS :{settings.password.get_secret_value()}")
            for greeting in (f"NICK {settings.nick}", f"USER {settings.nick} 0 * :Switchboard", "CAP END"):
                _write(link, greeting)
            while raw := await _read(reader):
                if not (line := _LINE.match(raw.decode(errors="replace").rstrip("\r\n"))):
                    continue
                if line["verb"] == "464":
                    raise Misconfigured("CHANNEL_BAD_CREDENTIAL", line["text"])
                if line["verb"] == "433":  # the nickname is taken, perhaps by our last link
                    raise Unreachable("CHANNEL_NETWORK", line["text"])
                if line["verb"] == "PING":
                    _write(link, f"PONG :{line['target']}")
                yield line, link
    except NETWORK_ERRORS as error:
        raise Unreachable("CHANNEL_NETWORK", describe(error)) from None


async def _check(settings: IrcSettings, proxy: Proxy, is_in_use: bool) -> Identity:
    if is_in_use:  # a nickname has one connection
        return Identity(settings.nick)
    async with aclosing(_connect(settings, proxy)) as lines:
        async for line, _ in lines:
            if line["verb"] == "001":
                return Identity(settings.nick)
    raise Unreachable("CHANNEL_NETWORK", "the server hung up")


IRC = ChannelType("IRC", IrcSettings, "Register a nickname for the bot on your network.", Irc, _check)
