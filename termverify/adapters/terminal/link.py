"""Moves bytes both ways between a pty and the screen, so that neither side can block the other."""

import time
from collections.abc import Callable

from termverify.adapters.terminal.binding import Binding
from termverify.adapters.terminal.echo import EchoFilter
from termverify.adapters.terminal.recording import Recording
from termverify.screen.terminal import Terminal

_MOST_REPLIES_QUEUED = 64 * 1024


class Link:
    def __init__(self, pty: Binding, terminal: Terminal, recording: Recording | None) -> None:
        self.pty = pty
        self.terminal = terminal
        self.echo = EchoFilter(terminal)
        self.reads = 0
        """Grows whenever the screen may have changed."""
        self.listener: Callable[[bytes], None] | None = None
        self._recording = recording
        self._input = memoryview(b"")
        self._replies = b""

    def pump(self, seconds: float) -> bool:
        """Wait up to `seconds` for something to move. True if anything did."""
        if not self.pty.wait(seconds, writing=bool(self._input or self._replies)):
            return False
        data = self.pty.read()
        if data:
            self._receive(data)
        if self._write() or data:
            return True
        # A closed pty stays readable for ever, and must not make us spin.
        if self.pty.exit() is None and seconds:
            time.sleep(min(seconds, 0.001))
        return False

    def send(self, data: bytes, deadline: float) -> int:
        """Write an input while draining output. Returns how many bytes the program did not take."""
        self._input = memoryview(data)
        self._write()
        while self._input and self.pty.exit() is None and time.monotonic() < deadline:
            self.pump(0.01)
        left, self._input = len(self._input), memoryview(b"")
        return left

    def drain(self, deadline: float) -> None:
        while self.pump(0) and time.monotonic() < deadline:
            pass

    def resize(self, columns: int, rows: int) -> None:
        self.terminal.resize(columns, rows)
        self.pty.resize(columns, rows)
        self.reads += 1
        if self._recording:
            self._recording.resize(columns, rows)

    def _receive(self, data: bytes) -> None:
        self.reads += 1
        replies = self.echo.feed(data)
        if replies and len(self._replies) < _MOST_REPLIES_QUEUED:
            self._replies += replies
        if self.listener:
            self.listener(data)
        if self._recording:
            self._recording.output(data)

    def _write(self) -> int:
        # A reply waits for the input in flight, which it would otherwise cut in two.
        if self._input:
            written = self.pty.write(self._input)
            self._input = self._input[written:]
        elif self._replies:
            written = self.pty.write(memoryview(self._replies))
            self._replies = self._replies[written:]
        else:
            written = 0
        return written
