"""What a sleeping thread waits for, read from its system call and the memory that it points to."""

import os
import struct
import sys
import time
from typing import NamedTuple

from termverify.system.linux import procfs, syscalls

if sys.platform != "linux":
    raise ImportError("this module needs Linux")

_POLL_INPUT = 0x001 | 0x040  # POLLIN and POLLRDNORM, which epoll shares
_MOST_DESCRIPTORS = 65536
_FUTEX_COMMAND = 0x7F
_FUTEX_REALTIME = 0x100
_FUTEX_WAIT = 0
_FUTEX_LOCK_PI = 6


class Blocking(NamedTuple):
    descriptors: tuple[int, ...] = ()
    """Those that it waits to read from."""
    timeout: float | None = None
    """Seconds from the start of the call, which the kernel does not tell."""
    due: float | None = None
    """On our monotonic clock."""
    in_read: bool = False
    opaque: bool = False
    """Nothing can be said: it may wait for anything."""


OPAQUE = Blocking(opaque=True)


def blocking_of(pid: int, tid: int) -> Blocking | None:
    """Return what a thread waits for, or None if it runs after all."""
    table = syscalls.native_table()
    try:
        # Unlike `stat`, this file tells a sleeper from a thread preempted on its way to sleep.
        fields = procfs.read(f"/proc/{pid}/task/{tid}/syscall").split()
        if not fields or fields[0] == b"running":
            return None
        # A 32-bit program, known by its low stack, has other numbers and layouts.
        if table is None or len(fields) < 9 or int(fields[7], 16) < 2**32:
            return OPAQUE
        name = table.get(int(fields[0]))
        if name is None:
            return Blocking()
        call = _Call(tid, [int(field, 16) for field in fields[1:7]])
        blocking: Blocking = getattr(call, name)()
    except (OSError, struct.error, OverflowError):
        return OPAQUE
    return blocking


class _Call(NamedTuple):
    """A method for each name in the tables of system calls."""

    tid: int
    arguments: list[int]

    def opaque(self) -> Blocking:
        return OPAQUE

    def read(self) -> Blocking:
        return Blocking((self._int(0),), in_read=True)

    def sendfile(self) -> Blocking:
        return Blocking((self._int(1),), in_read=True)

    def poll(self) -> Blocking:
        return Blocking(self._polled(), self._milliseconds(2))

    def ppoll(self) -> Blocking:
        return Blocking(self._polled(), self._time(2))

    def select(self) -> Blocking:
        return Blocking(self._selected(), self._time(4, per_second=10**6))

    def pselect(self) -> Blocking:
        return Blocking(self._selected(), self._time(4))

    def epoll_wait(self) -> Blocking:
        return Blocking((self._int(0),), self._milliseconds(3))

    def epoll_pwait2(self) -> Blocking:
        return Blocking((self._int(0),), self._time(3))

    def nanosleep(self) -> Blocking:
        return Blocking(timeout=self._time(0))

    def clock_nanosleep(self) -> Blocking:
        absolute = self.arguments[1] & 1
        return self._until(2, self._int(0)) if absolute else Blocking(timeout=self._time(2))

    def sigtimedwait(self) -> Blocking:
        return Blocking(timeout=self._time(2))

    def semtimedop(self) -> Blocking:
        return Blocking(timeout=self._time(3))

    def mq_timedreceive(self) -> Blocking:
        return self._until(4, time.CLOCK_REALTIME)

    def futex(self) -> Blocking:
        command = self.arguments[1] & _FUTEX_COMMAND
        if command == _FUTEX_WAIT:
            return Blocking(timeout=self._time(3))
        realtime = self.arguments[1] & _FUTEX_REALTIME or command == _FUTEX_LOCK_PI
        return self._until(3, time.CLOCK_REALTIME if realtime else time.CLOCK_MONOTONIC)

    def _int(self, index: int) -> int:
        return (self.arguments[index] + 2**31) % 2**32 - 2**31

    def _milliseconds(self, index: int) -> float | None:
        return None if self._int(index) < 0 else self._int(index) / 1000

    def _time(self, index: int, per_second: int = 10**9) -> float | None:
        if not self.arguments[index]:
            return None
        seconds, fraction = struct.unpack("qq", self._memory(self.arguments[index], 16))
        return float(seconds + fraction / per_second)

    def _until(self, index: int, clock: int) -> Blocking:
        instant = self._time(index)
        if instant is None:
            return Blocking()
        return Blocking(due=time.monotonic() + instant - time.clock_gettime(clock))

    def _polled(self) -> tuple[int, ...]:
        count = min(self._int(1), _MOST_DESCRIPTORS)
        entries = struct.iter_unpack("ihh", self._memory(self.arguments[0], 8 * count))
        return tuple(fd for fd, events, _ in entries if fd >= 0 and events & _POLL_INPUT)

    def _selected(self) -> tuple[int, ...]:
        count = min(self._int(0), _MOST_DESCRIPTORS) if self.arguments[1] else 0
        bits = int.from_bytes(self._memory(self.arguments[1], (count + 7) // 8), "little")
        return tuple(fd for fd in range(min(count, bits.bit_length())) if bits >> fd & 1)

    def _memory(self, address: int, size: int) -> bytes:
        if not size:
            return b""
        descriptor = os.open(f"/proc/{self.tid}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address)
        finally:
            os.close(descriptor)
