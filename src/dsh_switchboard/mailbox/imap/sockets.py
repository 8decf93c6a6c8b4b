"""The way to a mail server: through the proxy, with its certificate verified."""

from __future__ import annotations

import base64
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPException, parse_headers
from typing import TypeVar

import python_socks
from python_socks.sync import Proxy as Tunnel
from yarl import URL

from dsh_switchboard.mailbox.settings import Server
from dsh_switchboard.model.channel import Misconfigured, Unreachable
from dsh_switchboard.net.failures import describe
from dsh_switchboard.net.proxy import Proxy, is_loopback

Result = TypeVar("Result")

_LONGEST_STATUS = 500


def in_thread(work: Callable[[], Result]) -> Future[Result]:
    """Not a pool's: a server that never answers must not hold up the gateway's exit."""
    outcome: Future[Result] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


@dataclass(frozen=True)
class Dialler:
    server: Server
    proxy: Proxy
    timeout: float

    @cached_property
    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def dial(self) -> socket.socket:
        host, port = self.server.host, self.server.port
        if not self.proxy.covers(host):
            plain = socket.create_connection((host, port), self.timeout)
        elif self.proxy.url.startswith("https"):
            raise Misconfigured("CHANNEL_NETWORK", "mail needs an http:// or socks5:// proxy, or none")
        elif self.proxy.is_socks:
            plain = Tunnel.from_url(self.proxy.url, rdns=True).connect(host, port, self.timeout)
        else:
            plain = self._through_http_proxy()
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.tls.wrap_socket(plain, server_hostname=host) if self.server.is_tls else plain

    def _through_http_proxy(self) -> socket.socket:
        """A mail server speaks first. Libraries read ahead of the proxy's reply, and so lose its greeting."""
        proxy, target = (
            URL(self.proxy.url),
            URL.build(host=self.server.host, port=self.server.port).raw_authority,
        )
        request = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n"
        if proxy.user:
            login = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
            request += f"Proxy-Authorization: Basic {login}\r\n"
        with ExitStack() as on_failure:
            plain = on_failure.enter_context(
                socket.create_connection((proxy.host, proxy.port or 80), self.timeout)
            )
            plain.sendall(f"{request}\r\n".encode())
            with plain.makefile("rb", buffering=0) as reply:
                status = reply.readline(_LONGEST_STATUS).decode("latin-1")
                if status.split()[1:2] != ["200"]:
                    raise ConnectionError(f"the proxy answered {status.strip()!r}")
                parse_headers(reply)
            on_failure.pop_all()
        return plain

    def must_start_tls(self, *, is_offered: bool) -> bool:
        if not (self.server.is_tls or is_offered or is_loopback(self.server.host)):
            raise Misconfigured("MAIL_INSECURE", f"{self.server.host} does not offer STARTTLS")
        return is_offered and not self.server.is_tls

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise Misconfigured("MAIL_INSECURE", f"{self.server.host}: {error.verify_message}") from None
        except (OSError, EOFError, HTTPException, python_socks.ProxyError) as error:
            raise Unreachable("CHANNEL_NETWORK", f"{self.server.host}: {describe(error)}") from None
