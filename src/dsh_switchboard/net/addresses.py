"""Tell public hosts from those of this machine and its network."""

from __future__ import annotations

import asyncio
import ipaddress
import socket
from collections.abc import Iterable

LOOPBACK = "127.0.0.1"
# Proxies in fake-IP mode answer every name from these ranges.
_FAKE_IP = (ipaddress.ip_network("198.18.0.0/15"), ipaddress.ip_network("fdfe:dcba:9876::/48"))
_LOCAL_ENDINGS = (".localhost", ".local", ".localdomain", ".lan", ".home", ".corp", ".internal", ".arpa")


class NotPublic(Exception):
    pass


async def require_public(host: str) -> None:
    name = host.strip("[]").rstrip(".")
    if ("." not in name and ":" not in name) or name.endswith(_LOCAL_ENDINGS):
        raise NotPublic(f"{host} is not a public host")
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NotPublic(f"{host} could not be resolved, so it is not known to be public") from None
    if not are_public(str(address[0]) for *_, address in found):
        raise NotPublic(f"{host} is not a public host")


def are_public(addresses: Iterable[str]) -> bool:
    parsed = (ipaddress.ip_address(address) for address in addresses)
    unwrapped = (getattr(ip, "ipv4_mapped", None) or ip for ip in parsed)
    return all(ip.is_global or any(ip in network for network in _FAKE_IP) for ip in unwrapped)
