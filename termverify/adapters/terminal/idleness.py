"""Asks the Linux kernel whether a whole process tree is idle, and what it waits for."""

import math
import sys
import time
from typing import NamedTuple

from termverify.adapters.terminal.binding import Binding
from termverify.adapters.terminal.link import Link
from termverify.system.linux import descriptors
from termverify.system.linux.blocking import OPAQUE, blocking_of
from termverify.system.linux.threads import Scanner, Thread
from termverify.system.posix.streams import PosixPty
from termverify.system.posix.tree import PosixTree

if sys.platform != "linux":
    raise ImportError("this module needs Linux")

# The time that the kernel's work queue is given where we have no way to flush it.
_DOUBT_SECONDS = 0.02


class Wait(NamedTuple):
    """What one thread waits for. A timeout's start is not known, so its end is a range."""

    terminal: bool = False
    earliest: float = math.inf
    latest: float = math.inf
    opaque: bool = False
    inner_ptys: tuple[int, ...] = ()


class Rest(NamedTuple):
    """A moment at which every thread was at rest and all output had been read."""

    at: float
    waits: dict[Thread, Wait]
    reading: bool
    due: float
    """When the first timer may fire."""
    opaque: bool
    """Some thread hides what it waits for."""


class IdlenessProbe:
    def __init__(self, link: Link, binding: Binding, started: float) -> None:
        pty, tree = binding.terminal, binding.tree
        assert isinstance(pty, PosixPty)
        assert isinstance(tree, PosixTree)
        self._link = link
        self.pty = pty
        self._scanner = Scanner(tree)
        self._device = pty.device()
        self._waits: dict[Thread, Wait] = {}
        self._waits_read_at = started
        self._doubt_ends: float | None = None
        self.busy_thread: Thread | None = None
        """The thread that was found awake by the last sample, if one was."""

    def input_sent(self) -> None:
        self._doubt_ends = None

    def close(self) -> None:
        self._scanner.close()

    def sample(self) -> Rest | None:
        self.busy_thread = None
        unread = self.pty.has_unread_input()
        began = time.monotonic()
        threads = self._scanner.scan()
        if not isinstance(threads, list):
            self.busy_thread = threads
            return None
        waits = self._waits_of(threads, began)
        if waits is None:
            return None
        flushed = [
            descriptors.flush_inner_pty(thread.pid, descriptor)
            for thread, wait in waits.items()
            for descriptor in wait.inner_ptys
        ]
        if self._link.pump(0) or self._link.terminal.synchronized:
            return None
        unread = self.pty.has_unread_input() or unread
        if self._scanner.scan() != threads:
            return None
        # A poll that finds input waiting flushes nothing more.
        if not unread and all(flushed):
            self._doubt_ends = None
        elif self._in_doubt():
            return None
        return Rest(
            time.monotonic(),
            waits,
            reading=any(wait.terminal for wait in waits.values()),
            due=min((wait.earliest for wait in waits.values()), default=math.inf),
            opaque=any(wait.opaque for wait in waits.values()),
        )

    def _in_doubt(self) -> bool:
        if self._doubt_ends is None:
            self._doubt_ends = time.monotonic() + _DOUBT_SECONDS
        return time.monotonic() < self._doubt_ends

    def _waits_of(self, threads: list[Thread], began: float) -> dict[Thread, Wait] | None:
        waits = {}
        for thread in threads:
            # A thread that has not run is still in the same call, which keeps its known start.
            wait = self._waits.get(thread) or self._read_wait(thread)
            if wait is None:
                return None
            waits[thread] = wait
        self._waits, self._waits_read_at = waits, began
        return waits

    def _read_wait(self, thread: Thread) -> Wait | None:
        if not thread.sleeping:
            return Wait()
        blocking = blocking_of(thread.pid, thread.tid)
        if blocking is None:
            return None
        names = (self.pty.slave_path, *["/dev/tty"] * (thread.terminal == self._device))
        try:
            watched = descriptors.resolve(thread.tid, blocking.descriptors, names)
        except OSError:
            blocking, watched = OPAQUE, descriptors.Watched()
        timeout = blocking.timeout
        if blocking.in_read and watched.terminal and (mode := self.pty.line_mode()):
            timeout = mode.read_timeout
        due = min(blocking.due or math.inf, watched.due or math.inf)
        if timeout is None:
            return Wait(watched.terminal, due, due, blocking.opaque, watched.inner_ptys)
        earliest = min(due, self._waits_read_at + timeout)
        latest = min(due, time.monotonic() + timeout)
        return Wait(watched.terminal, earliest, latest, blocking.opaque, watched.inner_ptys)
