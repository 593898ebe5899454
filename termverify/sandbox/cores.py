"""Keeps a worker on a core of its own, while what it tests may use them all.

The scheduler draws processes that wake each other together, and so leaves cores idle.
"""

import contextlib
import os
import sys
from typing import NamedTuple


class _Scheduling(NamedTuple):
    cores: list[int]
    policy: int


_original: _Scheduling | None = None


def usable() -> list[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def keep_to(core: int) -> None:
    global _original
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            _original = _original or _Scheduling(usable(), os.sched_getscheduler(0))
            os.sched_setaffinity(0, [core])
            if _original.policy == os.SCHED_OTHER:
                # Output then wakes the worker without interrupting the program that prints it.
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def release() -> None:
    """Undo `keep_to` for this thread and what it starts: a program must not notice it."""
    if sys.platform == "linux" and _original:
        # Lets the worker's other thread leave the queue, or the program is sent to another core.
        os.sched_yield()
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, _original.cores)
        if _original.policy == os.SCHED_OTHER:
            with contextlib.suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
