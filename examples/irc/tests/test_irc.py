"""The channel contract, on a strict stand-in for an IRC server."""

import asyncio
import uuid
from collections import defaultdict
from contextlib import asynccontextmanager, closing, suppress

import pytest
from switchboard_irc import IRC

from dsh_switchboard.model.channel import Misconfigured
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.contract import ChannelContract
from dsh_switchboard.testing.platform import Shown
from dsh_switchboard.testing.waiting import until


class IrcServer:
    has_buttons = False
    downloads = 0

    def __init__(self):
        self.violations, self._shown, self._rooms = [], defaultdict(list), set()
        self._bot, self._last, self._loses_receipt = None, "", False

    @asynccontextmanager
    async def running(self):
        with closing(await asyncio.start_server(self._serve, "127.0.0.1", 0)) as server:
            self._port = server.sockets[0].getsockname()[1]
            yield self

    def settings(self, *, wrong_secret=False):
        password = "wrong-password" if wrong_secret else "open-sesame"
        return {"type": "irc", "nick": "whale", "password": password, "host": "127.0.0.1", "port": self._port}

    def user_id(self, number):
        return f"user{number}"

    def group_id(self, number):
        return f"#room{number}"

    async def say(self, place, text, *, mention=False, quote="", upload=None, logged_in=True):
        tags = f"@msgid={uuid.uuid4().hex}" + f";account={place.user}" * logged_in
        self._last = (
            f"{tags} :{place.user}!u@host PRIVMSG {place.group or 'whale'} :{'whale: ' * mention}{text}"
        )
        await self.redeliver()

    async def redeliver(self):
        (await until(lambda: self._bot, "the bot")).write(f"{self._last}\r\n".encode())

    def shown(self, place):
        return self._shown[place.group or place.user]

    async def cut(self):
        bot, self._bot = self._bot, None
        bot.close()

    def lose_next_receipt(self):
        self._loses_receipt = True

    async def _serve(self, reader, link):
        with closing(link), suppress(OSError, asyncio.CancelledError):
            while line := await reader.readline():
                if len(b":whale!whale@" + bytes(63) + b" " + line) > 512:  # as it is passed on
                    self.violations.append(f"too long: {line}")
                await self._obey(line.decode().removesuffix("\r\n"), link)
        if self._bot is link:
            self._bot = None

    async def _obey(self, line, link):
        match line.split(" ", 2):
            case ["PASS", password] if password != ":open-sesame":
                link.write(b":server 464 * :Password incorrect\r\n")
                link.close()
            case ["CAP", "END"] if not link.is_closing():
                link.write(b":server 001 whale :Welcome\r\n")
                self._bot = link
            case ["JOIN", room]:
                self._rooms.add(room)
            case ["PING", token] if not link.is_closing():
                link.write(f":server PONG server :{token}\r\n".encode())
            case ["PRIVMSG", target, text] if text.isprintable() and (
                target in self._rooms or target[0] != "#"
            ):
                self._shown[target].append(Shown(text.removeprefix(":")))
                if self._loses_receipt:
                    self._loses_receipt = False
                    await self.cut()
            case [verb, *_] if verb not in ("CAP", "PASS", "NICK", "USER", "PING"):
                self.violations.append(line)


class TestIrc(ChannelContract):
    make_platform = IrcServer
    has_files = has_quotes = False

    async def test_a_borrowed_nickname_holds_no_role(self, stage):
        owner = stage.owner()
        await owner.say("it is me, honestly", logged_in=False)
        await owner.ask("logged in now")
        assert not stage.requests("it is me, honestly")


async def test_the_check_tries_the_password():
    async with IrcServer().running() as server:
        right, wrong = (IRC.settings(**server.settings(wrong_secret=each)) for each in (False, True))
        assert (await IRC.check(right, Proxy(), False)).name == "whale"
        with pytest.raises(Misconfigured):
            await IRC.check(wrong, Proxy(), False)
