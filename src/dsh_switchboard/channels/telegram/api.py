"""Bot API calls, with each failure typed by what the caller should do."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import aiohttp

from dsh_switchboard.channels.telegram.settings import TelegramSettings
from dsh_switchboard.model.channel import (
    ChannelError,
    Misconfigured,
    OutcomeUnknown,
    RateLimited,
    Refused,
    Relocated,
    Unreachable,
)
from dsh_switchboard.model.outbound import File
from dsh_switchboard.net.failures import NETWORK_ERRORS, NEVER_CONNECTED, describe
from dsh_switchboard.net.proxy import Proxy


class BotApi:
    def __init__(self, settings: TelegramSettings, proxy: Proxy) -> None:
        self._token = settings.token.get_secret_value()
        self._root = settings.api_url
        self._url = f"{settings.api_url}/bot{self._token}/"
        self._http = proxy.client_for(settings.api_url)

    async def call(self, method: str, params: Mapping[str, Any] | None = None, deadline: float = 30) -> Any:
        """Parameters that are None are left out. Past the deadline the connection is dropped, not reused."""
        if not re.fullmatch(r"[0-9]+:[\w-]+", self._token, re.ASCII):
            raise Misconfigured("CHANNEL_BAD_CREDENTIAL", "a bot token looks like 123456:ABC-DEF")
        body = {name: value for name, value in (params or {}).items() if value is not None}
        timeout = aiohttp.ClientTimeout(total=deadline, connect=10)
        try:
            async with self._http.post(
                self._url + method, **_encoded(body), timeout=timeout, allow_redirects=False
            ) as reply:
                status, raw = reply.status, await reply.read()
        except NETWORK_ERRORS as error:
            kind = Unreachable if isinstance(error, NEVER_CONNECTED) else OutcomeUnknown
            raise kind("CHANNEL_NETWORK", describe(error).replace(self._token, "<token>")) from None
        try:
            answer = json.loads(raw)
            if answer["ok"]:
                return answer["result"]
        except (ValueError, KeyError, TypeError):  # a proxy's or a gateway's page, not Telegram's word
            raise OutcomeUnknown("CHANNEL_NETWORK", f"HTTP {status}") from None
        raise _failure(
            answer.get("error_code", status), answer.get("description", ""), answer.get("parameters", {})
        )

    def file_url(self, path: str) -> str:
        return f"{self._root}/file/bot{self._token}/{quote(path)}"

    async def close(self) -> None:
        await self._http.close()


def _encoded(body: Mapping[str, Any]) -> dict[str, Any]:
    if not any(isinstance(value, File) for value in body.values()):
        return {"json": body}
    form = aiohttp.FormData(quote_fields=False)  # or a name would arrive percent-encoded
    for name, value in body.items():
        if isinstance(value, File):
            form.add_field(name, io.BytesIO(value.content), filename=value.name)
        else:
            form.add_field(name, value if isinstance(value, str) else json.dumps(value))
    return {"data": form}


def _failure(code: int, description: str, parameters: Mapping[str, Any]) -> ChannelError:
    if code == 429:
        return RateLimited(parameters.get("retry_after", 5))
    if "migrate_to_chat_id" in parameters:
        return Relocated(str(parameters["migrate_to_chat_id"]))
    if code in (401, 404, 421) or description == "Logged out":  # the last two: another server has the bot
        return Misconfigured("CHANNEL_BAD_CREDENTIAL", description)
    if code == 409:
        return Unreachable("TG_WEBHOOK" if "webhook" in description.lower() else "TG_CONFLICT")
    if code >= 500:
        return OutcomeUnknown("CHANNEL_NETWORK", f"HTTP {code}")
    return Refused("SEND_REFUSED", description)
