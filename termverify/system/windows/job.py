"""A Windows job object: the processes in it, and all that they start, end when it does."""

import _winapi
import ctypes
import struct
import subprocess
import sys
import time
from ctypes import wintypes
from typing import Any

if sys.platform != "win32":
    raise ImportError("only Windows has jobs")

KILLED = 0x40010004
"""DBG_TERMINATE_PROCESS: the status of a process that `JobObject.end` has ended."""
_PROCESS_IDS, _EXTENDED_LIMITS = 3, 9
# A crash would otherwise wait for someone to close an error dialog.
_DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_CLOSE = 0x400, 0x2000
_SUSPENDED = 0x4
_ERROR_MORE_DATA = 234
_MOST_LISTED = 1024
_SECONDS_TO_DIE = 10.0
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags matter here."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class JobObject:
    """Only this process holds the job, so it also ends if this process dies. Raises OSError."""

    def __init__(self) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _Limits(flags=_KILL_ON_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
        _checked(
            _kernel.SetInformationJobObject(
                self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )

    def start(
        self, command: str | list[str], flags: int, **options: Any
    ) -> subprocess.Popen[bytes]:
        """Start a process that is in the job before its first instruction."""
        process = subprocess.Popen(command, creationflags=flags | _SUSPENDED, **options)
        handle = wintypes.HANDLE(vars(process)["_handle"])
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, handle))
            # Popen has closed the handle of the thread, which ResumeThread would need.
            if status := ctypes.windll.ntdll.NtResumeProcess(handle):
                raise ctypes.WinError(ctypes.windll.ntdll.RtlNtStatusToDosError(status))
        except BaseException:
            process.kill()
            raise
        return process

    def adopt(self, pid: int) -> None:
        """Add a process of ours that has not started any other yet."""
        handle = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, wintypes.HANDLE(handle)))
        finally:
            _winapi.CloseHandle(handle)

    def pids(self) -> list[int]:
        if not self._handle:
            return []
        found = ctypes.create_string_buffer(struct.calcsize(f"II{_MOST_LISTED}N"))
        listed = _kernel.QueryInformationJobObject(
            self._handle, _PROCESS_IDS, found, len(found), None
        )
        _checked(listed or ctypes.get_last_error() == _ERROR_MORE_DATA)
        _, count, *pids = struct.unpack(f"II{_MOST_LISTED}N", found)
        return pids[:count]

    def end(self) -> None:
        """End every process, and wait for that: until then they hold the run's files open."""
        if not self._handle:
            return
        try:
            _kernel.TerminateJobObject(self._handle, KILLED)
            deadline = time.monotonic() + _SECONDS_TO_DIE
            while self.pids() and time.monotonic() < deadline:
                time.sleep(0.001)
        finally:
            _kernel.CloseHandle(self._handle)
            self._handle = wintypes.HANDLE()


def _checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
