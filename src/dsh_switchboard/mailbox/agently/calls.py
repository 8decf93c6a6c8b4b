"""One call at a time, within the service's limits, with each exit code turned into what to do next."""

from __future__ import annotations

import asyncio
import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dsh_switchboard.mailbox.agently.keeper import CANNOT_START
from dsh_switchboard.mailbox.agently.program import LONGEST_OUTPUT, Program
from dsh_switchboard.mailbox.interface import LoggedOut, NotFound
from dsh_switchboard.mailbox.turnstile import Turnstile
from dsh_switchboard.model.channel import (
    ChannelError,
    Misconfigured,
    OutcomeUnknown,
    Rate,
    RateLimited,
    Refused,
    Unreachable,
)
from dsh_switchboard.model.rates import Pacer
from dsh_switchboard.text.inert import one_line

Json = dict[str, Any]

_LONGEST_WAIT = 65.0  # the minute's limit is waited out; the hour's is refused
_MOST_WAITING = 20
_USUAL_RATES = (Rate(10, 60), Rate(200, 3600))  # until the service has said
_RETRY_PAUSES = (0.2, 1.0)
_TOKEN = re.compile(r"ctk_[\w-]+")


class Calls:
    def __init__(self, program: Program, timeout: float) -> None:
        self._pacer, self._paused_until = Pacer(_USUAL_RATES), 0.0
        self._program, self._timeout = program, timeout
        self._turnstile = Turnstile(_MOST_WAITING, retry_after=60)

    def limit(self, per_minute: int, per_hour: int) -> None:
        """0 leaves a limit as it is."""
        said = zip((per_minute, per_hour), self._pacer.rates, strict=True)
        self._pacer = Pacer(
            [Rate(most or rate.count, rate.seconds) for most, rate in said], self._pacer.times
        )

    async def ask(self, arguments: Sequence[str], folder: Path | None = None) -> Json:
        """For what may safely be repeated."""
        for pause in _RETRY_PAUSES:
            with suppress(Unreachable):
                return await self._call(arguments, folder)
            await asyncio.sleep(pause)
        return await self._call(arguments, folder)

    async def write(self, arguments: Sequence[str], folder: Path | None = None) -> None:
        """Both phases at once: a person has agreed already, and to more than the service's summary shows."""
        proposal = await self.ask(arguments, folder)
        if token := proposal.get("confirmation_token"):
            try:
                proposal = await self._call([*arguments, f"--confirmation-token={token}"], folder)
            except Unreachable as error:
                raise OutcomeUnknown("MAIL_UNCERTAIN", error.problem.detail) from None
        if proposal.get("confirmation_required"):
            raise Refused("MAIL_REFUSED", "the service did not take the confirmation")

    async def _call(self, arguments: Sequence[str], folder: Path | None) -> Json:
        async with self._turnstile.turn():
            return await (self._run if arguments[0] == "auth" else self._counted)(arguments, folder)

    async def _counted(self, arguments: Sequence[str], folder: Path | None) -> Json:
        now = time.monotonic()
        if (wait := max(self._pacer.wait(now), self._paused_until - now)) > _LONGEST_WAIT:
            raise RateLimited(wait)
        await asyncio.sleep(wait)
        try:
            return await self._run(arguments, folder)
        except RateLimited as limit:
            self._paused_until = time.monotonic() + limit.seconds
            raise
        finally:
            self._pacer.record(time.monotonic())

    async def _run(self, arguments: Sequence[str], folder: Path | None) -> Json:
        try:
            async with self._program.running(arguments, folder) as process, asyncio.timeout(self._timeout):
                assert process.stdout and process.stderr
                out, err = await asyncio.gather(_text_of(process.stdout), _text_of(process.stderr))
                code = await process.wait()
        except TimeoutError:
            raise Unreachable("CHANNEL_NETWORK", f"agently-cli took over {self._timeout:g} s") from None
        reply = _document_in(out)
        if code or reply.get("ok") is False:
            raise failure(code, f"{out}\n{err}")
        if not reply and arguments[:2] != ["auth", "logout"]:
            raise Unreachable("CHANNEL_NETWORK", "agently-cli printed no JSON")
        return reply["data"] if isinstance(reply.get("data"), dict) else reply


def failure(code: int, output: str) -> ChannelError:
    error = _document_in(output).get("error")
    error = error if isinstance(error, dict) else {}
    said = one_line(_TOKEN.sub("…", str(error.get("message") or output)), 300)
    if code == CANNOT_START:
        return Misconfigured("MAIL_CLI_MISSING", said)
    if code == 3 or error.get("type") == "auth":
        return LoggedOut(said)
    if code == 7:
        delay = re.search(r"retry.?after\D{0,5}(\d{1,5})", json.dumps(error), re.IGNORECASE)
        return RateLimited(int(delay[1]) if delay else 60)
    if str(error.get("code")) == "404":
        return NotFound(said)
    if code in (0, 2, 6, 8) or (code == 1 and not error):  # with no JSON, 1 is a bad argument
        return Refused("MAIL_REFUSED", said)
    return Unreachable("CHANNEL_NETWORK", said)


def _document_in(output: str) -> Json:
    """Notices may come before it and after it."""
    if start := re.search(r"^\{", output, re.MULTILINE):
        with suppress(ValueError):
            return dict(json.JSONDecoder().raw_decode(output, start.start())[0])
    return {}


async def _text_of(stream: asyncio.StreamReader) -> str:
    try:
        await stream.readexactly(LONGEST_OUTPUT)
    except asyncio.IncompleteReadError as whole:
        return whole.partial.decode(errors="replace")
    raise Refused("MAIL_REFUSED", f"agently-cli printed over {LONGEST_OUTPUT >> 20} MiB")
