"""The stand-in's long connection and its people. Every frame goes through the official SDK's Frame."""

import asyncio
import base64
import json
import time
from contextlib import asynccontextmanager

from aiohttp import web
from lark_channel.ws.pb.pbbp2_pb2 import Frame

from dsh_switchboard.net.serve import serve
from dsh_switchboard.testing.waiting import PATIENCE, until
from tests.support.feishu_api import APP_ID, BOT_ID, SECRET, OpenApi, private_chat

SERVICE, TICKET = 5, "ticket-that-must-stay-secret"


def mention(number, open_id=BOT_ID, name="Whale"):
    return {"key": f"@_user_{number}", "id": {"open_id": open_id}, "name": name}


def chat_of(place):
    return place.group or private_chat(place.user)


class Feishu(OpenApi):
    has_buttons = True

    def __init__(self):
        super().__init__()
        self.sockets, self.connections, self.pings = [], 0, []
        self.ping_interval, self.is_deaf, self.refusal = 120, False, None
        self.url = self.socket_url = ""
        self._awaited = {}

    @asynccontextmanager
    async def running(self):
        app = web.Application(client_max_size=40_000_000)
        app.add_routes([web.post("/callback/ws/endpoint", self._offer), web.get("/ws", self._socket)])
        app.add_routes(self.routes())
        async with serve(app) as self.url:
            self.socket_url = self.url.replace("http", "ws")
            yield self

    def settings(self, *, wrong_secret=False):
        secret = "a-wrong-app-secret" if wrong_secret else SECRET
        return {"type": "feishu", "api_url": self.url, "app_id": APP_ID, "app_secret": secret}

    def user_id(self, number):
        return f"ou_{number}"

    def group_id(self, number):
        return f"oc_{number}"

    def shown(self, place):
        return [record.shown() for record in self.sent_to(chat_of(place))]

    async def say(self, place, text, *, mention=False, quote="", upload=None):
        kind, content = "text", {"text": "@_user_1 " * mention + text}
        if upload:
            kind, key = upload.kind, self.new_id("key")
            content = {f"{kind}_key": key} | ({"file_name": upload.name} if kind == "file" else {})
            self.resources[key, kind] = upload.content
        parent = self.record(chat_of(place), "ou_other", "text", {"text": quote}).id if quote else ""
        mentions = _THE_BOT if mention else []
        self._last = self.record(chat_of(place), place.user, kind, content, parent=parent, mentions=mentions)
        await self.redeliver()

    async def redeliver(self):
        assert (await self.deliver(self._last))["code"] == 200

    async def deliver(self, record, **options):
        message = {
            "message_id": record.id,
            "chat_id": record.chat,
            "chat_type": "p2p" if record.chat == private_chat(record.sender) else "group",
            "message_type": record.kind,
            "create_time": str(int(time.time() * 1000)),
            "content": json.dumps(record.content),
        }
        root = record.thread or record.parent
        message |= {"root_id": root, "parent_id": root} if root and root != record.id else {}
        message |= {"thread_id": f"omt_{record.thread}"} if record.thread else {}
        message |= {"mentions": record.mentions} if record.mentions else {}
        sender = {"sender_id": {"open_id": record.sender}, "sender_type": "user"}
        return await self.push("im.message.receive_v1", {"sender": sender, "message": message}, **options)

    async def press(self, place, message, label):
        return await self.press_value(place.user, *message.buttons[label])

    async def press_value(self, user, message_id, value, frame_type="card"):
        """Returns the callback's answer."""
        record = self.records[message_id]
        context = {"open_message_id": record.id, "open_chat_id": record.chat}
        event = {
            "operator": {"open_id": user},
            "action": {"tag": "button", "value": value},
            "context": context,
        }
        record.card.is_pressed = True
        ack = await self.push("card.action.trigger", event, frame_type=frame_type, card=record.card)
        return json.loads(base64.b64decode(ack["data"])) if "data" in ack else None

    async def push(self, event_type, event, *, parts=1, frame_type="event", card=None):
        """Returns the ack's payload. The parts go last first."""
        header = {"event_id": (name := self.new_id("event")), "event_type": event_type}
        payload = json.dumps({"schema": "2.0", "header": header, "event": event}).encode()
        socket = await until(lambda: self.sockets and self.sockets[-1], "the bot's link")
        acked, size = asyncio.get_running_loop().create_future(), len(payload) // parts + 1
        self._awaited[name] = acked, card
        for number in reversed(range(parts)):
            frame = Frame(SeqID=7, LogID=2**63, service=SERVICE, method=1, LogIDNew=name)
            frame.payload = payload[number * size : (number + 1) * size]
            headers = {"type": frame_type, "message_id": name, "trace_id": name, "sum": parts, "seq": number}
            for key, value in headers.items():
                frame.headers.add(key=key, value=str(value))
            await socket.send_bytes(frame.SerializeToString())
        return await asyncio.wait_for(acked, PATIENCE)

    async def cut(self):
        while self.sockets:
            await self.sockets.pop().close()

    async def _offer(self, request):
        if await request.json() != {"AppID": APP_ID, "AppSecret": SECRET}:
            return web.json_response({"code": 1000040345, "msg": "app_id or app_secret is invalid"})
        url = f"{self.socket_url}/ws?device_id=1&service_id={SERVICE}&ticket={TICKET}"
        return web.json_response({"code": 0, "data": {"URL": url, "ClientConfig": self._config()}})

    def _config(self):
        return {
            "PingInterval": self.ping_interval,
            "ReconnectInterval": 120,
            "ReconnectNonce": 30,
            "ReconnectCount": -1,
        }

    async def _socket(self, request):
        if self.refusal or request.query["ticket"] != TICKET:
            return web.Response(status=400, headers=self.refusal)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.connections += 1
        self.sockets.append(socket)
        try:
            async for message in socket:
                await self._hear(socket, message.data)
        finally:
            self.sockets = [each for each in self.sockets if each is not socket]
        return socket

    async def _hear(self, socket, raw):
        frame = Frame.FromString(raw)
        headers = {header.key: header.value for header in frame.headers}
        if not frame.IsInitialized() or frame.service != SERVICE:
            self.violations.append(f"a malformed frame: {frame}")
        elif headers["type"] == "ping":
            self.pings.append(raw)
            frame.headers[0].value, frame.payload = "pong", json.dumps(self._config()).encode()
            if not self.is_deaf:
                await socket.send_bytes(frame.SerializeToString())
        elif (frame.SeqID, frame.LogID, frame.LogIDNew) != (7, 2**63, headers["message_id"]):
            self.violations.append(f"an ack that is not the event's frame: {frame}")
        else:
            acked, card = self._awaited.pop(headers["message_id"])
            if card:
                card.is_pressed = False
            acked.set_result(json.loads(frame.payload) | {"took": int(headers["biz_rt"]) / 1000})


_THE_BOT = [mention(1)]
