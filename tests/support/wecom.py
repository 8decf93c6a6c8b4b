"""A strict stand-in for WeCom's long connection, on loopback."""

import asyncio
import base64
import hashlib
import itertools
import json
import os
import re
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import quote as percent_encoded

from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from dsh_switchboard.channels.wecom import WECOM
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.net.serve import serve
from dsh_switchboard.testing.platform import Shown, Upload
from dsh_switchboard.testing.waiting import until

BOT_ID, SECRET, NAME = "aib-stand-in", "stand-in-secret-0123456789", "Team Bot"
BAD_REQ_ID, EXPIRED, NOT_SUBSCRIBED, INVALID = 846605, 846608, 846609, 40058
_PICTURES = (b"\x89PNG", b"\xff\xd8", b"GIF8")
_bots = itertools.count()


class Refusal(Exception):
    """With a reason, it is the bot's fault."""

    def __init__(self, code, reason=""):
        self.code, self.reason = code, reason


def require(condition, reason):
    if not condition:
        raise Refusal(INVALID, reason)


def encrypt(content, key):
    padding = 32 - len(content) % 32
    encryptor = Cipher(algorithms.AES(key), modes.CBC(key[:16])).encryptor()
    return encryptor.update(content + bytes([padding]) * padding) + encryptor.finalize()


def text_item(text):
    return {"msgtype": "text", "text": {"content": text}}


@dataclass
class Stream:
    shown: Shown
    opened_at: float
    written_at: float


@dataclass
class Card:
    shown: Shown
    task_id: str
    copies: dict = field(default_factory=dict)
    """By user id, what only that person sees."""


