"""A strict stand-in for Feishu's Open API, with the documented limits and error codes."""

import itertools
import json
import re
from dataclasses import dataclass, field

from aiohttp import web
from lark_channel.api.im.v1.model.create_message_reaction_request_body import CreateMessageReactionRequestBody

from dsh_switchboard.testing.platform import Shown, Upload

APP_ID, SECRET, BOT_ID = "cli_standin", "stand-in-app-secret", "ou_bot"
_LARGEST = {"text": 150_000, "interactive": 30_000}


class Denied(Exception):
    """`fault` marks what a careful bot would never have caused."""

    def __init__(self, code, message, *, fault=False, status=400, headers=None):
        self.code, self.message, self.fault = code, message, fault
        self.status, self.headers = status, headers


@dataclass
class Record:
    """A message, whoever sent it."""

    id: str
    chat: str
    sender: str
    kind: str
    content: dict
    thread: str = ""
    """Its thread's root."""
    parent: str = ""
    mentions: list = field(default_factory=list)
    is_recalled: bool = False
    is_pinned: bool = False
    reaction: str = ""
    card: "Card | None" = None
    file: Upload | None = None

    def shown(self):
        if self.card is None:
            return Shown(self.content.get("text", ""), file=self.file)
        text, *buttons = self.card.json["body"]["elements"]
        labelled = {b["text"]["content"]: (self.id, b["behaviors"][0]["value"]) for b in buttons}
        return Shown(text["content"], labelled, is_live=self.card.is_streaming)


@dataclass
class Card:
    json: dict
    id: str = ""
    """Set if CardKit holds it."""
    sequence: int = 0
    is_streaming: bool = False
    is_sent: bool = False
    is_pressed: bool = False


def private_chat(user):
    return f"oc_with_{user}"


