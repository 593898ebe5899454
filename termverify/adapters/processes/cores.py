"""Keeps a worker on a core of its own while it watches a program, which itself may use them all.

The scheduler draws processes that wake each other together, and so leaves cores idle.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar

own_core: ContextVar[int | None] = ContextVar("own_core", default=None)


def usable() -> list[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


@contextlib.contextmanager
def staying() -> Iterator[None]:
    """Start no process meanwhile: it would inherit the one core."""
    with contextlib.ExitStack() as undo:
        if (core := own_core.get()) is not None:
            undo.callback(_run_on, usable())
            _run_on([core])
        yield


def _run_on(cores: list[int]) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, cores)
