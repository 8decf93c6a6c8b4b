"""A real pseudo-terminal behind a screen emulator, read as a person would see it."""

import re
from collections import Counter
from contextlib import contextmanager, suppress

import pexpect
import pyte

from dsh_switchboard.testing.rig import COMMAND
from dsh_switchboard.testing.waiting import until

ROWS, COLUMNS = 90, 200


class Terminal:
    def __init__(self, child):
        self._child, self._screen = child, pyte.Screen(COLUMNS, ROWS)
        self._stream, self._text = pyte.Stream(self._screen), ""
        self._expected = Counter()
        self._screen.write_process_input = child.send
        child.delaybeforesend = None

    @property
    def text(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                self._stream.feed(self._child.read_nonblocking(1 << 16, timeout=0))
        if self._screen.dirty:
            self._screen.dirty.clear()
            self._text = "\n".join(line.rstrip() for line in self._screen.display)
        return self._text

    async def expect(self, pattern):
        """Expecting a pattern again waits for it to show once more."""
        skip = self._expected[pattern]
        self._expected[pattern] += 1
        found = await until(
            lambda: re.findall(pattern, self.text)[skip:], lambda: f"{pattern!r} in {self.text}"
        )
        return found[0]

    async def answer(self, pattern, line, *, hidden=False):
        await self.expect(pattern)
        await until(lambda: not (hidden and self._child.getecho()))
        self.type(line + "\r")

    def type(self, keys):
        self._child.send(keys)

    async def leave(self):
        """Ctrl-D until it takes: the terminal swallows one that comes while an answer is being printed."""

        def has_left():
            with suppress(OSError):
                self.type("\x04")
            return self.text and not self._child.isalive()

        await until(has_left, lambda: f"an exit: {self.text}")
        return await self.exit_code()

    async def exit_code(self):
        await until(lambda: self.text and not self._child.isalive(), lambda: f"an exit: {self.text}")
        assert "Traceback" not in self.text
        return self._child.exitstatus


@contextmanager
def terminal(gateway, *arguments):
    options = {"env": gateway.env | {"TERM": "xterm"}, "encoding": "utf-8", "dimensions": (ROWS, COLUMNS)}
    child = pexpect.spawn(COMMAND[0], [*COMMAND[1:], *arguments], **options)
    try:
        yield Terminal(child)
    finally:
        child.close(force=True)
