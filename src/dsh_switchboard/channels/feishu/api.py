"""Open API calls under the tenant's token, with each failure typed by what the caller should do."""

from __future__ import annotations

import asyncio
import io
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import aiohttp

from dsh_switchboard.channels.feishu.settings import FeishuSettings
from dsh_switchboard.model.channel import (
    ChannelError,
    Misconfigured,
    OutcomeUnknown,
    RateLimited,
    Refused,
    Unreachable,
)
from dsh_switchboard.net.failures import NETWORK_ERRORS, NEVER_CONNECTED, describe
from dsh_switchboard.net.proxy import Proxy

Json = Mapping[str, Any]

_CALL, _UPLOAD = 30, 300  # seconds
_RENEW_EARLY = 600  # seconds; the platform issues a new token in the old one's last half hour
_BAD_TOKEN = (99991663, 99991664, 99991665, 99991666, 99991668)
_RATE_LIMITS = (99991400, 230020)
_CARD_IS_BEING_PRESSED = 200810
_BUSY = (1, 1000040343, 1000040350)
_NO_PERMISSION = (99991672, 230027)
_QUOTA_SPENT, _BOT_IS_OFF = 99991403, 230006


class Rejection(Refused):
    """With the platform's code, for callers that have another way."""

    def __init__(self, code: int, detail: str) -> None:
        self.code, self.lacks_permission = code, code in _NO_PERMISSION
        super().__init__("CHANNEL_PERMISSION" if self.lacks_permission else "SEND_REFUSED", detail)


class _BadToken(Misconfigured):
    """Worth one more try with a new one."""


def to_json(value: object) -> str:
    """Size limits count the bytes of the request, and an escaped character takes up to twelve."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@contextmanager
def unseen() -> Iterator[None]:
    """For a call that shows nothing in any chat, so that repeating it is always safe."""
    try:
        yield
    except OutcomeUnknown as error:
        raise Unreachable(error.problem.code, error.problem.detail) from None


class OpenApi:
    def __init__(self, settings: FeishuSettings, proxy: Proxy) -> None:
        self._root, self._app_id = settings.api_url, settings.app_id
        self._secret = settings.app_secret.get_secret_value()
        self._http = proxy.client_for(settings.api_url)
        self._token, self._renew_at = "", 0.0
        self._renewal = asyncio.Lock()

    def url(self, path: str) -> str:
        return f"{self._root}/open-apis/{path}"

    async def call(self, method: str, path: str, body: Json | None = None) -> Json:
        """A body that holds bytes goes as a form. Returns the answer's `data`, or else all of it."""
        token = await self.token()
        try:
            answer = await self._request(method, self.url(path), body, token)
        except _BadToken:
            answer = await self._request(method, self.url(path), body, await self.token(doubted=token))
        return answer.get("data") or answer

    async def token(self, doubted: str = "") -> str:
        async with self._renewal:
            if self._token == doubted or time.time() > self._renew_at:
                answer = await self._sign_in(
                    self.url("auth/v3/tenant_access_token/internal"),
                    {"app_id": self._app_id, "app_secret": self._secret},
                )
                self._token = answer["tenant_access_token"]
                self._renew_at = time.time() + answer["expire"] - _RENEW_EARLY
            return self._token

    async def socket_offer(self) -> Json:
        """Where to open the long connection. It is good for one connection."""
        credentials = {"AppID": self._app_id, "AppSecret": self._secret}
        offer: Json = (await self._sign_in(f"{self._root}/callback/ws/endpoint", credentials))["data"]
        return offer

    async def close(self) -> None:
        await self._http.close()

    async def _sign_in(self, url: str, credentials: Json) -> Json:
        try:
            with unseen():
                return await self._request("POST", url, credentials)
        except Rejection as rejection:
            raise Misconfigured("CHANNEL_BAD_CREDENTIAL", rejection.problem.detail) from None

    async def _request(self, method: str, url: str, body: Json | None, token: str = "") -> Json:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        is_upload = any(isinstance(value, bytes) for value in (body or {}).values())
        timeout = aiohttp.ClientTimeout(total=_UPLOAD if is_upload else _CALL, connect=10)
        data = (
            None if body is None else _form(body) if is_upload else aiohttp.JsonPayload(body, dumps=to_json)
        )
        try:
            async with self._http.request(
                method, url, data=data, headers=headers, timeout=timeout, allow_redirects=False
            ) as reply:
                raw = await reply.read()
        except NETWORK_ERRORS as error:
            kind = Unreachable if isinstance(error, NEVER_CONNECTED) else OutcomeUnknown
            raise kind("CHANNEL_NETWORK", describe(error)) from None
        try:
            answer: Json = json.loads(raw)
            code = int(answer["code"])
        except (ValueError, KeyError, TypeError):  # a proxy's or a gateway's page, not the platform's word
            raise OutcomeUnknown("CHANNEL_NETWORK", f"HTTP {reply.status}") from None
        if code:
            said = str(answer.get("msg", "")).replace(token or self._secret, "<secret>")
            raise _failure(code, said, reply)
        return answer


def _form(body: Json) -> aiohttp.FormData:
    form = aiohttp.FormData()
    for name, value in body.items():
        if isinstance(value, bytes):  # its real name is a field of its own, which nothing percent-encodes
            form.add_field(name, io.BytesIO(value), filename=name)
        else:
            form.add_field(name, value)
    return form


def _failure(code: int, said: str, reply: aiohttp.ClientResponse) -> ChannelError:
    log_id = reply.headers.get("X-Tt-Logid")  # what the platform's support asks for
    detail = f"{code} {said}" + (f" (log {log_id})" if log_id else "")
    if code in _BAD_TOKEN:
        return _BadToken("CHANNEL_BAD_CREDENTIAL", detail)
    if code in (_QUOTA_SPENT, _BOT_IS_OFF):
        return Misconfigured("CHANNEL_PERMISSION", detail)
    if code in (*_RATE_LIMITS, _CARD_IS_BEING_PRESSED) or reply.status == 429:
        reset = reply.headers.get("x-ogw-ratelimit-reset", "")
        return RateLimited(max(1, int(reset)) if reset.isdecimal() else 1)
    if code in _BUSY or reply.status >= 500:
        return OutcomeUnknown("CHANNEL_NETWORK", detail)
    return Rejection(code, detail)
