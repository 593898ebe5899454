"""The program of a run on Windows, and how it ended."""

import _winapi
import contextlib
import sys

from termverify.system.windows.job import KILLED, Job
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit

if sys.platform != "win32":
    raise ImportError("this is how Windows watches a process")

_TERMINATE, _QUERY_LIMITED_INFORMATION = 0x1, 0x1000
_FORCED = Finished(Exit("signal", "TERMINATED"), forced=True)


class Program:
    def __init__(self, pid: int, job: Job) -> None:
        """Whoever started `pid` must still hold it, or the number might be another's by now."""
        self.job = job
        access = _winapi.SYNCHRONIZE | _TERMINATE | _QUERY_LIMITED_INFORMATION
        self._handle = _winapi.OpenProcess(access, False, pid)
        self._exit: Exit | None = None

    def exit(self) -> Exit | None:
        # The status alone cannot tell: 259 means "still active", and is a valid exit code too.
        if self._handle and _winapi.WaitForSingleObject(self._handle, 0) == _winapi.WAIT_OBJECT_0:
            self._exit = Exit("code", _winapi.GetExitCodeProcess(self._handle))
        return self._exit

    def end(self) -> Finished:
        """End the whole job."""
        before = self.exit()
        # The program goes first, or it might exit at the death of a process that serves it.
        with contextlib.suppress(OSError):
            _winapi.TerminateProcess(self._handle, KILLED)
        self.job.end()
        after = self.exit()
        _winapi.CloseHandle(self._handle)
        self._handle = 0
        # It may have failed by itself just before. A 0 proves nothing: Wine gives that for a kill.
        if after is None or (before is None and after.value in (0, KILLED)):
            return _FORCED
        return Finished(after)


def start_failure(program: str, error: OSError) -> str:
    advice = {
        193: "it is not a Windows program; name its interpreter in `command`",
        206: "the command is longer than Windows allows",
    }
    return f"cannot start {program}: {advice.get(error.winerror or 0, error.strerror)}"
