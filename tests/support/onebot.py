"""A strict OneBot v11 client with one logged-in account, in the manner of each of four implementations."""

import asyncio
import base64
import itertools
import json
import socket
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from nonebot.adapters.onebot import v11

from dsh_switchboard.channels.onebot import ONEBOT
from dsh_switchboard.model.channel import ChannelError
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.net.serve import serve
from dsh_switchboard.testing.platform import Place, Shown, Upload
from dsh_switchboard.testing.waiting import until

BOT, TOKEN = 3_000_000_001, "onebot-test-token"
LONGEST = 4500
FRAME = 50 << 20


@dataclass(frozen=True)
class Profile:
    app_name: str
    id_sign: int
    anchor: str
    failed: int
    unknown: int
    wrong_token: str
    sticker: str
    transcribe: str = ""
    has_media_actions: bool = True
    fails_on_empty_history: bool = False
    forwards_are_nodes: bool = False
    pages_forwards: bool = False
    """From an anchor, unless it is given `reverseOrder`."""
    counts_messages: bool = False
    """Its `message_seq` is a message's place in its chat, and not its id."""


SNOWLUMA = Profile("SnowLuma", -1, "message_id", 100, 1404, "close", "image", "fetch_ptt_text")
NAPCAT = Profile(
    "NapCat.Onebot",
    1,
    "message_seq",
    1200,
    1404,
    "frame",
    "image",
    "fetch_ptt_text",
    fails_on_empty_history=True,
    pages_forwards=True,
)
LLBOT = Profile(
    "LLOneBot", -1, "message_seq", 1200, 1404, "frame", "mface", "voice_msg_to_text", counts_messages=True
)
LAGRANGE = Profile(
    "Lagrange.OneBot",
    -1,
    "message_id",
    200,
    404,
    "handshake",
    "mface",
    has_media_actions=False,
    forwards_are_nodes=True,
)
PROFILES = (SNOWLUMA, NAPCAT, LLBOT, LAGRANGE)


class Failed(Exception):
    pass


class Violation(Failed):
    pass


def segment(kind, **data):
    return {"type": kind, "data": data}


def text(words):
    return segment("text", text=words)


def at(number):
    return segment("at", qq=str(number))


def reply(message):
    return segment("reply", id=str(message["message_id"]))


def as_codes(segments):
    return str(v11.Message(v11.MessageSegment(each["type"], each["data"]) for each in segments))


def _require(condition, rule):
    if not condition:
        raise Violation(rule)


def _chat(place):
    return ("group", int(place.group)) if place.group else ("private", int(place.user))


