import asyncio

import pytest
from aiohttp import web

from dsh_switchboard.channels.telegram import TELEGRAM
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Manner, Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.contract import ChannelContract
from tests.support.telegram import TOKEN, Telegram


class TelegramPlatform(Telegram):
    has_buttons = True

    def settings(self, *, wrong_secret=False):
        return {"type": "telegram", "api_url": self.url, "token": "1:wrong-token" if wrong_secret else TOKEN}

    def user_id(self, number):
        return str(number)

    def group_id(self, number):
        return str(-1001000000000 - number)

    async def say(self, place, text, *, mention=False, quote="", upload=None):
        chat, fields = self._chat(place), {}
        if upload and upload.kind == "image":
            fields["photo"] = self.photo(upload.content)
        elif upload:
            fields["document"] = self.file(upload.content, file_name=upload.name)
        quoting = chat.message(text=quote) if quote else None
        self._last = chat.say(text or None, mention=mention, quoting=quoting, **fields)

    async def redeliver(self):
        self.push(message=self._last)

    def shown(self, place):
        return self._chat(place).messages

    async def press(self, place, message, label):
        await self._chat(place).press(message, label)

    async def cut(self):
        healed_at = asyncio.get_running_loop().time() + 1

        async def refuse(_method, _params):
            return web.Response(status=503) if asyncio.get_running_loop().time() < healed_at else None

        self.before = refuse
        self.push(valid=False, ends_the_open_poll=True)

    def lose_next_receipt(self):
        async def lose(method, _params):
            if method == "sendMessage":
                self.after = None
                return web.Response(status=504)
            return None

        self.after = lose

    def _chat(self, place):
        return self.chat(int(place.user), int(place.group or 0))


class TestTelegram(ChannelContract):
    make_platform = TelegramPlatform


@pytest.mark.parametrize(
    ("part", "kind"),
    [
        (Part("", file_name="hi.ogg", manner=Manner(is_voice=True)), "voice"),
        (Part("", file_name="sticker.gif", is_image=True, manner=Manner(is_casual=True)), "animation"),
        (Part("", file_name="chart.gif", is_image=True), "image"),
    ],
)
async def test_a_clip_is_played_and_a_sticker_moves(part, kind):
    async with TelegramPlatform().running() as telegram:
        channel = TELEGRAM.create("tg", TELEGRAM.settings.model_validate(telegram.settings()), Proxy())
        await channel.send_file(Address("tg", "private", "5"), part, b"content")
        await channel.close()
    assert [(each.file.kind, each.file.content) for each in telegram.sent] == [(kind, b"content")]
