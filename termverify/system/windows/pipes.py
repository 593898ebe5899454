"""Windows pipes whose reads and writes go on in the background, so that none can block."""

import _winapi
import math
import os
import sys
import time
from collections.abc import Iterable
from typing import Any

if sys.platform != "win32":
    raise ImportError("these pipes are Windows'")

_CHUNK = 1 << 16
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
        self.is_broken = False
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
        try:
            self._writing = _winapi.WriteFile(self._ours, data, overlapped=True)[0]
        except OSError:
            self.is_broken = True

    @property
    def is_writing(self) -> bool:
        if self._writing is not None and _is_done(self._writing):
            done, self._writing = self._writing, None
            self._succeeded(done)
        return self._writing is not None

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
        if self._reading is None and self._ours and not self.is_broken:
            try:
                self._reading = _winapi.ReadFile(self._ours, _CHUNK, overlapped=True)[0]
            except OSError:
                self.is_broken = True

    def _succeeded(self, operation: Any) -> bool:
        try:
            operation.GetOverlappedResult(True)
        except OSError:
            self.is_broken = True
            return False
        return True


def wait(readers: Iterable[Pipe], writers: Iterable[Pipe], seconds: float) -> None:
    """Block until a read or a write has finished or a pipe has broken, or for `seconds`."""
    pending = [pipe._writing for pipe in writers]
    for pipe in readers:
        pipe._listen()
        if pipe.is_broken:
            return
        pending.append(pipe._reading)
    if events := [operation.event for operation in pending if operation]:
        _winapi.WaitForMultipleObjects(events, False, math.ceil(min(seconds, 60) * 1000))
    else:
        time.sleep(seconds)


def _is_done(operation: Any) -> bool:
    return _winapi.WaitForSingleObject(operation.event, 0) == _winapi.WAIT_OBJECT_0
