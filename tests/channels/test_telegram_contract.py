import asyncio

from aiohttp import web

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
