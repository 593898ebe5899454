"""pywinpty's PTY, behind two threads: its calls have no timeouts, and ours must not block."""

import ctypes
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from ctypes import wintypes
from typing import Any

from termverify.errors import RunError
from termverify.system.windows.pipes import wait_for_any

if sys.platform != "win32":
    raise ImportError("this module needs Windows")

_CONPTY_BACKEND = 0
_IDLE_SECONDS = 0.001
_SECONDS_TO_CLOSE = 1.0
_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateEventW.restype = wintypes.HANDLE


class ThreadedPty:
    def __init__(self, command: list[str], columns: int, rows: int) -> None:
        try:
            import winpty
        except ImportError as error:
            raise RunError(f"cannot load pywinpty, which a terminal needs here: {error}") from None
        version = tuple(int(part) for part in winpty.__version__.split(".")[:3] if part.isdigit())
        self._error: type[Exception] = winpty.WinptyError
        # Older versions put the path on the command line as it is.
        program = command[0] if version >= (3, 1, 2) else f'"{command[0]}"'
        try:
            self._pty = winpty.PTY(columns, rows, backend=_CONPTY_BACKEND)
            self._pty.spawn(program, subprocess.list2cmdline(command[1:]))
        except self._error as error:
            raise RunError(f"cannot open a pseudoconsole: {error}") from None
        self.lost_input = ""
        """Why an input was not written, if one was not."""
        self.is_writing = False
        self._read_size = (1 << 20,) if version < (3,) else ()
        self._received: deque[bytes] = deque()
        self._unsent: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self.moved: int = _kernel.CreateEventW(None, False, False, None)
        """An event that is set when output has come or an input has been written."""
        self._threads = [
            threading.Thread(target=work, args=(self._pty,), daemon=True)
            for work in (self._read, self._write)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def is_alive(self) -> bool:
        """Whether the process that it was opened with still runs."""
        return self._pty is not None and bool(self._pty.isalive())

    @property
    def has_output(self) -> bool:
        return bool(self._received)

    def wait(self, seconds: float) -> bool:
        return self.has_output or wait_for_any([self.moved], seconds)

    def read(self) -> bytes:
        return b"".join(self._received.popleft() for _ in range(min(len(self._received), 16)))

    def write(self, text: str) -> None:
        self.is_writing = True
        self._unsent.put(text)

    def resize(self, columns: int, rows: int) -> None:
        try:
            self._pty.set_size(columns, rows)
        except self._error as error:
            raise RunError(f"the pseudoconsole cannot be resized: {error}") from None

    def close(self) -> None:
        """The PTY has no method for this: it closes when the last reference to it goes."""
        self._pty = None
        self._unsent.put(None)
        deadline = time.monotonic() + _SECONDS_TO_CLOSE
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        if not any(thread.is_alive() for thread in self._threads):
            _kernel.CloseHandle(wintypes.HANDLE(self.moved))

    def _read(self, pty: Any) -> None:
        # A blocking read would hold its reference, and so the pseudoconsole, for ever.
        while self._pty is not None:
            try:
                text = pty.read(*self._read_size, blocking=False)
            except self._error:
                return
            if text:
                self._received.append(text.encode("utf-8", "replace"))
                _kernel.SetEvent(wintypes.HANDLE(self.moved))
            else:
                time.sleep(_IDLE_SECONDS)

    def _write(self, pty: Any) -> None:
        while (text := self._unsent.get()) is not None:
            try:
                pty.write(text)
            except self._error as error:
                self.lost_input = str(error) or "it is closed"
            self.is_writing = not self._unsent.empty()
            _kernel.SetEvent(wintypes.HANDLE(self.moved))
