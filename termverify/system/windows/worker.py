"""A worker on Windows, where a job does what the keeper does elsewhere."""

import _winapi
import msvcrt
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import IO

from termverify.system.windows.job import JobObject

if sys.platform != "win32":
    raise ImportError("these workers are Windows'")

_LOOK_EVERY = 0.002


def spawn(command: list[str]) -> tuple[IO[bytes], IO[bytes], None, Callable[[], None]]:
    """Return a worker's pipes, and a function that ends it and whatever it has started."""
    job = JobObject()
    # In a group of its own it is deaf to Ctrl+C, which is the runner's to act on.
    process = job.start(
        command, subprocess.CREATE_NEW_PROCESS_GROUP, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )

    def end() -> None:
        job.end()
        process.wait()

    assert process.stdin is not None
    assert process.stdout is not None
    return process.stdin, process.stdout, None, end


def readable(pipes: Sequence[int], seconds: float) -> list[int]:
    """Windows cannot wait for an anonymous pipe, but only look at it."""
    deadline = time.monotonic() + seconds
    while not (ready := list(filter(_has_news, pipes))) and time.monotonic() < deadline:
        time.sleep(_LOOK_EVERY)
    return ready


def _has_news(pipe: int) -> bool:
    try:
        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])
    except OSError:
        return True