class OneBot:
    has_buttons = False

    def __init__(self, profile=NAPCAT, *, reverse=False, strings=False):
        self.profile, self.reverse, self.strings = profile, reverse, strings
        self.violations, self.calls, self.downloads = [], [], 0
        self.status = {"online": True, "good": True}
        self.cards, self.temporary, self.hooks = {}, {}, {}
        """`hooks`, by action: awaited first. It may raise Failed, or never return."""
        self.sockets, self.history, self.rkey = [], {}, 0
        self._shown, self._media, self._forwards = {}, {}, {}
        self._numbers, self._tasks = itertools.count(7000), set()
        self._loses_receipt, self.saved_stickers = False, []

    @asynccontextmanager
    async def running(self):
        app = web.Application()
        app.router.add_get("/", self._accept)
        app.router.add_get("/media/{name}", self._serve_media)
        async with serve(app) as self.url:
            if self.reverse:
                with socket.create_server(("127.0.0.1", 0)) as free:
                    self.port = free.getsockname()[1]
                self._spawn(self._dial())
            try:
                yield self
            finally:
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)

    def settings(self, *, wrong_secret=False):
        where = {"listen": self.port} if self.reverse else {"url": self.url.replace("http", "ws")}
        return {"type": "onebot", **where, "token": "a-wrong-token" if wrong_secret else TOKEN}

    def user_id(self, number):
        return str(2_500_000_000 + number)

    def group_id(self, number):
        return str(900_000 + number)

    # What people do.

    async def say(self, place, words, *, mention=False, quote="", upload=None):
        segments = [reply(self.record(place, text(quote)))] if quote else []
        segments += [at(BOT), text(" ")] * mention + [text(words)] * bool(words)
        if upload:
            segments.append(self.media(upload.kind, upload.content, upload.name))
        await until(lambda: self.sockets, "the bot's link")
        await self.post(place, *segments)

    async def post(self, place, *segments, **fields):
        self._last = self.record(place, *segments, **fields)
        await self.redeliver()
        return self._last

    async def redeliver(self):
        await self.emit(
            self._wire(self._last),
            v11.GroupMessageEvent if "anonymous" in self._last else v11.PrivateMessageEvent,
        )

    def record(self, place, *segments, author=None, **fields):
        """Said, but not delivered."""
        kind, number = chat = _chat(place)
        user = author or int(place.user)
        message = {
            **self._stamp("message"),
            "message_type": kind,
            "sub_type": "normal" if place.group else "friend",
            "message_id": self.profile.id_sign * next(self._numbers),
            "user_id": user,
            "message": list(segments),
            "raw_message": as_codes(segments),
            "font": 0,
            "sender": {"user_id": user, "nickname": f"nick{user % 1000}", "card": self.cards.get(user, "")},
            **({"group_id": number, "anonymous": None} if place.group else {}),
            **fields,
        }
        self.history.setdefault(chat, []).append(message)
        if self.profile.anchor == "message_seq":
            counted = self.profile.counts_messages
            message["message_seq"] = len(self.history[chat]) if counted else message["message_id"]
        return message

    def media(self, kind, content, name=""):
        key = f"media{next(self._numbers)}"
        self._media[key] = content
        if kind == "file":
            return segment("file", file=name, file_id=key, file_size=str(len(content)))
        if kind == "sticker":
            return segment(self.profile.sticker, emoji_id=key, summary="[sticker]", url=self._link(key))
        return segment(kind, file=key, url=self._link(key))

    def forward(self, *said):
        """Each is a name and segments."""
        key = f"forward{next(self._numbers)}"
        self._forwards[key] = said
        return segment("forward", id=key)

    async def notice(self, expected, notice_type, **fields):
        await self.emit({**self._stamp("notice"), "notice_type": notice_type, **fields}, expected)

    async def heartbeat(self, interval):
        beat = {"meta_event_type": "heartbeat", "interval": interval, "status": self.status}
        await self.emit(self._stamp("meta_event") | beat, v11.HeartbeatMetaEvent)

    async def emit(self, event, expected):
        assert type(v11.Adapter.json_to_event(json.loads(json.dumps(event)))) is expected
        await self.send_frame(json.dumps(event))

    async def send_frame(self, frame):
        for each in list(self.sockets):
            with suppress(ConnectionError):
                await each.send_str(frame)

    def shown(self, place):
        return self._shown.setdefault(_chat(place), [])

    def called(self, *actions):
        return [params for action, params in self.calls if action in actions]

    async def cut(self):
        sockets, self.sockets = self.sockets, []
        for each in sockets:
            await each.close(code=1001)

    def lose_next_receipt(self):
        self._loses_receipt = True

    # The wire.

    def _spawn(self, work):
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _stamp(self, post_type):
        return {"time": int(time.time()), "self_id": BOT, "post_type": post_type}

    def _wire(self, message):
        return message | {"message": as_codes(message["message"])} if self.strings else message

    def _link(self, key):
        return f"{self.url}/media/{key}?appid=1&rkey={self.rkey}"

    async def _serve_media(self, request):
        self.downloads += 1
        if request.query.get("rkey") != str(self.rkey):
            return web.json_response({"retcode": -5503007}, status=400)
        return web.Response(body=self._media[request.match_info["name"]])

    async def _accept(self, request):
        is_right = request.headers.get("Authorization") == f"Bearer {TOKEN}"
        if not is_right and self.profile.wrong_token == "handshake":
            raise web.HTTPForbidden
        link = web.WebSocketResponse(max_msg_size=FRAME)
        await link.prepare(request)
        if is_right:
            await self._attend(link)
        elif self.profile.wrong_token == "frame":
            await link.send_json({"status": "failed", "retcode": 1403, "data": None, "echo": None})
        else:
            await link.close(code=1008)
        return link

    async def _dial(self):
        headers = {"Authorization": f"Bearer {TOKEN}", "X-Self-ID": str(BOT), "X-Client-Role": "Universal"}
        url = f"ws://127.0.0.1:{self.port}/onebot/v11/ws"
        async with aiohttp.ClientSession(headers=headers) as http:
            while True:
                with suppress(aiohttp.ClientError, OSError):
                    async with http.ws_connect(url, max_msg_size=FRAME) as link:
                        await self._attend(link)
                await asyncio.sleep(0.1)  # the redial interval

    async def _attend(self, link):
        self.sockets.append(link)
        try:
            await link.send_json(
                self._stamp("meta_event") | {"meta_event_type": "lifecycle", "sub_type": "connect"}
            )
            async for frame in link:
                self._spawn(self._answer(link, json.loads(frame.data)))
        finally:
            self.sockets = [each for each in self.sockets if each is not link]

    async def _answer(self, link, request):
        action, params = request["action"], request["params"]
        self.calls.append((action, params))
        answer = {"status": "failed", "retcode": self.profile.failed, "data": None}
        try:
            if hook := self.hooks.get(action):
                await hook(params)
            if perform := self._action(action):
                answer = {"status": "ok", "retcode": 0, "data": perform(**params)}
            else:
                answer["retcode"] = self.profile.unknown
        except (Violation, TypeError, KeyError) as error:
            self.violations.append(f"{action}: {error!r}")
        except Failed as failure:
            answer["message"] = answer["wording"] = str(failure)
        with suppress(ConnectionError):
            await link.send_json(answer | {"echo": request["echo"]})

    def _action(self, name):
        if name == self.profile.transcribe:
            return self._transcribe
        if name in ("get_image", "get_record") and not self.profile.has_media_actions:
            return None
        return getattr(self, f"do_{name}", None)

    # Actions. A parameter that one does not declare is a violation.

    def do_get_login_info(self):
        return {"user_id": BOT, "nickname": "Whale"}

    def do_get_status(self):
        return self.status

    def do_get_version_info(self):
        return {"app_name": self.profile.app_name, "app_version": "1", "protocol_version": "v11"}

    def do_get_friend_list(self):
        return [{"user_id": number} for kind, number in self.history if kind == "private"]

    def do_get_group_list(self):
        return [{"group_id": number} for kind, number in self.history if kind == "group"]

    def do_get_group_member_info(self, group_id, user_id):
        if user_id not in self.cards:
            raise Failed("no such member")
        return {"group_id": group_id, "user_id": user_id, "nickname": "nick", "card": self.cards[user_id]}

    def do_get_group_member_list(self, group_id):
        return [self.do_get_group_member_info(group_id, user_id) for user_id in self.cards]

    def do_send_poke(self, user_id, group_id=None):
        _require(isinstance(user_id, int), "an id is a number")

    def do_set_msg_emoji_like(self, message_id, emoji_id, set):
        _require(self.profile is not LAGRANGE and emoji_id.isdecimal(), "an emoji's number, on three clients")
        _require(emoji_id != str(ord("❤")), "QQ has this one only as a face of its own")
        self._find(message_id)

    def do_set_group_reaction(self, group_id, message_id, code, is_add):
        _require(self.profile is LAGRANGE and code.isdecimal(), "an emoji's number, on Lagrange")
        self._find(message_id)

    def do_fetch_custom_face(self, count):
        return [self._link(key) for key in self.saved_stickers[:count]]

    def do_get_msg(self, message_id):
        _require(isinstance(message_id, int), "an id is a number")
        found = self._find(message_id)
        fresh = [
            segment(each["type"], **each["data"] | {"url": self._link(each["data"]["file"])})
            if each["type"] == "image"
            else each
            for each in found["message"]
        ]
        kept = ("time", "message_type", "message_id", "sender") + ("group_id",) * (
            self.profile is not LAGRANGE
        )
        return self._wire({name: found[name] for name in kept if name in found} | {"message": fresh})

    def do_get_group_msg_history(self, group_id, count, **anchor):
        return self._page(("group", group_id), count, anchor)

    def do_get_friend_msg_history(self, user_id, count, **anchor):
        return self._page(("private", user_id), count, anchor)

    def do_get_forward_msg(self, id):
        if id not in self._forwards:
            raise Failed("it has expired")
        said = self._forwards[id]
        if self.profile.forwards_are_nodes:
            return {
                "message": [
                    segment("node", user_id="5", nickname=name, content=parts) for name, *parts in said
                ]
            }
        return {
            "messages": [
                self._wire({"sender": {"user_id": 5, "nickname": name}, "message": parts})
                for name, *parts in said
            ]
        }

    def do_get_image(self, file):
        return {"file": f"/app/cache/{file}", "url": self._link(file)}

    def do_get_record(self, file, out_format):
        return {
            "file": f"/app/cache/{file}.{out_format}",
            "base64": base64.b64encode(self._media[file]).decode(),
        }

    def do_get_group_file_url(self, group_id, file_id):
        return {"url": self._link(file_id)}

    def do_get_private_file_url(self, user_id, file_id):
        return {"url": self._link(file_id)}

    def do_send_group_msg(self, group_id, message):
        return self._deliver(self._group(group_id), message, [self._render(message)])

    def do_send_private_msg(self, user_id, message, group_id=None):
        return self._deliver(self._friend(user_id, group_id), message, [self._render(message)])

    def do_send_group_forward_msg(self, group_id, messages):
        return self._deliver_nodes(self._group(group_id), messages)

    def do_send_private_forward_msg(self, user_id, messages, group_id=None):
        return self._deliver_nodes(self._friend(user_id, group_id), messages)

    def do_upload_group_file(self, group_id, file, name):
        return self._deliver_file(self._group(group_id), file, name)

    def do_upload_private_file(self, user_id, file, name, group_id=None):
        return self._deliver_file(self._friend(user_id, group_id), file, name)

    def _transcribe(self, message_id):
        return {"text": self._media[self._find(message_id)["message"][0]["data"]["file"]].decode()}

    def _find(self, message_id):
        for message in itertools.chain(*self.history.values()):
            if message["message_id"] == message_id:
                return message
        raise Failed("no such message")

    def _page(self, chat, count, anchor):
        is_forwards = self.profile.pages_forwards and not anchor.pop("reverseOrder", False)
        _require(anchor.keys() <= {self.profile.anchor}, f"the anchor is {self.profile.anchor}")
        messages = self.history.get(chat, [])
        if anchor and self.profile.counts_messages:
            messages = messages[: anchor["message_seq"]] if anchor["message_seq"] > 0 else messages
        elif anchor:
            place = messages.index(self._find(anchor[self.profile.anchor]))
            messages = messages[place : place + count] if is_forwards else messages[: place + 1]
        if not messages and self.profile.fails_on_empty_history:
            raise Failed("no such message")
        return {"messages": [self._wire(message) for message in messages[-count:]]}

    def _group(self, group_id):
        _require(isinstance(group_id, int), "an id is a number")
        return Place("", str(group_id))

    def _friend(self, user_id, group_id):
        _require(isinstance(user_id, int), "an id is a number")
        if self.profile is NAPCAT:
            _require(group_id is None, "if it cannot look the person up, it posts in the group")
        else:
            _require(group_id == self.temporary.get(user_id), "only a temporary chat goes through its group")
        return Place(str(user_id))

    def _bytes(self, file):
        _require(file.startswith("base64://"), "ENOENT: the client is on another machine")
        return base64.b64decode(file.removeprefix("base64://"), validate=True)

    def _render(self, message):
        _require(isinstance(message, list) and message, "a string would be parsed for CQ codes")
        shown = Shown()
        for position, each in enumerate(v11.MessageSegment(**each) for each in message):
            _require(
                each.type in ("text", "image", "at", "record") or (each.type, position) == ("reply", 0),
                each.type,
            )
            _require(all(isinstance(value, str) for value in each.data.values()), "segment data is text")
            if each.type == "reply":
                self._find(int(each.data["id"]))
            elif each.type == "at":
                _require(each.data["qq"].isdecimal(), "everyone was mentioned")
                shown.text += f"<@{each.data['qq']}>"
            elif each.type in ("image", "record"):
                kind = "image" if each.type == "image" else "voice"
                shown.file = Upload(kind, "", self._bytes(each.data["file"]))
            else:
                shown.text += each.data["text"]
        _require(shown.file or 0 < len(shown.text.encode("utf-16-le")) <= 2 * LONGEST, "the length")
        return shown

    def _deliver_nodes(self, place, nodes):
        _require(all(node["type"] == "node" for node in nodes), "nodes do not mix with other segments")
        _require(all(node["data"]["user_id"] and node["data"]["nickname"] for node in nodes), "an author")
        pages = [self._render(node["data"]["content"]) for node in nodes]
        return self._deliver(place, [self.forward()], pages)

    def _deliver_file(self, place, file, name):
        self._deliver(
            place, [segment("file", file=name)], [Shown(file=Upload("file", name, self._bytes(file)))]
        )
        return None if self.profile is LAGRANGE else {"file_id": "uploaded"}

    def _deliver(self, place, segments, shown):
        if not self.status["online"]:
            raise Failed("the send failed")
        kept = [segment("image", file="sent") if each["type"] == "image" else each for each in segments]
        message = self.record(place, *kept, author=BOT)
        self.shown(place).extend(shown)
        if self._loses_receipt:
            self._loses_receipt = False
            raise Failed("Timeout: NTEvent serviceAndMethod:NodeIKernelMsgService/sendMsg")
        return {"message_id": message["message_id"]}


