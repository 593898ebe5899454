"""Runs a shell line that prepares a folder, with its output in a log."""

import os
import re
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


class SetupLine:
    def __init__(self, text: str, log: str) -> None:
        self.text, self.log = text, log
        self._size_at_exit = 0

    def finish(self, tree: ProcessTree, shell: Process, timeout: float) -> str | None:
        """Wait for the line's shell, and say what went wrong, if anything did."""
        deadline = time.monotonic() + timeout
        try:
            while (ended := shell.exit()) is None:
                if time.monotonic() > deadline:
                    return f"did not end within {timeout:g} s"
                if self._size() > MOST_OUTPUT_BYTES:
                    return f"printed more than the limit of {MOST_OUTPUT_BYTES:,} bytes"
                tree.wait(_LOOK_EVERY)
        finally:
            shell.end()
            shell.release()
        self._size_at_exit = self._size()
        if ended.kind == "signal":
            return f"was ended by {ended.value}"
        return f"failed with exit code {ended.value}" if ended.value else None

    def went_on(self) -> bool:
        """Whether the line put something in the background, as its text or a grown log shows."""
        return (
            bool(re.search(r"(?<![&<>|])&(?![&>])", self.text)) or self._size() > self._size_at_exit
        )

    def tail(self) -> str:
        """Return the last lines that it printed."""
        start = max(0, self._size() - _TAIL_BYTES)
        try:
            with open(self.log, "rb") as file:
                file.seek(start)
                lines = file.read(_TAIL_BYTES).decode(errors="replace").rstrip().splitlines()
        except OSError:
            return ""
        # The cut may have split a secret, whose remainder could no longer be recognised.
        return "\n".join((lines[1:] if start and len(lines) > 1 else lines)[-_TAIL_LINES:])

    def _size(self) -> int:
        try:
            return os.path.getsize(self.log)
        except OSError:
            return 0
