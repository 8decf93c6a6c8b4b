"""An HTTP proxy on loopback in front of a SOCKS one: given SOCKS, the Harness would connect directly."""

from __future__ import annotations

import asyncio
import base64
import hmac
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

import python_socks
from python_socks.async_.asyncio import Proxy as SocksProxy
from yarl import URL

from dsh_switchboard.net.addresses import LOOPBACK
from dsh_switchboard.text.secrets import Secrets

log = logging.getLogger(__name__)

_FAILURES = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, python_socks.ProxyError)
_HOP_HEADERS = ("proxy-authorization", "proxy-connection", "connection")


@asynccontextmanager
async def relay_to_socks(socks_url: str, known: Secrets) -> AsyncIterator[str]:
    """Yields the relay's address, with its password in it."""
    password = secrets.token_hex(16)
    known.add(password)
    credentials = "Basic " + base64.b64encode(f"switchboard:{password}".encode()).decode()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(*_FAILURES, asyncio.CancelledError):
            await _relay(reader, writer, socks_url, credentials)

    with closing(await asyncio.start_server(serve, LOOPBACK, 0)) as server:
        yield f"http://switchboard:{password}@{LOOPBACK}:{server.sockets[0].getsockname()[1]}"


async def _relay(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, socks_url: str, credentials: str
) -> None:
    async with asyncio.timeout(30):
        request, *headers = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    method, target, version = request.split(" ")
    offered = next((h.partition(":")[2] for h in headers if h.lower().startswith("proxy-authorization:")), "")
    if not hmac.compare_digest(offered.strip().encode(), credentials.encode()):
        writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic\r\n\r\n")
        return
    url = URL(f"//{target}" if method == "CONNECT" else target, encoded=True)
    try:
        socket = await SocksProxy.from_url(socks_url, rdns=True).connect(url.raw_host or "", url.port or 80)
    except _FAILURES as error:
        log.warning("The proxy could not reach %s: %s", url.raw_host, error)
        writer.write(b"HTTP/1.1 502 Bad Gateway\r\n\r\n")
        return
    far_reader, far_writer = await asyncio.open_connection(sock=socket)
    with closing(far_writer):
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 Connection Established\r\n\r\n")
        else:
            kept = [header for header in headers if header.partition(":")[0].lower() not in _HOP_HEADERS]
            head = [f"{method} {url.raw_path_qs} {version}", *kept, "Connection: close", "", ""]
            far_writer.write("\r\n".join(head).encode("latin-1"))
        await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))


async def _pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while chunk := await source.read(1 << 16):
            sink.write(chunk)
            await sink.drain()
