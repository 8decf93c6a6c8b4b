"""One connection to the Harness's `web` profile: calls over HTTP, streams over one WebSocket."""

from __future__ import annotations

import asyncio
import io
import itertools
import json
import logging
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.net.failures import NETWORK_ERRORS, describe

log = logging.getLogger(__name__)

CALL_TIMEOUT = 60.0
_HEARTBEAT = 20.0


class HarnessAway(Exception):
    """The link is down. What was being asked may or may not have happened."""


class HarnessRefused(ProblemError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__("TURN_FAILED", f"{reason}: {message}")
        self.reason = reason


@dataclass(slots=True)
class Login:
    url: str
    token: str = ""
    cookie: str = ""
    ca_file: Path | None = None


def _trusting(ca_file: Path) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise HarnessAway(f"{ca_file} cannot be used as ca_file: {describe(error)}") from None


async def _open_socket(http: aiohttp.ClientSession, login: Login) -> aiohttp.ClientWebSocketResponse:
    if login.token:
        async with http.get("", params={"token": login.token}, allow_redirects=False) as reply:
            login.cookie = reply.headers.get("Set-Cookie", "").partition(";")[0] or login.cookie
    http.headers["Cookie"] = login.cookie
    try:
        return await http.ws_connect("api/remote.mux", max_msg_size=0, heartbeat=_HEARTBEAT)
    except (aiohttp.WSServerHandshakeError, aiohttp.ServerDisconnectedError):
        # What went wrong shows better in an ordinary call.
        async with http.post("api/pluginManager/listBundles", json={}) as reply:
            if reply.status in (401, 403):
                raise ProblemError("HARNESS_LOGIN", f"HTTP {reply.status}") from None
            if reply.status in (404, 405):
                raise ProblemError("HARNESS_UNSUPPORTED", "it is 0.1.x or older, or no Harness") from None
        raise


async def _result_in(response: aiohttp.ClientResponse) -> Any:
    """A result that holds bytes comes as multipart: the envelope, then the bytes, which become `data`."""
    if not response.content_type.startswith("multipart/"):
        return json.loads(await response.read())["result"]
    parts = {
        part.name: await part.read()
        async for part in aiohttp.MultipartReader(response.headers, response.content)
        if isinstance(part, aiohttp.BodyPartReader)
    }
    result = json.loads(parts["metadata"])["result"]
    result["value"]["data"] = bytes(parts["bytes-0"])
    return result


def _value_of(result: Any) -> Any:
    if not result["ok"]:
        raise HarnessRefused(result["error"]["code"], result["error"]["message"])
    return result.get("value")


class Stream:
    """Items go to `on_item` in order, except the first, which opening returns."""

    def __init__(self, rpc: Rpc, stream_id: str) -> None:
        self._rpc, self._id = rpc, stream_id
        self.first: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        self._backlog: list[Any] = []
        self._on_item: Callable[[Any], None] = self._backlog.append
        self._on_end: Callable[[], None] = lambda: None
        self._ended = False

    def listen(self, on_item: Callable[[Any], None], on_end: Callable[[], None]) -> None:
        self._on_item, self._on_end = on_item, on_end
        for item in self._backlog:
            on_item(item)
        self._backlog.clear()
        if self._ended:
            on_end()

    def deliver(self, item: Any) -> None:
        if self.first.done():
            self._on_item(item)
        else:
            self.first.set_result([item])

    def end(self, error: Exception) -> None:
        self._ended = True
        if not self.first.done():
            self.first.set_exception(error)
        self._on_end()

    async def cancel(self) -> None:
        await self._rpc.cancel_stream(self._id)


class Rpc:
    def __init__(self, http: aiohttp.ClientSession, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._http, self._socket = http, socket
        self._ids = map(str, itertools.count())
        self._streams: dict[str, Stream] = {}
        self._reader = asyncio.create_task(self._read())

    @property
    def open_streams(self) -> int:
        return len(self._streams)

    @classmethod
    @asynccontextmanager
    async def connect(cls, login: Login) -> AsyncIterator[Rpc]:
        timeout = aiohttp.ClientTimeout(total=CALL_TIMEOUT)
        jar = aiohttp.DummyCookieJar()
        plain = {"Accept-Encoding": "identity"}
        trust = await asyncio.to_thread(_trusting, login.ca_file) if login.ca_file else None
        # No limit: a long command must not keep a Stop waiting for a connection.
        connector = aiohttp.TCPConnector(ssl=trust or True, limit=0)
        async with aiohttp.ClientSession(
            f"{login.url}/", connector=connector, timeout=timeout, cookie_jar=jar, headers=plain
        ) as http:
            try:
                async with asyncio.timeout(_HEARTBEAT):
                    socket = await _open_socket(http, login)
            except NETWORK_ERRORS as error:
                raise HarnessAway(describe(error)) from None
            rpc = cls(http, socket)
            try:
                yield rpc
            finally:
                rpc.drop()
                await rpc.lost()

    def drop(self) -> None:
        self._reader.cancel()

    async def lost(self) -> None:
        await asyncio.wait([self._reader])

    async def call(self, method: str, /, **args: Any) -> Any:
        return await self.call_slowly(method, CALL_TIMEOUT, **args)

    async def download(self, name: str, query: Mapping[str, str], limit: int) -> bytes:
        try:
            async with self._http.get(f"api/{name}", params=query) as response:
                response.raise_for_status()
                await response.content.readexactly(limit + 1)
        except asyncio.IncompleteReadError as whole:
            return whole.partial
        except NETWORK_ERRORS as error:
            raise ProblemError("COMMAND_FAILED", describe(error)) from None
        raise ProblemError("FILE_TOO_LARGE")

    async def upload(self, session_id: str, name: str, content: bytes) -> str:
        """Returns the receipt with which one prompt can carry it."""
        query, kind = {"sessionId": session_id, "name": name}, {"Content-Type": "application/octet-stream"}
        try:
            async with self._http.post(
                "api/session/uploadFileBinary",
                params=query,
                headers=kind,
                data=io.BytesIO(content),
                raise_for_status=True,
            ) as response:
                result = await response.json()
        except NETWORK_ERRORS as error:
            self.drop()
            raise HarnessAway(describe(error)) from None
        return str(_value_of(result)["receiptId"])

    async def call_slowly(self, method: str, seconds: float, /, **args: Any) -> Any:
        if self._reader.done():
            raise HarnessAway("the link is down")
        body = {
            "type": "client-request",
            "rpcId": next(self._ids),
            "method": method,
            "payload": {"args": args},
        }
        try:
            async with self._http.post(
                f"api/{method}", json=body, timeout=aiohttp.ClientTimeout(seconds)
            ) as response:
                if response.status == 404:
                    raise HarnessRefused("gateway/not-found", f"the Harness has no {method}")
                response.raise_for_status()
                result = await _result_in(response)
        except NETWORK_ERRORS as error:
            self.drop()  # in doubt, everything is read again from the log
            raise HarnessAway(describe(error)) from None
        return _value_of(result)

    async def open(self, endpoint: str, /, **args: Any) -> tuple[Any, Stream]:
        if self._reader.done():
            raise HarnessAway("the link is down")
        stream_id = next(self._ids)
        stream = self._streams[stream_id] = Stream(self, stream_id)
        frame = {"type": "open", "streamId": stream_id, "endpoint": endpoint, "payload": {"args": args}}
        try:
            async with asyncio.timeout(CALL_TIMEOUT):
                await self._socket.send_json(frame)
                return (await stream.first).pop(), stream  # popped, or it would live as long
        except NETWORK_ERRORS as error:
            stream.first.cancel()
            self.drop()
            raise HarnessAway(describe(error)) from None

    async def cancel_stream(self, stream_id: str) -> None:
        if self._streams.pop(stream_id, None):
            with suppress(*NETWORK_ERRORS):
                await self._socket.send_json({"type": "cancel", "streamId": stream_id})

    async def _read(self) -> None:
        try:
            async for message in self._socket:  # reading is also what answers the Harness's pings
                if message.type is aiohttp.WSMsgType.TEXT:
                    self._dispatch(json.loads(message.data))
        except Exception:
            log.exception("The Harness sent something that could not be read; reconnecting.")
        finally:
            streams, self._streams = self._streams, {}
            for stream in streams.values():
                stream.end(HarnessAway("the link is down"))

    def _dispatch(self, frame: dict[str, Any]) -> None:
        stream = self._streams.get(frame["streamId"])
        if stream is None:
            return
        if frame["type"] == "item":
            stream.deliver(frame["value"])
            return
        del self._streams[frame["streamId"]]
        error = frame.get("error", {"code": "gateway/ended", "message": "the stream ended"})
        stream.end(HarnessRefused(error["code"], error["message"]))
