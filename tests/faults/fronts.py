"""The five stand-ins with one face, each failing in its platform's own way.

`write` makes an event and `hand_over` delivers it, so that events can be repeated and overtake each other.
"""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from dsh_switchboard.testing.platform import Shown
from dsh_switchboard.testing.waiting import until
from tests.support import feishu, mail, onebot, telegram, wecom
from tests.support.feishu_api import SECRET
from tests.support.mail_relay import Relay


class Breakable:
    """A server that can drop its connections, and refuse what comes next."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.refusals, self._transports = [], set()

    async def throttle(self):
        self.refusals.append(429)

    async def break_down(self):
        self.refusals += [502, 502]

    async def cut(self):
        while self._transports:
            self._transports.pop().abort()

    def _refusal(self, request):
        """Notes the connection too."""
        self._transports.update(filter(None, [request.transport]))
        return self.refusals.pop(0) if self.refusals else None


class Front(Breakable):
    secret = ""
    can_lose_events = False

    def is_stuck(self, shown):
        return shown.is_live

    def drafts(self):
        """What was on show at some time, and may have been replaced since."""
        return []


class Telegram(Front, telegram.TelegramPlatform):
    secret = telegram.TOKEN

    def write(self, place, words):
        fields = {"text": words}
        if place.group:
            name = f"@{telegram.BOT['username']}"
            fields = {
                "text": f"{name} {words}",
                "entities": [{"type": "mention", "offset": 0, "length": len(name)}],
            }
        return self._chat(place).message(**fields)

    async def hand_over(self, event):
        self.push(message=event)

    def drafts(self):
        return [version for message in self.sent for version in message.versions]

    async def _handle(self, request):
        status = self._refusal(request)
        if status == 429:
            error = telegram.ApiError(429, "Too Many Requests: retry after 1", retry_after=1)
            return web.json_response(error.body, status=429)
        return web.Response(status=status) if status else await super()._handle(request)


class QQ(Front, onebot.OneBot):
    """OneBot has no statuses of its own, so they come from a proxy in front of it, at the handshake."""

    secret = onebot.TOKEN

    def write(self, place, words):
        return self.record(place, *[onebot.at(onebot.BOT)] * bool(place.group), onebot.text(words))

    async def hand_over(self, event):
        await self.send_frame(json.dumps(event))  # with no link, it is only in history

    async def throttle(self):
        await super().throttle()
        await self.cut()

    async def break_down(self):
        await super().break_down()
        await self.cut()

    async def _accept(self, request):
        status = self._refusal(request)
        return web.Response(status=status) if status else await super()._accept(request)


class WeCom(Front, wecom.WeCom):
    secret = wecom.SECRET
    can_lose_events = True

    def write(self, place, words):
        said = wecom.text_item(f"@{wecom.NAME} {words}" if place.group else words)
        event = self._callback("aibot_msg_callback", place, said)
        self._known.add(wecom._chat_of(place))
        self.replyable[event["headers"]["req_id"]] = wecom._chat_of(place)
        return event

    async def hand_over(self, event, is_stored=lambda: True):
        """WeCom never delivers twice, so what a broken link swallowed is said again. Nothing else is."""
        while True:
            [link] = await until(lambda: self._subscriber is not None and [self._subscriber], "WeCom's link")
            with suppress(ConnectionError):
                await link.send_json(event)
            await until(lambda: is_stored() or self._subscriber is not link, f"{event} to be stored")  # noqa: B023
            if is_stored():
                return

    async def throttle(self):
        codes = [45033]
        self.refuse = lambda frame: codes.pop() if codes and frame["cmd"].endswith("_msg") else None

    async def break_down(self):
        await super().break_down()
        await self.cut()

    async def cut(self):
        await wecom.WeCom.cut(self)

    def is_stuck(self, shown):
        """A stream whose handle died with the gateway cannot be finished, but it had only its first frame."""
        streams = self._streams.values()
        return shown.is_live and any(s.shown is shown and s.written_at > s.opened_at for s in streams)

    def drafts(self):
        return [json.dumps(frame) for frame in self.frames if frame["cmd"] != "aibot_subscribe"]

    async def _serve(self, request):
        status = self._refusal(request)
        return web.Response(status=status) if status else await super()._serve(request)


class Feishu(Front, feishu.Feishu):
    secret = SECRET

    def write(self, place, words):
        mentions = [feishu.mention(1)] * bool(place.group)
        content = {"text": "@_user_1 " * len(mentions) + words}
        return self.record(feishu.chat_of(place), place.user, "text", content, mentions=mentions)

    async def hand_over(self, event):
        """Again and again, until it is acknowledged."""
        while True:
            [link] = await until(lambda: self.sockets[-1:], "Feishu's link")
            attempt = asyncio.create_task(self.deliver(event))
            await until(lambda: attempt.done() or link not in self.sockets, "Feishu's ack")  # noqa: B023
            if not attempt.cancel() and not attempt.exception() and attempt.result()["code"] == 200:
                return

    def is_stuck(self, shown):
        """A card whose id never reached the gateway's disk cannot be closed, but it was never updated."""
        updated = (record for record in self.records.values() if record.card and record.card.sequence)
        return shown.is_live and any(record.shown() == shown for record in updated)

    def _guarded(self, handler):
        usual = super()._guarded(handler)

        async def guarded(request):
            status = self._refusal(request)
            if status == 429:
                body = {"code": 99991400, "msg": "request trigger frequency limit"}
                return web.json_response(body, status=429, headers={"x-ogw-ratelimit-reset": "1"})
            return web.Response(status=status) if status else await usual(request)

        return guarded

    async def _socket(self, request):
        self._transports.add(request.transport)
        return await super()._socket(request)


class Mail(Front, mail.ImapPost):
    """Mail has no groups, so those people write for themselves."""

    secret, violations = mail.PASSWORD, ()

    @asynccontextmanager
    async def running(self):
        async with super().running(), Relay(self.imap_port).running() as self._relay:
            yield self

    def settings(self, **_options):
        changes = {"imap_url": f"imap://127.0.0.1:{self._relay.port}", "replies_per_hour": 100}
        return super().settings() | changes

    def user_id(self, number):
        return f"person{number}@out.example"

    def group_id(self, number):
        return str(number)

    def write(self, place, words):
        return place.user, words

    async def hand_over(self, event):
        sender, words = event
        self.deliver(sender, "A question", words, message_id=f"<{words}@out.example>")

    def shown(self, place):
        return [Shown(each.body) for each in self.sent_to(place.user)]

    def drafts(self):
        return [each.mail.get_body(["html", "plain"]).get_content() for each in self.sent]

    async def cut(self):
        self._relay.cut()
        self.fail_next_write("dropped")

    def lose_next_receipt(self):
        self.fail_next_write("unconfirmed")

    async def handle_RCPT(self, *arguments):
        if self.refusals:
            return {429: "450 too fast", 502: "451 try again later"}[self.refusals.pop(0)]
        return await super().handle_RCPT(*arguments)


def fronts():
    return {"tg": Telegram(validate=False), "qq": QQ(), "wecom": WeCom(), "feishu": Feishu(), "mail": Mail()}