class WeCom:
    has_buttons = True

    def __init__(self):
        self.bot_id = f"{BOT_ID}-{next(_bots)}"
        self.violations, self.frames = [], []
        self.downloads = self.subscriptions = self.connections = 0
        self.stream_lifetime, self.longest_silence = 360, 60
        self.drops_silently = self.is_deaf = False
        self.receipt_delay = 0.002
        self.refuse = lambda _frame: None
        """Returns an error code for a frame that is not to be taken."""
        self.loses_receipt = lambda _frame: False
        self.replyable = {}
        self._numbers = itertools.count(1)
        self._chats, self._known = defaultdict(list), set()
        self._events, self._streams, self._cards, self._uploads, self._media, self._files = (
            {} for _ in range(6)
        )
        self._sockets, self._subscriber, self._last = {}, None, None

    @asynccontextmanager
    async def running(self):
        app = web.Application()
        app.add_routes([web.get("/", self._serve), web.get("/media/{name}", self._download)])
        async with serve(app) as self.web_url:
            self.url = self.web_url.replace("http", "ws")
            yield self

    def settings(self, *, wrong_secret=False):
        secret = "a-wrong-secret" if wrong_secret else SECRET
        return {"type": "wecom", "url": self.url, "bot_id": self.bot_id, "secret": secret, "bot_name": NAME}

    def user_id(self, number):
        return f"wo-User_{number}"

    def group_id(self, number):
        return f"wr/Group+{number}=="

    @property
    def is_connected(self):
        return bool(self._sockets)

    def shown(self, place):
        return self._chats[_chat_of(place)]

    def attach(self, kind, content, name="", key=None):
        key, path = key or os.urandom(32), str(next(self._numbers))
        self._files[path] = (encrypt(content, key), name)
        aeskey = base64.b64encode(key).decode().rstrip("=")
        return {"msgtype": kind, kind: {"url": f"{self.web_url}/media/{path}", "aeskey": aeskey}}

    async def say(self, place, text, *, mention=False, quote="", upload=None):
        if place.group and not mention:
            return
        payload = text_item(f"@{NAME} {text}" if place.group else text)
        if upload:
            payload = self.attach(upload.kind, upload.content, upload.name * (upload.kind == "file"))
        await self.deliver(place, payload | ({"quote": text_item(quote)} if quote else {}))

    async def deliver(self, place, payload):
        self._last = self._callback("aibot_msg_callback", place, payload)
        self._known.add(_chat_of(place))
        self.replyable[self._last["headers"]["req_id"]] = _chat_of(place)
        await self.redeliver()

    async def redeliver(self):
        await self.send_raw(json.dumps(self._last, ensure_ascii=False))

    async def send_raw(self, text):
        await (await until(lambda: self._subscriber is not None and [self._subscriber], "a bot"))[0].send_str(
            text
        )

    async def event(self, place, kind, **fields):
        payload = {"msgtype": "event", "event": {"eventtype": kind, **fields}}
        frame = self._callback("aibot_event_callback", place, payload)
        del frame["body"]["chattype"]
        self._events[frame["headers"]["req_id"]] = (frame["body"]["event"], place, time.monotonic())
        await self.send_raw(json.dumps(frame))

    async def press(self, place, message, label):
        press = {"event_key": message.buttons[label], "task_id": self.card_of(message).task_id}
        await self.event(place, "template_card_event", template_card_event=press)

    def card_of(self, message):
        return next(card for card in self._cards.values() if card.shown is message)

    async def cut(self):
        self._subscriber = None
        for transport in self._sockets.values():
            transport.close()

    async def kick(self):
        """The socket stays open, and its pings are still answered."""
        socket, self._subscriber = self._subscriber, None
        body = {"msgid": "kick", "msgtype": "event", "event": {"eventtype": "disconnected_event"}}
        with suppress(ConnectionError):
            await socket.send_json(
                {"cmd": "aibot_event_callback", "headers": {"req_id": "kick"}, "body": body}
            )

    def forget_subscription(self):
        self._subscriber = None

    def lose_next_receipt(self):
        def once(frame):
            body = frame.get("body", {})
            if is_lost := "markdown" in body or body.get("stream", {}).get("finish", False):
                self.loses_receipt = lambda _frame: False
            return is_lost

        self.loses_receipt = once

    def _callback(self, command, place, payload):
        number = next(self._numbers)
        where = {"chattype": "group", "chatid": place.group} if place.group else {"chattype": "single"}
        body = {
            "msgid": f"m{number}",
            "aibotid": self.bot_id,
            "from": {"userid": place.user},
            **where,
            **payload,
        }
        return {"cmd": command, "headers": {"req_id": f"r/{number}:+"}, "body": body}

    async def _download(self, request):
        self.downloads += 1
        sealed, name = self._files[request.match_info["name"]]
        headers = {"Content-Disposition": f'attachment; filename="{percent_encoded(name)}"'} if name else {}
        return web.Response(body=sealed, headers=headers)

    async def _serve(self, request):
        socket, in_flight, receipts, is_first = web.WebSocketResponse(), set(), set(), True
        await socket.prepare(request)
        self.connections += 1
        self._sockets[id(socket)] = request.transport
        try:
            async for message in socket:
                if self.is_deaf:
                    continue
                frame = json.loads(message.data)
                self.frames.append(frame)
                if frame["headers"]["req_id"] in in_flight:
                    self.violations.append(f"two frames in flight: {frame}")
                if is_first != (frame["cmd"] == "aibot_subscribe"):
                    self.violations.append(f"subscribe first, and once: {frame}")
                is_first = False
                in_flight.add(frame["headers"]["req_id"])
                receipt = await self._answer(socket, frame)
                if self.loses_receipt(frame):
                    await self.cut()
                    break
                receipts.add(task := asyncio.create_task(self._confirm(socket, receipt, in_flight)))
                task.add_done_callback(receipts.discard)
        finally:
            del self._sockets[id(socket)]
            if self._subscriber is socket:
                self._subscriber = None
        return socket

    async def _confirm(self, socket, receipt, in_flight):
        await asyncio.sleep(self.receipt_delay)
        in_flight.discard(receipt["headers"]["req_id"])
        with suppress(ConnectionError):
            await socket.send_json(receipt)

    async def _answer(self, socket, frame):
        command, receipt = frame["cmd"], {"headers": frame["headers"], "errcode": 0, "errmsg": "ok"}
        try:
            if code := self.refuse(frame):
                raise Refusal(code)
            if command == "aibot_subscribe":
                await self._subscribe(socket, frame["body"])
            elif command != "ping":
                if self._subscriber is not socket:
                    raise Refusal(NOT_SUBSCRIBED)
                take = getattr(self, command.removeprefix("aibot"))
                if body := take(frame["body"], frame["headers"]["req_id"]):
                    receipt["body"] = body
        except Refusal as refusal:
            self.violations += [f"{command}: {refusal.reason}"] * bool(refusal.reason)
            receipt |= {"errcode": refusal.code, "errmsg": "refused"}
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            self.violations.append(f"{command}: {error!r}")
            receipt |= {"errcode": INVALID, "errmsg": "malformed"}
        return receipt

    async def _subscribe(self, socket, body):
        if (body["bot_id"], body["secret"]) != (self.bot_id, SECRET):
            raise Refusal(853000)
        if self._subscriber is not None:
            await self.kick()
        self._subscriber = socket
        self.subscriptions += 1

    def _respond_msg(self, body, req_id):
        if req_id not in self.replyable:
            raise Refusal(BAD_REQ_ID, "a reply to an event" * (req_id in self._events))
        if body["msgtype"] == "stream":
            self._stream(self.replyable[req_id], req_id, body["stream"])
        else:
            self._show(self.replyable[req_id], body)

    def _send_msg(self, body, _req_id):
        kinds = [body["chat_type"]] if body.get("chat_type") else [1, 2]
        chat = next(((kind, body["chatid"]) for kind in kinds if (kind, body["chatid"]) in self._known), None)
        if chat is None:
            raise Refusal(INVALID)  # it has never written to the bot
        self._show(chat, body)

    def _respond_welcome_msg(self, body, req_id):
        _, place = self._event_of(req_id, "enter_chat")
        self.shown(place).append(Shown(body["text"]["content"]))

    def _respond_update_msg(self, body, req_id):
        event, _ = self._event_of(req_id, "template_card_event")
        drawn = body["template_card"]
        require(body["response_type"] == "update_template_card", "an unknown response_type")
        require(drawn["task_id"] == event.get("template_card_event", event)["task_id"], "another task_id")
        card, shown = self._cards[drawn["task_id"]], _card_shown(drawn)
        card.copies.update(dict.fromkeys(body.get("userids", ()), shown))
        if not body.get("userids"):
            card.shown.text, card.shown.buttons, card.copies = shown.text, shown.buttons, {}

    def _event_of(self, req_id, kind):
        event, place, sent_at = self._events.pop(req_id)
        require(event["eventtype"] == kind, "the wrong kind of event")
        require(time.monotonic() - sent_at < 5, "later than five seconds")
        return event, place

    def _stream(self, chat, req_id, frame):
        text, now, key = _content(frame), time.monotonic(), (req_id, frame["id"])
        require("msg_item" not in frame, "inline images")
        if key not in self._streams:
            self._streams[key] = Stream(Shown(is_live=True), now, now)
            self._chats[chat].append(self._streams[key].shown)
        stream = self._streams[key]
        is_dead = (
            now - stream.opened_at > self.stream_lifetime or now - stream.written_at > self.longest_silence
        )
        if not stream.shown.is_live or (is_dead and not self.drops_silently):
            raise Refusal(EXPIRED)
        if not is_dead and not (frame["finish"] and text == stream.shown.text):
            stream.shown.text, stream.shown.is_live, stream.written_at = text, not frame["finish"], now

    def _show(self, chat, body):
        kind = body["msgtype"]
        if kind == "markdown":
            shown = Shown(_content(body[kind]))
        elif kind == "template_card":
            shown, task_id = _card_shown(body[kind]), body[kind]["task_id"]
            require(
                task_id not in self._cards and re.fullmatch(r"[\w@-]{1,128}", task_id, re.A), "a bad task_id"
            )
            self._cards[task_id] = Card(shown, task_id)
        else:
            shown = Shown(file=self._media[body[kind]["media_id"]])
            require(shown.file.kind == kind, "media of another type")
        self._chats[chat].append(shown)

    def _upload_media_init(self, body, _req_id):
        require(5 <= body["total_size"] <= 20 << 20 and 1 <= body["total_chunks"] <= 100, "a bad size")
        require(0 < len(body["filename"].encode()) <= 256, "a bad name")
        if body["type"] == "image" and body["total_size"] > 2 << 20:
            raise Refusal(40009)
        upload_id = f"upload-{len(self._uploads)}"
        self._uploads[upload_id] = (body, {})
        return {"upload_id": upload_id}

    def _upload_media_chunk(self, body, _req_id):
        outline, chunks = self._uploads[body["upload_id"]]
        chunk = chunks[body["chunk_index"]] = base64.b64decode(body["base64_data"], validate=True)
        require(len(chunk) <= 512 << 10 and 0 <= body["chunk_index"] < outline["total_chunks"], "a bad chunk")

    def _upload_media_finish(self, body, _req_id):
        outline, chunks = self._uploads[body["upload_id"]]
        content = b"".join(chunks[index] for index in range(outline["total_chunks"]))
        digest = hashlib.md5(content).hexdigest()
        require((len(content), digest) == (outline["total_size"], outline.get("md5", digest)), "damaged")
        if outline["type"] == "image" and not content.startswith(_PICTURES):
            raise Refusal(40005)
        media_id = f"media-{len(self._media)}"
        self._media[media_id] = Upload(outline["type"], outline["filename"], content)
        return {"type": outline["type"], "media_id": media_id, "created_at": "1700000000"}


