"""Post a line of text to a web hook."""

from __future__ import annotations

from collections.abc import Mapping

import aiohttp
from yarl import URL

from dsh_switchboard.net.proxy import Proxy

_TIMEOUT = aiohttp.ClientTimeout(total=15)


async def post_text(url: str, proxy: Proxy, text: str, fields: Mapping[str, str]) -> None:
    """Group robots each take their own shape. Any other gets `text`, as Slack does, and the fields."""
    body: object
    match URL(url).host:
        case "qyapi.weixin.qq.com" | "oapi.dingtalk.com":
            body = {"msgtype": "text", "text": {"content": text}}
        case "open.feishu.cn" | "open.larksuite.com":
            body = {"msg_type": "text", "content": {"text": text}}
        case _:
            body = {"text": text, **fields}
    async with (
        proxy.client_for(url) as http,
        http.post(url, json=body, timeout=_TIMEOUT, allow_redirects=False) as reply,
    ):
        reply.raise_for_status()
