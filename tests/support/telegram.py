"""A strict stand-in for the Telegram Bot API.

Requests and updates are checked against aiogram's models, which we did not write. Limits and errors follow
the Bot API's reference. Whatever a real server would refuse for the bot's fault is kept in `violations`.
"""

import asyncio
import itertools
import json
import math
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from aiohttp import web

from dsh_switchboard.net.serve import serve
from dsh_switchboard.testing.platform import Upload
from dsh_switchboard.testing.waiting import until

TOKEN = "4242:stand-in_TOKEN-never-to-be-logged"
BOT = {"id": 4242, "is_bot": True, "first_name": "Switch", "username": "switch_bot"}


def units(text):
    return len(text.encode("utf-16-le")) // 2


class ApiError(Exception):
    def __init__(self, code, description, **parameters):
        self.body = {"ok": False, "error_code": code, "description": description}
        if parameters:
            self.body["parameters"] = parameters


@dataclass
class Sent:
    """A message of the bot's, as it reads now."""

    id: int
    chat_id: int
    topic: int | None
    reply_to: int | None
    silent: bool
    at: float
    versions: list[str] = field(default_factory=list)
    entities: list[dict] = field(default_factory=list)
    buttons: dict[str, str] = field(default_factory=dict)
    file: Upload | None = None
    is_live = False

    @property
    def text(self):
        return self.versions[-1]

    def styled(self, kind):
        encoded = self.text.encode("utf-16-le")
        spans = (e for e in self.entities if e["type"] == kind)
        return [encoded[2 * e["offset"] : 2 * (e["offset"] + e["length"])].decode("utf-16-le") for e in spans]


