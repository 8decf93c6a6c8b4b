"""One kept IMAP connection, used by one job at a time."""

from __future__ import annotations

import asyncio
import imaplib
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from dsh_switchboard import __version__
from dsh_switchboard.mailbox.imap.sockets import Dialler
from dsh_switchboard.mailbox.turnstile import Turnstile
from dsh_switchboard.model.channel import Misconfigured, Refused, Unreachable
from dsh_switchboard.net.threads import in_thread

Result = TypeVar("Result")

_MOST_WAITING = 64


class _Imap(imaplib.IMAP4):
    def __init__(self, dialler: Dialler) -> None:
        self._dialler = dialler
        super().__init__(dialler.server.host, dialler.server.port)

    def _create_socket(self, _timeout: object) -> socket.socket:
        return self._dialler.dial()


class _Client(IMAPClient):  # type: ignore[misc]
    def __init__(self, dialler: Dialler) -> None:
        self._dialler = dialler
        super().__init__(dialler.server.host, ssl=dialler.server.is_tls, timeout=dialler.timeout)
        self.normalise_times = False
        self._imap.debug = 0  # or every mail is formatted for a log, in one call that holds up every thread

    def _create_IMAP4(self) -> imaplib.IMAP4:
        return _Imap(self._dialler)


class Connection:
    def __init__(self, dialler: Dialler, login: tuple[str, str]) -> None:
        self._dialler, self._login = dialler, login
        self._turnstile = Turnstile(_MOST_WAITING, retry_after=5)
        self._in_use = threading.Lock()  # a cancelled job gives up its turn, but keeps this
        self._client: IMAPClient | None = None

    async def run(self, job: Callable[[IMAPClient], Result], *, is_idling: bool = False) -> Result:
        """It connects if it must, unless the job goes on with an IDLE."""
        async with self._turnstile.turn():
            return await asyncio.wrap_future(in_thread(lambda: self._run(job, is_idling)))

    def hang_up(self) -> None:
        """A job that is waiting for the server fails at once."""
        if client := self._client:
            with suppress(OSError):
                socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)  # beneath TLS, which is in use
        in_thread(self._drop_when_free)

    def _drop_when_free(self) -> None:
        with self._in_use:
            self._drop()

    def _run(self, job: Callable[[IMAPClient], Result], is_idling: bool) -> Result:
        with self._in_use, self._dialler.explaining():
            try:
                return job(self._client if is_idling else self._live())
            except (IMAPClientAbortError, OSError) as error:
                self._drop()
                raise error if isinstance(error, OSError) else ConnectionError(str(error)) from None
            except IMAPClientError as error:
                self._drop()
                raise Refused("MAIL_REFUSED", str(error)) from None

    def _live(self) -> IMAPClient:
        if self._client:
            try:
                self._client.noop()  # servers drop quiet connections, and a write must not find that out
            except (IMAPClientError, OSError):
                self._drop()
        if not self._client:
            try:
                self._open()
            except BaseException:
                self._drop()
                raise
        return self._client

    def _open(self) -> None:
        try:
            client = self._client = _Client(self._dialler)
            if self._dialler.must_start_tls(is_offered=client.has_capability("STARTTLS")):
                client.starttls(self._dialler.tls)
            client.login(*self._login)
            if client.has_capability("ID"):  # 163 opens no folder without it; others break on it unasked
                client.id_({"name": "Switchboard", "version": __version__})
        except IMAPClientError as error:
            is_passing = isinstance(error.__context__, IMAPClientAbortError) or "UNAVAILABLE" in str(error)
            if isinstance(error, LoginError) and not is_passing:
                raise Misconfigured("CHANNEL_BAD_CREDENTIAL", f"IMAP: {error}") from None
            raise Unreachable("CHANNEL_NETWORK", str(error)) from None

    def _drop(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                client.shutdown()
