"""The one proxy setting, and the HTTP client that follows it."""

from __future__ import annotations

import asyncio
import ipaddress
import urllib.request
from dataclasses import dataclass

import aiohttp
from aiohttp.abc import AbstractResolver
from aiohttp_socks import ProxyConnector
from yarl import URL

from dsh_switchboard.net.threads import in_thread
from dsh_switchboard.net.tunnel import tunnel

# Names are always resolved by the proxy: where a proxy is needed, the local DNS often lies.
_SCHEMES = {"socks": "socks5", "socks5h": "socks5", "socks4a": "socks4"} | {
    scheme: scheme for scheme in ("http", "https", "socks4", "socks5")
}
_CONNECTING = 30  # seconds


def normalise_proxy(address: str) -> str:
    url = URL(address if "://" in address else f"http://{address}")
    if url.scheme not in _SCHEMES or not url.host or not url.port:
        raise ValueError("write a proxy as http://host:port or socks5://host:port")
    return str(url.with_scheme(_SCHEMES[url.scheme]))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rstrip(".").rpartition(".")[2] == "localhost"


@dataclass(frozen=True, slots=True)
class Proxy:
    url: str = ""
    """Empty for none."""
    bypass: str = ""
    """Hosts to reach directly, as in NO_PROXY."""
    is_systems: bool = False

    @classmethod
    def of_system(cls) -> Proxy:
        found = urllib.request.getproxies()
        address = found.get("https") or found.get("all") or found.get("http")
        if not address and (socks := found.get("socks")):  # macOS and Windows list it apart
            address = "socks5://" + socks.rpartition("://")[2]
        return cls(normalise_proxy(address), found.get("no", ""), True) if address else cls()

    @property
    def is_socks(self) -> bool:
        return self.url.startswith("socks")

    def covers(self, host: str) -> bool:
        if not self.url or is_loopback(host):
            return False
        return not (self.is_systems and urllib.request.proxy_bypass(host))

    def client_for(self, address: str, resolver: AbstractResolver | None = None) -> aiohttp.ClientSession:
        """An HTTP and WebSocket client for the host of `address`. `resolver` serves direct connections."""
        proxied = self.covers(URL(address).host or "")
        if proxied and self.is_socks:
            return aiohttp.ClientSession(connector=ProxyConnector.from_url(self.url, rdns=True))
        if proxied:
            return aiohttp.ClientSession(proxy=self.url)
        return aiohttp.ClientSession(connector=aiohttp.TCPConnector(resolver=resolver))

    async def open_stream(
        self, host: str, port: int, *, tls: bool
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """A TCP connection, for a protocol that is not HTTP. Fails with an OSError."""
        async with asyncio.timeout(_CONNECTING):
            if not self.covers(host):
                return await asyncio.open_connection(host, port, ssl=tls or None)
            sock = await asyncio.wrap_future(in_thread(lambda: tunnel(self.url, host, port, _CONNECTING)))
            return await asyncio.open_connection(
                sock=sock, ssl=tls or None, server_hostname=host if tls else None
            )