class Telegram:
    def __init__(self, *, validate=True, rate_limits=False):
        self.url = ""
        self.sent: list[Sent] = []
        self.calls: list[tuple[str, dict, float]] = []
        self.violations: list[str] = []
        self.toasts: dict[str, str] = {}
        self.menus: dict[str | None, list] = {}
        self.topics: dict[int, set[int]] = defaultdict(set)
        self.migrated: dict[int, int] = {}
        self.files: dict[str, bytes] = {}
        self.downloads = 0
        self.reactions: dict[int, str] = {}
        self.pinned: set[int] = set()
        self.webhook = ""
        self.abilities = {"can_join_groups": True, "can_read_all_group_messages": True}
        self.unconfirmed: list[dict] = []
        self.before = None
        """Called with (method, params). It may raise ApiError, wait, or return a response to send instead."""
        self.after = None
        """The same, once the request has taken effect."""
        self.on_sent = None
        self._validate, self._rate_limits = validate, rate_limits
        self._ids = itertools.count(1)
        self._news = asyncio.Event()
        self._poller, self._last_poll = None, (0, 0.0)
        self._writes = defaultdict(list)

    @asynccontextmanager
    async def running(self):
        if self._validate:
            import aiogram.methods  # noqa: F401 - slow, so before anything is waiting on us
        app = web.Application(client_max_size=51_000_000)
        app.router.add_get(f"/file/bot{TOKEN}/files/{{id}}", self._download)
        app.router.add_post("/bot{token}/{method}", self._handle)
        async with serve(app) as self.url:
            yield self

    def chat(self, user, chat_id=None, topic=None, **profile):
        if topic:
            self.topics[chat_id].add(topic)
        return Chat(
            self,
            {"id": user, "is_bot": False, "first_name": f"User{user}", **profile},
            chat_id or user,
            topic,
        )

    def push(self, *, valid=True, **content):
        update = {"update_id": self.next_id(), **content}
        if self._validate and valid:
            from aiogram.types import Update

            assert not Update.model_validate(update).model_extra
        self.unconfirmed.append(update)
        self._news.set()
        return update

    def file(self, content, **fields):
        """The fields that stand for a file in a message."""
        self.files[file_id := f"file-{self.next_id()}"] = content
        return {"file_id": file_id, "file_unique_id": file_id, **fields}

    def photo(self, content):
        return [self.file(b"a thumbnail", width=9, height=9), self.file(content, width=99, height=99)]

    def next_id(self):
        return next(self._ids)

    async def all_confirmed(self):
        """The gateway has dealt with every update so far."""
        await until(lambda: not self.unconfirmed, "the updates to be confirmed")

    async def _handle(self, request):
        is_form = request.content_type == "multipart/form-data"
        method, params = request.match_info["method"], await (_form(request) if is_form else request.json())
        self.calls.append((method, params, time.monotonic()))
        try:
            if request.match_info["token"] != TOKEN:
                raise ApiError(401, "Unauthorized")
            if self.before and (response := await self.before(method, params)) is not None:
                return response
            self._check_shape(method, params)
            result = await getattr(self, f"_{method}")(params)
            if self.after and (response := await self.after(method, params)) is not None:
                return response
            return web.json_response({"ok": True, "result": result})
        except ApiError as error:
            return web.json_response(error.body, status=error.body["error_code"])

    def _require(self, condition, description):
        if not condition:
            self.violations.append(description)
            raise ApiError(400, f"Bad Request: {description}")

    def _check_shape(self, method, params):
        if self._validate:
            import aiogram.methods

            try:
                parsed = getattr(aiogram.methods, method[0].upper() + method[1:]).model_validate(
                    {k: "file" if isinstance(v, tuple) else v for k, v in params.items()}
                )
            except (AttributeError, ValueError) as error:
                self._require(False, f"{method}: {error}")
            self._require(not parsed.model_extra, f"{method}: unknown parameters {parsed.model_extra}")

    async def _getMe(self, _params):
        return BOT | self.abilities

    async def _getWebhookInfo(self, _params):
        waiting = len(self.unconfirmed)
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": waiting}

    async def _getChat(self, params):
        chat_id = int(params["chat_id"])
        self._reach({"chat_id": chat_id})
        return chat_of(chat_id) | ({"is_forum": True} if self.topics[chat_id] else {})

    async def _deleteWebhook(self, params):
        self._require(not params.get("drop_pending_updates"), "pending updates were dropped")
        self.webhook = ""
        return True

    async def _getUpdates(self, params):
        if self.webhook:
            raise ApiError(409, "Conflict: can't use getUpdates method while webhook is active")
        self._require("allowed_updates" in params and params.get("timeout", 0) <= 50, "getUpdates parameters")
        self.unconfirmed = [u for u in self.unconfirmed if u["update_id"] >= params.get("offset", 0)]
        # The real server's brake on a client that repeats an offset.
        (offset, polled_at), self._last_poll = self._last_poll, (params.get("offset", 0), time.monotonic())
        since = self._last_poll[1] - polled_at if offset == self._last_poll[0] else math.inf
        limit, timeout = 1 if since < 0.5 else 100, params.get("timeout", 0)
        if timeout and since < 3:  # there it also holds a poll of 0 s, which would slow every restart here
            timeout = max(timeout, 3)
        me = self._poller = object()
        self._news.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not self.unconfirmed and self._poller is me:
                    self._news.clear()
                    await self._news.wait()
        if self._poller is not me:
            raise ApiError(409, "Conflict: terminated by other getUpdates request")
        return self.unconfirmed[:limit]

    async def _setMyCommands(self, params):
        self._require(len(params.get("language_code", "xx")) == 2, "invalid language code")
        for entry in params["commands"]:
            name = entry["command"]
            self._require(
                name.replace("_", "").isalnum() and name.islower() and len(name) <= 32, "BOT_COMMAND_INVALID"
            )
            self._require(1 <= len(entry["description"]) <= 256, "command description")
        self.menus[params.get("language_code")] = params["commands"]
        return True

    async def _sendChatAction(self, params):
        self._reach(params)
        return True

    async def _answerCallbackQuery(self, params):
        self._require(len(params.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
        self.toasts[params["callback_query_id"]] = params.get("text", "")
        return True

    async def _pinChatMessage(self, params):
        self.pinned.add(self._find(params).id)
        return True

    async def _setMessageReaction(self, params):
        self.reactions[params["message_id"]] = params["reaction"][0]["emoji"]
        return True

    async def _sendVoice(self, params):
        return await self._sendMessage(params, Upload("voice", *params["voice"]))

    async def _sendAnimation(self, params):
        return await self._sendMessage(params, Upload("animation", *params["animation"]))

    async def _getFile(self, params):
        if params["file_id"] not in self.files:
            raise ApiError(400, "Bad Request: invalid file_id")
        if len(self.files[params["file_id"]]) > 20 << 20:
            raise ApiError(400, "Bad Request: file is too big")
        return {"file_id": params["file_id"], "file_path": f"files/{params['file_id']}"}

    async def _download(self, request):
        self.downloads += 1
        response = web.StreamResponse()  # no length, so that a limit must hold while reading
        await response.prepare(request)
        with suppress(ConnectionError):
            await response.write(self.files[request.match_info["id"]])
        return response

    async def _sendPhoto(self, params):
        self._require(len(params["photo"][1]) <= 10_000_000, "PHOTO_SAVE_FILE_INVALID")
        return await self._sendMessage(params, Upload("image", *params["photo"]))

    async def _sendDocument(self, params):
        if not params["document"][1]:
            raise ApiError(400, "Bad Request: file must be non-empty")
        return await self._sendMessage(params, Upload("file", *params["document"]))

    async def _sendMessage(self, params, file=None):
        self._reach(params)
        self._spend(params["chat_id"])
        reply_to = params.get("reply_parameters", {}).get("message_id")
        topic, silent = params.get("message_thread_id"), params.get("disable_notification", False)
        message = Sent(self.next_id(), params["chat_id"], topic, reply_to, silent, time.monotonic())
        if file:
            message.file, message.versions = file, [params.get("caption", "")]
        else:
            self._write(message, params)
        self.sent.append(message)
        if self.on_sent:
            self.on_sent(message)
        return {"message_id": message.id, "date": int(time.time()), "chat": chat_of(message.chat_id)}

    async def _editMessageText(self, params):
        message = self._find(params)
        self._spend(message.chat_id)
        unchanged = (params["text"], params.get("entities", []), _buttons(params))
        if unchanged == (message.text, message.entities, message.buttons):
            raise ApiError(400, "Bad Request: message is not modified")
        self._write(message, params)
        return True

    async def _editMessageReplyMarkup(self, params):
        self._find(params).buttons = _buttons(params)
        return True

    def _find(self, params):
        self._reach(params)
        wanted = (params["chat_id"], params["message_id"])
        message = next((m for m in reversed(self.sent) if (m.chat_id, m.id) == wanted), None)
        if message is None:
            raise ApiError(400, "Bad Request: message to edit not found")
        return message

    def _reach(self, params):
        chat_id = params["chat_id"]
        if chat_id in self.migrated:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise ApiError(400, description, migrate_to_chat_id=self.migrated[chat_id])
        if "message_thread_id" in params and params["message_thread_id"] not in self.topics[chat_id]:
            raise ApiError(400, "Bad Request: message thread not found")

    def _spend(self, chat_id):
        now = time.monotonic()
        if self._rate_limits:
            budgets = [(chat_id, 1, 1), (None, 30, 1), *([(chat_id, 20, 60)] if chat_id < 0 else [])]
            for key, count, seconds in budgets:
                if sum(at > now - seconds for at in self._writes[key]) >= count:
                    self.violations.append(f"more than {count} in {seconds} s to {key}")
                    raise ApiError(429, "Too Many Requests: retry after 1", retry_after=1)
            self._writes[chat_id].append(now)
            self._writes[None].append(now)

    def _write(self, message, params):
        text, entities = params["text"], params.get("entities", [])
        self._require("parse_mode" not in params, "parse_mode would interpret the text")
        self._require(text.strip(), "message text is empty")
        self._require(units(text) <= 4096, "message is too long")
        self._require(len(entities) <= 100, "too many entities")
        encoded = text.encode("utf-16-le")
        for entity in entities:
            end = entity["offset"] + entity["length"]
            self._require(entity["length"] > 0 and end <= units(text), "can't parse entities")
            halves = (encoded[2 * at + 1 : 2 * at + 2] for at in (entity["offset"], end))
            self._require(not any(b"\xdc" <= half <= b"\xdf" for half in halves), "entity splits a character")
            self._require(
                entity["type"] != "text_link" or entity["url"].startswith(("http", "tg://user?id=")),
                "wrong HTTP URL",
            )
        rows = params.get("reply_markup", {}).get("inline_keyboard", [])
        self._require(all(len(row) <= 8 for row in rows) and sum(map(len, rows)) <= 100, "too many buttons")
        self._require(
            all(1 <= len(data.encode()) <= 64 for data in _buttons(params).values()), "BUTTON_DATA_INVALID"
        )
        message.versions.append(text)
        message.entities, message.buttons = entities, _buttons(params)


async def _form(request):
    def read(name, value):
        if isinstance(value, web.FileField):
            return value.filename, value.file.read()
        return value if name == "caption" else json.loads(value)

    return {name: read(name, value) for name, value in (await request.post()).items()}


def _buttons(params):
    rows = params.get("reply_markup", {}).get("inline_keyboard", [])
    return {button["text"]: button["callback_data"] for row in rows for button in row}


def chat_of(chat_id):
    if chat_id > 0:
        return {"id": chat_id, "type": "private"}
    return {
        "id": chat_id,
        "type": "supergroup" if chat_id < -(10**6) else "group",
        "title": f"Group{-chat_id}",
    }


class Chat:
    """One person's view of one chat or topic."""

    def __init__(self, telegram, user, chat_id, topic):
        self.telegram, self.user, self.id, self.topic = telegram, user, chat_id, topic
        self._read = {message.id for message in self.messages}

    @property
    def messages(self):
        return [m for m in self.telegram.sent if (m.chat_id, m.topic) == (self.id, self.topic)]

    @property
    def texts(self):
        return [message.text for message in self.messages]

    def message(self, **fields):
        message = {"message_id": self.telegram.next_id(), "date": int(time.time()), "chat": chat_of(self.id)}
        if self.topic:
            created = {"name": "Topic", "icon_color": 1}
            opening = {**message, "message_id": self.topic, "from": BOT, "forum_topic_created": created}
            message |= {
                "message_thread_id": self.topic,
                "is_topic_message": True,
                "reply_to_message": opening,
            }
        return {**message, "from": self.user, **fields}

    def say(self, text, *, mention=False, quoting=None, **fields):
        if mention:
            text = f"@{BOT['username']} {text}"
            fields["entities"] = [{"type": "mention", "offset": 0, "length": len(BOT["username"]) + 1}]
        if quoting:
            fields["reply_to_message"] = self._as_message(quoting) if isinstance(quoting, Sent) else quoting
        return self.telegram.push(message=self.message(text=text, **fields))["message"]

    async def expect(self, fragment=""):
        """The first message not yet expected that holds `fragment`, now or after an edit."""

        def find():
            return next((m for m in self.messages if m.id not in self._read and fragment in m.text), None)

        message = await until(find, lambda: f"{fragment!r} in chat {self.id}, which shows {self.texts}")
        self._read.add(message.id)
        return message

    async def ask(self, text, fragment=None, **options):
        """Say something and wait for the reply, by default the scripted model's echo."""
        self._read.update(message.id for message in self.messages)
        self.say(text, **options)
        return await self.expect(f"echo: {text}" if fragment is None else fragment)

    async def press(self, message, label):
        return await self.press_data(
            message, next(data for text, data in message.buttons.items() if label in text)
        )

    async def press_data(self, message, data):
        """Returns the toast."""
        press_id = str(self.telegram.next_id())
        query = {
            "id": press_id,
            "from": self.user,
            "chat_instance": "1",
            "message": self._as_message(message),
        }
        self.telegram.push(callback_query={**query, "data": data})
        await until(lambda: press_id in self.telegram.toasts, "the press to be answered")
        return self.telegram.toasts[press_id]

    def add_bot(self):
        members = {
            f"{age}_chat_member": {"status": s, "user": BOT}
            for age, s in (("old", "left"), ("new", "member"))
        }
        self.telegram.push(my_chat_member={"chat": chat_of(self.id), "from": self.user, "date": 1, **members})

    def _as_message(self, sent):
        message = self.message(message_id=sent.id, text=sent.text) | {"from": BOT}
        message.pop("reply_to_message", None)
        return message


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
