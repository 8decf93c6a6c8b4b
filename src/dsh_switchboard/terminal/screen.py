"""The interactive chat: finished messages scroll up, and the running turn stays above the prompt."""

from __future__ import annotations

import asyncio
import io
import shutil
from dataclasses import replace

from prompt_toolkit import ANSI, PromptSession, print_formatted_text
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from rich.console import Console

from dsh_switchboard.model.outbound import Part
from dsh_switchboard.terminal.client import Client
from dsh_switchboard.terminal.paint import paint
from dsh_switchboard.terminal.wire import Shown

KEYS = "Enter sends, Alt-Enter adds a line, Ctrl-C stops the turn, Ctrl-D leaves. /help lists the commands."


class Screen:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._live: dict[str, str] = {}
        self._asks: set[str] = set()
        self._is_expecting = False
        self._prompt: PromptSession[str] = PromptSession(key_bindings=self._keys(), erase_when_done=True)

    async def run(self, opening: str = "") -> None:
        """With an opening message, the chat ends when that turn does."""
        if opening:
            await self._send(opening)
        typing, reading = asyncio.create_task(self._type()), asyncio.create_task(self._read(bool(opening)))
        try:
            done, _ = await asyncio.wait([typing, reading], return_when=asyncio.FIRST_COMPLETED)
        finally:
            typing.cancel()
            reading.cancel()
            await asyncio.wait([typing, reading])
        done.pop().result()

    async def _type(self) -> None:
        while True:
            try:
                text = await self._prompt.prompt_async(self._above_and_prompt, handle_sigint=False)
            except EOFError:
                return
            if text.strip() in ("/exit", "/quit"):
                return
            if text.strip():
                await self._send(text)

    async def _send(self, text: str) -> None:
        print_formatted_text(FormattedText([("bold ansigreen", "\n› "), ("bold", text)]))
        self._is_expecting = True
        await self._client.say(text)

    async def _read(self, until_answered: bool) -> None:
        while not (until_answered and not self._is_expecting and not self._live):
            shown = await self._client.read()
            if finished := self._take(shown):
                print_formatted_text(ANSI(_ansi(finished)), end="")
            self._prompt.app.invalidate()

    def _take(self, shown: Shown) -> Part | None:
        """Returns what should be printed for good."""
        part = shown.part
        if part.is_live:
            self._live[shown.ref] = _ansi(part)
            return None
        if part.purpose == "progress":
            return part if self._live.pop(shown.ref, None) and part.text else None
        if shown.is_edit:  # an ask was closed; its last paragraph says how
            return replace(part, text=part.text.rpartition("\n\n")[2]) if shown.ref in self._asks else None
        if part.purpose == "ask":
            self._asks.add(shown.ref)
        self._is_expecting = self._is_expecting and not shown.part.is_last_word
        return part

    def _above_and_prompt(self) -> ANSI:
        lines = "".join(self._live.values()).splitlines(keepends=True)
        room = max(4, shutil.get_terminal_size().lines - 6)
        shown = lines if len(lines) <= room else [*lines[:2], *lines[2 - room :]]
        return ANSI("".join(shown) + "\n\x1b[1;32m› \x1b[0m")

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("c-c")
        async def _interrupt(event: KeyPressEvent) -> None:
            if self._is_expecting or self._live:
                await self._client.say("/stop")
            elif event.current_buffer.text:
                event.current_buffer.reset()
            else:
                event.app.exit(exception=EOFError)

        @keys.add("escape", "enter")
        def _new_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        return keys


def _ansi(part: Part) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, force_terminal=True, color_system="standard", legacy_windows=False)
    console.width = shutil.get_terminal_size().columns
    console.print(paint(part), soft_wrap=not part.is_live)  # hard wraps would break copied code
    return "\n" + buffer.getvalue()
