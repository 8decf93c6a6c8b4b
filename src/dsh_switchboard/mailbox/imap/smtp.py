"""Hand one mail to the SMTP server: for all of its recipients, or for none."""

from __future__ import annotations

import asyncio
import smtplib
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from dsh_switchboard.mailbox.imap.sockets import Dialler
from dsh_switchboard.model.channel import Misconfigured, OutcomeUnknown, RateLimited, Refused
from dsh_switchboard.net.failures import describe
from dsh_switchboard.net.threads import in_thread

_BLOCK = 1 << 18
_PAUSE_WHEN_DEFERRED = 60.0
_PAUSE_AFTER_BAD_LOGIN = 300.0  # the outbox retries within seconds, and that would get the account locked


class _Smtp(smtplib.SMTP):
    def __init__(self, dialler: Dialler) -> None:
        self._dialler = dialler
        super().__init__(dialler.server.host, dialler.server.port, local_hostname="[127.0.0.1]")

    def _get_socket(self, *_where: object) -> socket.socket:
        return self._dialler.dial()


class Submission:
    def __init__(self, dialler: Dialler, login: tuple[str, str]) -> None:
        self._dialler, self._login = dialler, login
        self._refusal, self._refused_until = "", 0.0

    async def check(self) -> None:
        await asyncio.wrap_future(in_thread(self._check))

    async def send(self, sender: str, recipients: Sequence[str], raw: bytes) -> None:
        await asyncio.wrap_future(in_thread(lambda: self._send(sender, recipients, raw)))

    def _check(self) -> None:
        with self._session():
            pass

    def _send(self, sender: str, recipients: Sequence[str], raw: bytes) -> None:
        with self._session() as smtp:
            _require(smtp.mail(sender, [f"SIZE={len(raw)}"] if smtp.has_extn("size") else []), sender)
            for recipient in recipients:
                _require(smtp.rcpt(recipient), recipient)
            _require(smtp.docmd("DATA"))
            stuffed = memoryview(raw.replace(b"\n.", b"\n.."))
            for at in range(0, len(stuffed), _BLOCK):  # so that the timeout is for silence, not for the whole
                smtp.send(stuffed[at : at + _BLOCK])
            try:
                verdict = smtp.docmd(".")
            except OSError as error:
                raise OutcomeUnknown("MAIL_UNCERTAIN", describe(error)) from None
            _require(verdict)

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        if time.monotonic() < self._refused_until:
            raise Misconfigured("CHANNEL_BAD_CREDENTIAL", self._refusal)
        with self._dialler.explaining(), closing(_Smtp(self._dialler)) as smtp:
            smtp.ehlo()
            if self._dialler.must_start_tls(is_offered=smtp.has_extn("starttls")):
                smtp.starttls(context=self._dialler.tls)
                smtp.ehlo()
            if smtp.has_extn("auth"):
                self._log_in(smtp)
            yield smtp
            with suppress(OSError):
                smtp.quit()

    def _log_in(self, smtp: smtplib.SMTP) -> None:
        try:
            smtp.login(*self._login)
        except smtplib.SMTPAuthenticationError as error:
            if error.smtp_code < 500:
                raise RateLimited(_PAUSE_WHEN_DEFERRED) from None
            self._refusal = f"SMTP: {error.smtp_code} {error.smtp_error!r}"
            self._refused_until = time.monotonic() + _PAUSE_AFTER_BAD_LOGIN
            raise Misconfigured("CHANNEL_BAD_CREDENTIAL", self._refusal) from None


def _require(reply: tuple[int, bytes], about: str = "") -> None:
    code, words = reply
    if code >= 500:
        raise Refused("MAIL_REFUSED", f"{about} {code} {words.decode(errors='replace')}".strip())
    if not 200 <= code < 400:
        raise RateLimited(_PAUSE_WHEN_DEFERRED)
