"""Runs a shell line that prepares a folder, with its output in a log."""

import os
import time

from termverify.errors import RunError
from termverify.system.process import Process, ProcessTree

MOST_OUTPUT_BYTES = 256 * 2**20
_TAIL_BYTES = 4096
_TAIL_LINES = 12
_LOOK_EVERY = 0.05


class SetupError(RunError):
    """A `setup` line failed. `index` counts the scenario's lines from 0."""

    def __init__(self, message: str, index: int) -> None:
        super().__init__(message, index)
        self.message, self.index = message, index

    def __str__(self) -> str:
        return self.message


def finish_line(tree: ProcessTree, process: Process, log: str, timeout: float) -> str | None:
    """Wait for a line's shell, and say what went wrong, if anything did."""
    deadline = time.monotonic() + timeout
    try:
        while (ended := process.exit()) is None:
            if time.monotonic() > deadline:
                return f"did not end within {timeout:g} s"
            if os.path.getsize(log) > MOST_OUTPUT_BYTES:
                return f"printed more than the limit of {MOST_OUTPUT_BYTES:,} bytes"
            tree.wait(_LOOK_EVERY)
    finally:
        process.end()
        process.release()
    if ended.kind == "signal":
        return f"was ended by {ended.value}"
    return f"failed with exit code {ended.value}" if ended.value else None


def tail(log: str, start: int = 0) -> str:
    """Return the last lines of a log, from no earlier than the byte `start`."""
    with open(log, "rb") as file:
        first = max(start, os.fstat(file.fileno()).st_size - _TAIL_BYTES)
        file.seek(first)
        lines = file.read(_TAIL_BYTES).decode(errors="replace").rstrip().splitlines()
    # A cut may have split a secret, whose remainder could no longer be recognised.
    whole = lines[1:] if first > start and len(lines) > 1 else lines
    return "\n".join(whole[-_TAIL_LINES:])
