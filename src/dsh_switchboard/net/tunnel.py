"""A TCP connection through a proxy, for a protocol that is not HTTP."""

from __future__ import annotations

import base64
import socket
from contextlib import ExitStack
from http.client import HTTPException, parse_headers

import python_socks
from python_socks.sync import Proxy as SocksProxy
from yarl import URL

_LONGEST_STATUS = 500


class UnusableProxy(ConnectionError):
    """Trying again will not help."""


def tunnel(proxy_url: str, host: str, port: int, timeout: float) -> socket.socket:
    """It blocks, and fails with an OSError."""
    proxy = URL(proxy_url)
    if proxy.scheme == "https":
        raise UnusableProxy("this channel needs an http:// or socks5:// proxy, or none")
    try:
        if proxy.scheme == "http":
            return _through_http(proxy, URL.build(host=host, port=port).raw_authority, timeout)
        return SocksProxy.from_url(proxy_url, rdns=True).connect(host, port, timeout)
    except (python_socks.ProxyError, HTTPException, ValueError) as error:
        raise ConnectionError(f"the proxy: {error}") from None


def _through_http(proxy: URL, target: str, timeout: float) -> socket.socket:
    """Libraries read ahead of the proxy's reply, and so lose the greeting of a server that speaks first."""
    request = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n"
    if proxy.user:
        login = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
        request += f"Proxy-Authorization: Basic {login}\r\n"
    with ExitStack() as on_failure:
        plain = on_failure.enter_context(socket.create_connection((proxy.host, proxy.port or 80), timeout))
        plain.sendall(f"{request}\r\n".encode())
        with plain.makefile("rb", buffering=0) as reply:
            status = reply.readline(_LONGEST_STATUS).decode("latin-1")
            if status.split()[1:2] != ["200"]:
                raise ConnectionError(f"the proxy answered {status.strip()!r}")
            parse_headers(reply)
        on_failure.pop_all()
    return plain
