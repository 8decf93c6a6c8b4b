"""Fetch a media address that a platform gave us: within a size limit, and from public hosts only."""

from __future__ import annotations

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from dsh_switchboard.model.channel import Refused, TooLarge, Unreachable
from dsh_switchboard.model.outbound import File
from dsh_switchboard.net.addresses import NotPublic, are_public, require_public
from dsh_switchboard.net.failures import NETWORK_ERRORS, describe
from dsh_switchboard.net.proxy import Proxy, is_loopback

_TIMEOUT = aiohttp.ClientTimeout(total=180, connect=15, sock_read=30)
_REDIRECTS = 4
_SLACK = 32  # an encrypted file is padded


class _PublicResolver(aiohttp.ThreadedResolver):
    """Checks the very answer that is connected to, so a name cannot change its mind in between."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if not are_public(result["host"] for result in found):
            raise NotPublic(f"{host} is not a public host")
        return found


@dataclass(frozen=True, slots=True)
class Downloader:
    proxy: Proxy
    own_host: str
    """The channel's configured host, which may be a private one."""
    limit: int

    async def __call__(self, url: str, headers: Mapping[str, str] | None = None) -> File:
        try:
            first = address = URL(url, encoded=url.isascii())
            for _ in range(_REDIRECTS + 1):
                found = await self._get(address, headers if address.origin() == first.origin() else None)
                if isinstance(found, File):
                    return found
                address = found
        except (NotPublic, ValueError) as error:
            raise Refused("DOWNLOAD_FAILED", str(error)) from None
        except NETWORK_ERRORS as error:
            raise Unreachable("DOWNLOAD_FAILED", describe(error)) from None
        raise Refused("DOWNLOAD_FAILED", "too many redirects")

    async def _get(self, url: URL, headers: Mapping[str, str] | None) -> File | URL:
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("not a web address")
        is_own = url.host == self.own_host or (is_loopback(url.host) and is_loopback(self.own_host))
        if not is_own:
            await require_public(url.host)
        async with (
            self.proxy.client_for(str(url), None if is_own else _PublicResolver()) as http,
            http.get(url, headers=headers, timeout=_TIMEOUT, allow_redirects=False) as reply,
        ):
            if reply.status in (301, 302, 303, 307, 308):
                return url.join(URL(reply.headers.get("Location", "")))
            if reply.status != 200:
                kind = Unreachable if reply.status >= 500 or reply.status == 429 else Refused
                raise kind("DOWNLOAD_FAILED", f"HTTP {reply.status}")
            content = await self._read(reply)
            return File(_name_in(reply), content)

    async def _read(self, reply: aiohttp.ClientResponse) -> bytes:
        if (reply.content_length or 0) > self.limit + _SLACK:
            raise TooLarge
        content = bytearray()
        async for chunk in reply.content.iter_chunked(1 << 18):
            content += chunk
            if len(content) > self.limit + _SLACK:
                raise TooLarge
        return bytes(content)


def _name_in(reply: aiohttp.ClientResponse) -> str:
    disposition = reply.content_disposition
    if disposition is None:
        return ""
    # Only the starred form is decoded for us, but platforms percent-encode the plain one too.
    return disposition.parameters.get("filename*") or unquote(disposition.filename or "")
