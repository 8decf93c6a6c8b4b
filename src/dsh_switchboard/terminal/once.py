"""One message and its answer, for scripts: the answer goes to stdout and all else to stderr."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.terminal.client import Client
from dsh_switchboard.terminal.paint import harmless, paint

Responder = Callable[[Part], Awaitable[str]]


async def ask_once(client: Client, text: str, respond: Responder) -> bool:
    """False if the turn failed. Cancelling this stops the turn."""
    ref = await client.say(text, patient=True)
    try:
        while True:
            shown = await client.read()
            part, is_ours = shown.part, shown.part.reply_to == ref
            if shown.is_edit or part.is_live:
                continue
            is_result = is_ours and part.purpose in ("answer", "notice")
            written = harmless(part.text) if part.purpose == "answer" else paint(part).plain
            print(written, file=sys.stdout if is_result else sys.stderr, flush=True)
            if is_ours and part.purpose == "ask":
                await client.say(await respond(part))
            elif is_ours and shown.part.is_last_word:
                return part.purpose != "error"
    except asyncio.CancelledError:
        with suppress(TimeoutError, SetupError):
            await client.say(f"/stop {ref}", as_button=True)
            async with asyncio.timeout(2):
                while not (await client.read()).part.is_last_word:
                    pass
        raise


def is_approval(ask: Part) -> bool:
    return any(button.command.startswith("/approve") for row in ask.buttons for button in row)


async def ask_the_user(ask: Part) -> str:
    """With no terminal to ask in, approvals are rejected."""
    if not sys.stdin.isatty():
        return "no" if is_approval(ask) else "Nobody is here to answer. Use your own judgement."
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
    try:
        return await session.prompt_async("› ")
    except (KeyboardInterrupt, EOFError):
        return "/stop"