class OpenApi:
    def __init__(self):
        self.violations, self.calls, self.downloads = [], [], 0
        self.records, self.cards, self.resources = {}, {}, {}
        self.token, self.token_life = "t-first", 7200
        self.has_cardkit, self.most_tables, self.members = True, 3, []
        self.before = None
        """Awaited with each handler's name. It may raise Denied."""
        self._uploads, self._uuids, self._loses_receipt = {}, {}, False
        self._numbers = itertools.count(1)

    def routes(self):
        messages, cards = "/open-apis/im/v1/messages", "/open-apis/cardkit/v1/cards"
        table = [
            ("POST", "/open-apis/auth/v3/tenant_access_token/internal", self._token),
            ("GET", "/open-apis/bot/v3/info", self._bot),
            ("POST", messages, self._send),
            ("POST", messages + "/{id}/reply", self._reply),
            ("GET", messages + "/{id}", self._get),
            ("PATCH", messages + "/{id}", self._patch),
            ("PUT", messages + "/{id}", self._edit_text),
            ("GET", messages + "/{id}/resources/{key}", self._download),
            ("POST", "/open-apis/im/v1/{kind:images|files}", self._upload),
            ("POST", messages + "/{id}/reactions", self._react),
            ("GET", "/open-apis/im/v1/chats/{id}/members", self._members),
            ("POST", "/open-apis/im/v1/pins", self._pin),
            ("POST", cards, self._card_create),
            ("POST", cards + "/id_convert", self._card_find),
            ("PUT", cards + "/{id}", self._card_replace),
            ("PATCH", cards + "/{id}/settings", self._card_settings),
            ("PUT", cards + "/{id}/elements/{element}/content", self._card_stream),
        ]
        return [web.route(method, path, self._guarded(handler)) for method, path, handler in table]

    def new_id(self, prefix):
        return f"{prefix}_{next(self._numbers)}"

    def record(self, *fields, **named):
        record = Record(self.new_id("om"), *fields, **named)
        self.records[record.id] = record
        return record

    def sent_to(self, chat):
        return [r for r in self.records.values() if r.chat == chat and r.sender == APP_ID]

    def lose_next_receipt(self):
        self._loses_receipt = True

    def _guarded(self, handler):
        name = handler.__name__.removeprefix("_")

        async def guarded(request):
            self.calls.append(name)
            try:
                if self.before:
                    await self.before(name)
                if name != "token" and request.headers.get("Authorization") != f"Bearer {self.token}":
                    raise Denied(99991663, f"Invalid access token {request.headers.get('Authorization')}")
                if name.startswith("card_") and not self.has_cardkit:
                    raise Denied(99991672, "Access denied. Scope required: cardkit:card:write")
                answer = await handler(request)
            except Denied as denied:
                if denied.fault:
                    self.violations.append(f"{name}: {denied.message}")
                body = {"code": denied.code, "msg": denied.message}
                return web.json_response(body, status=denied.status, headers=denied.headers)
            if isinstance(answer, web.Response):
                return answer
            return web.json_response({"code": 0, "msg": "success", "data": answer or {}})

        return guarded

    async def _token(self, request):
        if await request.json() != {"app_id": APP_ID, "app_secret": SECRET}:
            raise Denied(10014, "app secret invalid", status=200)
        return web.json_response({"code": 0, "tenant_access_token": self.token, "expire": self.token_life})

    async def _bot(self, _request):
        return web.json_response({"code": 0, "bot": {"open_id": BOT_ID, "app_name": "Whale"}})

    async def _pin(self, request):
        self.records[(await request.json())["message_id"]].is_pinned = True

    async def _react(self, request):
        body = CreateMessageReactionRequestBody(await request.json())
        self._record_in(request).reaction = body.reaction_type.emoji_type

    async def _members(self, request):
        start, size = int(request.query.get("page_token", "t=0")[2:]), int(request.query["page_size"])
        _require(size <= 100, 232001, "invalid page_size")
        items = [{"member_id": each, "name": name} for each, name in self.members[start : start + size]]
        has_more = start + size < len(self.members)
        return {"items": items, "has_more": has_more, "page_token": f"t={start + size}" * has_more}

    async def _send(self, request):
        to, id_type = (await request.json())["receive_id"], request.query["receive_id_type"]
        _require(to.startswith({"open_id": "ou_", "chat_id": "oc_"}[id_type]), 230001, "invalid receive_id")
        return await self._create(request, private_chat(to) if id_type == "open_id" else to)

    async def _reply(self, request):
        target = self._record_in(request)
        if target.is_recalled:
            raise Denied(230011, "The message was withdrawn.")
        thread = target.thread or (target.id if (await request.json()).get("reply_in_thread") else "")
        return await self._create(request, target.chat, thread=thread, parent=target.id)

    async def _create(self, request, chat, **place):
        body = await request.json()
        kind, content, uuid = body["msg_type"], json.loads(body["content"]), body.get("uuid")
        _require(request.content_length <= _LARGEST.get(kind, 1_000), 230025, "content too long")
        _require(uuid is None or 0 < len(uuid) <= 50, 230001, "invalid uuid")
        if uuid in self._uuids:
            return {"message_id": self._uuids[uuid]}
        card = file = None
        if kind == "text":
            _require(not re.search('<at(?! user_id="ou_)', content["text"]), 230001, "a live mention")
        elif kind != "interactive":
            file = self._uploads[content[f"{kind}_key"]]
        elif content.get("type") == "card":
            card = self.cards[content["data"]["card_id"]]
            _require(not card.is_sent, 230099, "a card entity can be sent once")
            card.is_sent = True
        else:
            card = Card(self._checked(body["content"]))
            _require(not content["config"].get("streaming_mode"), 230099, "only CardKit cards stream")
        record = self.record(chat, APP_ID, kind, content, card=card, file=file, **place)
        if uuid:
            self._uuids[uuid] = record.id
        if self._loses_receipt:
            self._loses_receipt = False
            return web.Response(status=504)
        return {"message_id": record.id}

    async def _get(self, request):
        record = self._record_in(request)
        content = {"elements": [[{"tag": "text", "text": "Upgrade"}]]} if record.card else record.content
        if record.card and request.query.get("card_msg_content_type") == "user_card_content":
            content = record.card.json
        item = {
            "message_id": record.id,
            "msg_type": record.kind,
            "deleted": record.is_recalled,
            "sender": {"id": record.sender, "sender_type": "app" if record.sender == APP_ID else "user"},
            "body": {"content": "This message was recalled" if record.is_recalled else json.dumps(content)},
            "mentions": [mention | {"id": mention["id"]["open_id"]} for mention in record.mentions],
        }
        return {"items": [item]}

    async def _patch(self, request):
        card = self._record_in(request).card
        if card is None or card.id:
            raise Denied(230001, "not an ordinary card")
        _require(card.json["config"].get("update_multi"), 230001, "the card is not shared")
        _require(not card.is_pressed, 200810, "the card is being pressed")
        _require(request.content_length <= _LARGEST["interactive"], 230025, "content too long")
        card.json = self._checked((await request.json())["content"])

    async def _edit_text(self, request):
        record = self._record_in(request)
        _require(record.kind == "text", 230001, "not a text")
        record.content = json.loads((await request.json())["content"])

    async def _download(self, request):
        self.downloads += 1
        found = self.resources.get((request.match_info["key"], request.query["type"]))
        if found is None or request.match_info["key"] not in json.dumps(self._record_in(request).content):
            raise Denied(234003, "File not in msg.")
        return web.Response(body=found)

    async def _upload(self, request):
        form, kind = await request.post(), request.match_info["kind"].removesuffix("s")
        content = form[kind].file.read()
        _require(form[f"{kind}_type"] == {"image": "message", "file": "stream"}[kind], 234001, "wrong type")
        _require(len(content) <= {"image": 10e6, "file": 30e6}[kind], 234006, "too large")
        self._uploads[key := self.new_id(kind)] = Upload(kind, form.get("file_name", ""), content)
        return {f"{kind}_key": key}

    async def _card_create(self, request):
        body = await request.json()
        _require(body["type"] == "card_json", 200220, "wrong type")
        card = Card(self._checked(body["data"]), self.new_id("card"))
        card.is_streaming, self.cards[card.id] = card.json["config"]["streaming_mode"], card
        return {"card_id": card.id}

    async def _card_find(self, request):
        card = self.records[(await request.json())["message_id"]].card
        if card is None:
            raise Denied(200740, "not a card")
        card.id = card.id or self.new_id("card")
        self.cards[card.id] = card
        return {"card_id": card.id}

    async def _card_replace(self, request):
        card, body = await self._change(request)
        card.json = self._checked(body["card"]["data"])

    async def _card_settings(self, request):
        card, body = await self._change(request)
        card.is_streaming = json.loads(body["settings"])["config"]["streaming_mode"]

    async def _card_stream(self, request):
        card, body = await self._change(request)
        if not card.is_streaming:
            raise Denied(300309, "streaming mode is closed")
        text = card.json["body"]["elements"][0]
        _require(text["element_id"] == request.match_info["element"], 300313, "no such element")
        text["content"] = body["content"]

    async def _change(self, request):
        card, body = self.cards[request.match_info["id"]], await request.json()
        _require(card.sequence < body["sequence"] < 2**31, 300317, "the sequence must rise")
        _require(not card.is_pressed, 200810, "the card is being pressed")
        card.sequence = body["sequence"]
        return card, body

    def _record_in(self, request):
        _require(request.match_info["id"] in self.records, 230001, "invalid message_id")
        return self.records[request.match_info["id"]]

    def _checked(self, drawn):
        card = json.loads(drawn)
        text, *buttons = elements = card["body"]["elements"]
        _require(card["schema"] == "2.0" and len(elements) <= 200, 300305, "too many elements")
        _require(len(drawn.encode()) <= 30_000, 200860, "the card is too large")
        _require(not re.search(r"<at\b|!\[", text["content"]), 200570, "a live mention or an image")
        _require(all(b["behaviors"][0]["type"] == "callback" for b in buttons), 230099, "a dead button")
        if len(re.findall(r"^\| *-+", text["content"], re.MULTILINE)) > self.most_tables:
            raise Denied(230099, "Failed to create card content, ext=ErrCode: 11310")
        return card


def _require(condition, code, message):
    if not condition:
        raise Denied(code, message, fault=True)
