"""Have glibc give back the memory that we have freed. Other C libraries do so by themselves."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_TRIM_EVERY = 15.0


def keep_heap_small() -> None:
    if "CS_GNU_LIBC_VERSION" not in getattr(os, "confstr_names", ()):
        return
    import ctypes

    libc = ctypes.CDLL(None)

    def trim() -> None:
        """The gaps between blocks in use would add up to a MiB in 4,000 turns."""
        while True:
            time.sleep(_TRIM_EVERY)
            libc.malloc_trim(0)

    with suppress(AttributeError):  # musl has the name, and neither the habit nor the call
        # Once it has freed a large block, it would keep others of that size for good, in every thread.
        libc.mallopt(_MMAP_THRESHOLD, 1 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 2 << 20)
        threading.Thread(target=trim, name="trim", daemon=True).start()
