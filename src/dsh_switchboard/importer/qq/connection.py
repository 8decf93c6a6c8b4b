"""Where qq-bridge found its OneBot implementation."""

from __future__ import annotations

from yarl import URL

from dsh_switchboard.importer.bridge import Bridge, Values
from dsh_switchboard.importer.old import Old
from dsh_switchboard.model.problem import SetupError


def read(old: Old, bridge: Bridge) -> Values:
    try:
        url = URL(old.get("snowluma.wsUrl", str, "ws://127.0.0.1:3001"))
    except ValueError:
        raise SetupError(f"{old.source}: snowluma.wsUrl: write it as ws://127.0.0.1:3001.") from None
    written = old.get("snowluma.accessToken", str)
    token = url.query.get("access_token") or _socket_token(old, url, written)
    if token is None:
        bridge.differences.append(
            "Only the WebSocket is used, and snowluma.accessToken is often the HTTP server's token. "
            "If the channel is refused, enter the WebSocket's with switchboard init."
        )
    address = str(url.without_query_params("access_token"))
    return {"type": "onebot", "url": address, "token": written if token is None else token}


def _socket_token(old: Old, url: URL, http_token: str | None) -> str | None:
    """SnowLuma has a file for each account, with one token for HTTP and another for the WebSocket."""
    tokens, own = set(), set()
    folder = old.get("snowluma.homeDir", str)
    for path in (old.source.parent / folder).glob("config/onebot_*.json") if folder else ():
        account = Old.at(path)
        sockets, https = (
            [Old(path, server) for server in account.get(f"networks.{kind}Servers", list, [])]
            for kind in ("ws", "http")
        )
        here = {
            server.get("accessToken", str, "") for server in sockets if server.get("port", int) == url.port
        }
        tokens |= here
        if any(server.get("accessToken", str) == http_token for server in https):
            own |= here
    # With several accounts, a guess could put another one's chats under these lists.
    return str(found.pop()) if len(found := own or tokens) == 1 else None