class Host:
    """Stands in for the core, around a channel in this process."""

    def __init__(self, qq, strangers=()):
        self.qq, self.strangers = qq, strangers
        self.batches, self.failures, self.identities, self.states = [], [], [], [{}]
        self.open = asyncio.Event()
        """While it is clear, `receive` does not return."""
        self.open.set()

    @property
    def events(self):
        return [event for batch in self.batches for event in batch]

    @property
    def texts(self):
        return [event.text for event in self.events]

    def online(self, identity):
        self.identities.append(identity)

    def admits(self, address, person=None):
        return address.id not in self.strangers

    async def receive(self, events):
        self.batches.append(events)
        await self.open.wait()

    async def recall(self):
        return json.loads(json.dumps(self.states[-1]))

    async def remember(self, state):
        self.states.append(state)

    @asynccontextmanager
    async def running(self, proxy=None, **changes):
        """A new channel each time, as after a restart."""
        settings = ONEBOT.settings.model_validate(self.qq.settings() | changes)
        self.channel, known = ONEBOT.create("qq", settings, proxy or Proxy()), len(self.identities)
        listening = asyncio.create_task(self._keep_listening())
        try:
            await until(lambda: listening.done() or self.failures or len(self.identities) > known, "the link")
            yield self
        finally:
            listening.cancel()
            with suppress(asyncio.CancelledError):
                await listening
            await self.channel.close()
        await until(lambda: not self.qq.sockets, "the link to close")

    async def hears(self, place, *segments, **fields):
        ref = str((await self.qq.post(place, *segments, **fields))["message_id"])
        return await until(lambda: next((e for e in self.events if getattr(e, "ref", "") == ref), None), ref)

    async def _keep_listening(self):
        while True:
            try:
                await self.channel.listen(self)
            except ChannelError as error:
                self.failures.append(error)
            await asyncio.sleep(0.05)  # the core's back-off


@asynccontextmanager
async def connected(profile=NAPCAT, *, strangers=(), **options):
    async with OneBot(profile, **options).running() as qq, Host(qq, strangers).running() as host:
        yield qq, host
    assert qq.violations == []