def _chat_of(place):
    return (2, place.group) if place.group else (1, place.user)


def _content(holder):
    text = holder["content"]
    require(text.strip() and len(text.encode()) <= 20_480, "empty, or over 20,480 bytes")
    require(not re.search("</?think|<@", text), "a live tag")
    return text


def _card_shown(card):
    title, note, buttons = (
        card["main_title"]["title"],
        card.get("sub_title_text", ""),
        card.get("button_list", []),
    )
    require(0 < len(title) <= 26 and len(note) <= 112, "a card's text does not fit")
    require(card["card_type"] == ("button_interaction" if buttons else "text_notice"), "the wrong card_type")
    require(buttons or card.get("card_action", {}).get("url"), "a text_notice needs a card_action")
    require(len({button["key"] for button in buttons}) == len(buttons) <= 6, "too many buttons, or twins")
    require(all(len(b["text"]) <= 10 and len(b["key"].encode()) <= 1024 for b in buttons), "a long button")
    return Shown(f"{title}\n{note}".strip(), {button["text"]: button["key"] for button in buttons})


class Host:
    """The core's side of a channel, for tests that need no gateway."""

    def __init__(self, wecom, proxy=None, **changes):
        self.wecom = wecom
        self.channel = WECOM.create("work", WECOM.settings(**wecom.settings() | changes), proxy or Proxy())
        self.events, self.identity = [], None
        self.may_store = asyncio.Event()
        self.may_store.set()

    @asynccontextmanager
    async def running(self):
        await self.listen()
        try:
            yield self
        finally:
            self.listening.cancel()
            await asyncio.gather(self.listening, return_exceptions=True)

    async def listen(self):
        self.identity, self.listening = None, asyncio.create_task(self.channel.listen(self))
        await until(lambda: self.identity or (self.listening.done() and self.listening.result()), "the link")

    async def failure(self):
        await until(self.listening.done, "the link to fail", timeout=10)
        return self.listening.exception()

    async def next_event(self):
        return (await until(lambda: self.events, "an event", timeout=10)).pop(0)

    async def hears(self, place, payload):
        await self.wecom.deliver(place, text_item(payload) if isinstance(payload, str) else payload)
        return await self.next_event()

    def online(self, identity):
        self.identity = identity

    def admits(self, _address, person=None):
        return person.id != "stranger"

    async def receive(self, events):
        await self.may_store.wait()
        self.events += events
