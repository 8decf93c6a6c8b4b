"""Tests in which waiting takes no time: when the event loop has nothing to do, its clock jumps."""

import asyncio
import functools
import selectors
import time

import pytest

EPOCH = 1_800_000_000
_LATENESS = 1e-5  # a real timer never fires on the dot, and code that asks "is it past?" relies on that


class _Clock(selectors.DefaultSelector):
    now = 1_000.0

    def select(self, timeout=None):
        if not (ready := super().select(0)) and timeout != 0:
            assert timeout is not None and self.now < 1e7, "it would wait for ever"
            self.now += timeout + _LATENESS
        return ready


class _Loop(asyncio.SelectorEventLoop):
    def run_in_executor(self, _executor, work, *arguments):
        """At once, or the clock would run away from the thread."""
        done = self.create_future()
        try:
            done.set_result(work(*arguments))
        except Exception as error:
            done.set_exception(error)
        return done


def on_virtual_time(test):
    """Run an async test on a loop of its own, which `time.time` and `time.monotonic` follow."""

    @functools.wraps(test)
    def run(**fixtures):
        clock = _Clock()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: clock.now)
            patch.setattr(time, "time", lambda: EPOCH + clock.now - _Clock.now)
            with asyncio.Runner(loop_factory=lambda: _Loop(clock)) as runner:
                runner.run(test(**fixtures))

    return run


async def comes_at(seconds, has_happened, *, within=0.1):
    """It has not happened just before that many seconds from now, and has `within` after."""
    await asyncio.sleep(seconds - 0.1)
    assert not has_happened(), f"it came before {seconds} s"
    await asyncio.sleep(0.1 + within)
    assert has_happened(), f"it had not come after {seconds} s"


async def ends_at(seconds, work, *, within=0.1):
    """Returns its result, or what it raised."""
    task = asyncio.ensure_future(work)
    await comes_at(seconds, task.done, within=within)
    return task.exception() or task.result()


async def for_ever(*_arguments, **_named):
    await asyncio.Future()
