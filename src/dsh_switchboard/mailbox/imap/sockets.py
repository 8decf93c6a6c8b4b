"""The way to a mail server: through the proxy, with its certificate verified."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from dsh_switchboard.mailbox.settings import Server
from dsh_switchboard.model.channel import Misconfigured, Unreachable
from dsh_switchboard.net.failures import describe
from dsh_switchboard.net.proxy import Proxy, is_loopback
from dsh_switchboard.net.tunnel import UnusableProxy, tunnel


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
        if self.proxy.covers(host):
            plain = tunnel(self.proxy.url, host, port, self.timeout)
        else:
            plain = socket.create_connection((host, port), self.timeout)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.tls.wrap_socket(plain, server_hostname=host) if self.server.is_tls else plain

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
        except UnusableProxy as error:
            raise Misconfigured("CHANNEL_NETWORK", str(error)) from None
        except (OSError, EOFError) as error:
            raise Unreachable("CHANNEL_NETWORK", f"{self.server.host}: {describe(error)}") from None
