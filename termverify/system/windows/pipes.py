"""Windows pipes whose reads and writes go on in the background, so that none can block."""

import _winapi
import math
import os
import sys
import time
from collections.abc import Sequence
from typing import Any

if sys.platform != "win32":
    raise ImportError("these pipes are Windows'")

_CHUNK = 1 << 16
_MOST_HANDLES = 63
_REJECT_REMOTE_CLIENTS = 0x8


class Pipe:
    """`theirs` is an ordinary, blocking handle for another process."""

    def __init__(self) -> None:
        # Anonymous pipes cannot be overlapped. The only instance of this one is taken at once.
        name = rf"\\.\pipe\termverify-{os.urandom(16).hex()}"
        mode = _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED
        mode |= _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE
        self._ours = _winapi.CreateNamedPipe(
            name, mode, _REJECT_REMOTE_CLIENTS, 1, _CHUNK, _CHUNK, 0, _winapi.NULL
        )
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        self.theirs = _winapi.CreateFile(
            name, access, 0, _winapi.NULL, _winapi.OPEN_EXISTING, 0, _winapi.NULL
        )
        self.is_closed = False
        self.keep_open = True
        """If not, it is closed once all is written."""
        self._queued = b""
        self._reading: Any = None
        self._writing: Any = None

    def handed_over(self) -> None:
        """Let go of their end, so that the pipe breaks when they do."""
        if self.theirs:
            _winapi.CloseHandle(self.theirs)
        self.theirs = 0

    def read(self) -> bytes:
        """Return what has come; nothing if there is nothing now."""
        self._listen()
        if self._reading is None or not _is_done(self._reading):
            return b""
        done, self._reading = self._reading, None
        return (done.getbuffer() or b"") if self._succeeded(done) else b""

    def write(self, data: bytes) -> None:
        self._queued += data
        self._send()

    @property
    def is_sending(self) -> bool:
        self._send()
        return self._writing is not None

    @property
    def has_unread_input(self) -> bool:
        return self.is_sending or self.is_closed

    def read_event(self) -> int | None:
        """Return what to wait on for more to read. None if the pipe is found closed."""
        self._listen()
        return self._reading.event if self._reading else None

    def write_event(self) -> int | None:
        return self._writing.event if self.is_sending else None

    def _send(self) -> None:
        if self._writing is not None and _is_done(self._writing):
            done, self._writing = self._writing, None
            self._succeeded(done)
        if self._writing is None and self._queued:
            data, self._queued = self._queued, b""
            try:
                self._writing = _winapi.WriteFile(self._ours, data, overlapped=True)[0]
            except OSError:
                self.is_closed = True
        if self._writing is None and not self.keep_open:
            self.close()

    def close(self) -> None:
        for pending in filter(None, (self._reading, self._writing)):
            pending.cancel()
            self._succeeded(pending)
        self._reading = self._writing = None
        self.handed_over()
        if self._ours:
            _winapi.CloseHandle(self._ours)
        self._ours = 0

    def _listen(self) -> None:
        if self._reading is None and self._ours and not self.is_closed:
            try:
                self._reading = _winapi.ReadFile(self._ours, _CHUNK, overlapped=True)[0]
            except OSError:
                self.is_closed = True

    def _succeeded(self, operation: Any) -> bool:
        try:
            operation.GetOverlappedResult(True)
        except OSError:
            self.is_closed = True
            return False
        return True


def wait_for_any(handles: Sequence[int], seconds: float) -> bool:
    """Block until one of some events or processes is signalled. True if one is."""
    if not handles:
        time.sleep(max(seconds, 0))
        return False
    if len(handles) > _MOST_HANDLES:
        rest = handles[_MOST_HANDLES:]
        return wait_for_any(handles[:_MOST_HANDLES], 0) or wait_for_any(rest, min(seconds, 0.005))
    milliseconds = math.ceil(min(max(seconds, 0), 60) * 1000)
    return _winapi.WaitForMultipleObjects(handles, False, milliseconds) != _winapi.WAIT_TIMEOUT


def _is_done(operation: Any) -> bool:
    return _winapi.WaitForSingleObject(operation.event, 0) == _winapi.WAIT_OBJECT_0
