"""What a network call can raise."""

from __future__ import annotations

import aiohttp
import aiohttp_socks

NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyTimeoutError,
)
"""The request did not leave."""

NETWORK_ERRORS = (*NEVER_CONNECTED, aiohttp.ClientError, OSError, EOFError)

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
"""What reading a frame of an unexpected shape raises."""


def describe(error: BaseException) -> str:
    """One line without the request's address, which may hold a secret."""
    if isinstance(error, aiohttp.ClientResponseError):
        return f"HTTP {error.status}"
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return str(error) or type(error).__name__
