"""Keeps a worker on a core of its own, while what it tests may use them all.

The scheduler draws processes that wake each other together, and so leaves cores idle.
"""

import contextlib
import os
import sys

_before_keeping: list[int] = []


def usable() -> list[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def keep_to(core: int) -> None:
    if not _before_keeping:
        _before_keeping.extend(usable())
    _run_on([core])


def release() -> None:
    """Undo `keep_to` for this thread and what it starts: a program must not notice it."""
    if _before_keeping:
        _run_on(_before_keeping)


def _run_on(cores: list[int]) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, cores)
