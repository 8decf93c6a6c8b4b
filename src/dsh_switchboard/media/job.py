"""The child's side of `Workers`: one order in, lines of JSON out."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from dsh_switchboard.model.problem import ProblemError

_WATCH_EVERY = 0.1
_reporting = threading.Lock()


def serve(job: Callable[..., str]) -> NoReturn:
    order = json.loads(sys.stdin.buffer.read())
    sys.stdout = sys.stderr  # what a library prints is not a report
    gateway = psutil.Process(order["gateway"])
    threading.Thread(target=_watch, args=(gateway, order["memory_mib"]), daemon=True).start()
    try:
        _report(result=job(**order["arguments"]))
    except ProblemError as error:
        _report(code=error.problem.code, detail=error.problem.detail, cause=str(error.__cause__ or ""))
    except Exception as error:
        # The message of a library or the system may hold a path, so it goes only to the log.
        detail = error.strerror if isinstance(error, OSError) else None
        _report(code="", detail=detail or type(error).__name__, cause=repr(error))
    os._exit(0)


def report_progress(share: float) -> None:
    _report(progress=share)


def _report(**fields: object) -> None:
    assert sys.__stdout__
    with _reporting:
        sys.__stdout__.buffer.write(json.dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n")
        sys.__stdout__.buffer.flush()


def _watch(gateway: psutil.Process, memory_mib: int) -> NoReturn:
    """Polls: macOS enforces no memory limit, and on Windows a pending read of stdin can block imports."""
    itself = psutil.Process()
    with suppress(psutil.NoSuchProcess, OSError):
        while gateway.is_running() and gateway.status() != psutil.STATUS_ZOMBIE:
            if itself.memory_info().rss > memory_mib << 20:
                _report(code="", detail=f"it needs more than {memory_mib} MiB of memory", cause="")
                break
            time.sleep(_WATCH_EVERY)
    os._exit(1)
