"""Whether every traced thread sleeps, and whether any waits for something that takes real time.

A thread's `schedstat` changes whenever it has run. All are idle if each one's is the same before
and after a pass that found all asleep. What a thread sleeps on is worked out once for each sleep.
"""

import os
import sys
import time
from typing import Literal

from termverify.system.linux import blocking, syscalls
from termverify.system.linux.descriptors import epoll_members, flush_inner_pty
from termverify.system.linux.virtual import read_timeouts
from termverify.system.linux.virtual.outside import Holdings, call_leads_outside, file_leads_outside
from termverify.system.linux.virtual.tracees import TracedRun, TracedThread

if sys.platform != "linux":
    raise ImportError("this module needs Linux")

RealWait = Literal["outside", "unseen"]

_NAMES = syscalls.native_table() or {}
_ANY_EVENT = -1
_ON_ONE_DESCRIPTOR = ("write", "pwrite", "send", "connect")
_ASKS_A_SUPERVISOR = ("connect", "bind", "listen", "socket", "sendto", "sendmsg", "sendmmsg")
_PTY_MASTERS = ("/dev/ptmx", "/dev/pts/ptmx")
# The time that the kernel's work queue is given where we have no way to flush it.
_DOUBT_SECONDS = 0.005


class _Sleeper:
    """What is known of one thread, for as long as its `schedstat` stays the same."""

    def __init__(self, thread: TracedThread) -> None:
        self.thread = thread
        self._files: dict[str, int] = {}
        self.schedstat: bytes | None = None
        self.real_wait: RealWait | None = None
        self.terminals: dict[int, str] = {}
        """The paths of those that it waits for, by descriptor."""
        self.has_pty_master = False
        self.worked = 0

    def read(self, name: str) -> bytes:
        try:
            if name not in self._files:
                path = f"/proc/{self.thread.process.pid}/task/{self.thread.tid}/{name}"
                self._files[name] = os.open(path, os.O_RDONLY)
            return os.pread(self._files[name], 1024, 0)
        except (FileNotFoundError, ProcessLookupError):
            return b""

    def state(self) -> bytes:
        return self.read("stat").rpartition(b") ")[2][:1]

    def close(self) -> None:
        for descriptor in self._files.values():
            os.close(descriptor)


class IdlenessSurvey:
    def __init__(self, run: TracedRun) -> None:
        self._run = run
        self._sleepers: dict[TracedThread, _Sleeper] = {}
        self._inside: set[int] = set()
        """Sockets that are known to lead to the run itself."""
        self._holdings: Holdings | None = None
        self._changed_at = 0.0
        self._awake: _Sleeper | None = None
        self._last_idle: list[tuple[_Sleeper, bytes | None]] = []

    def is_idle(self, suspect: TracedThread | None = None) -> bool:
        """`suspect` is looked at first, as the most likely to be awake."""
        for first in (self._sleepers.get(suspect) if suspect else None, self._awake):
            if first and first.thread in self._sleepers and first.state() == b"R":
                return False
        sleepers = self._current()
        self._awake = next((each for each in sleepers if not self._examine(each)), None)
        if self._awake or not self._terminals_are_quiet(sleepers):
            return False
        # A thread that has been woken and has not run yet shows only in its state.
        if any(each.state() == b"R" for each in sleepers):
            return False
        if any(each.read("schedstat") != each.schedstat for each in sleepers):
            return False
        self._last_idle = [(each, each.schedstat) for each in sleepers]
        return True

    def has_run_alone(self, thread: TracedThread) -> bool:
        """Whether no other thread has run or been woken since all were last found idle."""
        others = [(each, then) for each, then in self._last_idle if each.thread is not thread]
        return (
            len(others) + 1 == len(self._last_idle) == len(self._run.threads)
            and not any(
                each.has_pty_master or each.thread not in self._sleepers for each, _ in others
            )
            and all(each.state() != b"R" for each, _ in others)
            and all(each.read("schedstat") == then for each, then in others)
        )

    def examine_all(self) -> float:
        """Also those behind a busy one. Returns the most seconds that one has worked since last."""
        most = 0
        for sleeper in self._current():
            self._examine(sleeper)
            worked = int((sleeper.read("schedstat") or b"0").split()[0])
            most, sleeper.worked = max(most, worked - sleeper.worked), worked
        return most / 1e9

    def real_wait(self) -> tuple[RealWait, TracedThread] | None:
        """Return the worst that some thread was last seen to wait for."""
        found = None
        for sleeper in self._sleepers.values():
            if sleeper.real_wait and (found is None or sleeper.real_wait == "unseen"):
                found = sleeper.real_wait, sleeper.thread
        return found

    def hiding_processes(self) -> tuple[int, ...]:
        sleepers = self._sleepers.values()
        return tuple(each.thread.process.pid for each in sleepers if each.real_wait == "unseen")

    def read_terminals(self) -> frozenset[str]:
        return frozenset(
            path for each in self._sleepers.values() for path in each.terminals.values()
        )

    def close(self) -> None:
        for sleeper in self._sleepers.values():
            sleeper.close()

    def _current(self) -> list[_Sleeper]:
        self._holdings = None
        known = self._sleepers
        self._sleepers = {
            thread: known.pop(thread) if thread in known else _Sleeper(thread)
            for thread in self._run.threads.values()
        }
        for gone in known.values():
            gone.close()
        return list(self._sleepers.values())

    def _examine(self, sleeper: _Sleeper) -> bool:
        """Return False if the thread is awake, or has a stop that is yet to be handled."""
        thread = sleeper.thread
        schedstat = sleeper.read("schedstat")
        if schedstat == sleeper.schedstat:
            return True
        sleeper.schedstat = None
        was_woken = thread.timed_sleep and not thread.timed_sleep.is_due
        if was_woken:
            # The sleep itself is remembered: if a signal woke it, the stop for that is yet to come.
            self._run.timeline.cancel(thread.timer)
        try:
            state = sleeper.state()
            if state == b"S":
                if was_woken:
                    thread.cancel_timer()
                if not self._examine_call(sleeper):
                    return False
            elif (state == b"t" and thread.is_stopped) or (
                state == b"Z" and len(thread.process.threads()) > 1
            ):
                sleeper.real_wait, sleeper.terminals = None, {}
            else:
                return False
        except PermissionError:
            thread.report("unreadable")
        except (FileNotFoundError, ProcessLookupError):
            return False
        sleeper.schedstat, self._changed_at = schedstat, time.monotonic()
        return True

    def _examine_call(self, sleeper: _Sleeper) -> bool:
        thread = sleeper.thread
        fields = sleeper.read("syscall").split()
        if len(fields) < 2:
            return False
        call = _NAMES.get(int(fields[0]), "")
        if call in _ASKS_A_SUPERVISOR and "seccomp" in thread.proc("wchan"):
            return False
        wait = blocking.decode(thread.tid, fields)
        sleeper.terminals, sleeper.has_pty_master = {}, False
        sleeper.real_wait = self._examine_descriptors(sleeper, wait)
        if call_leads_outside(thread, call, [int(field, 16) for field in fields[1:3]]):
            sleeper.real_wait = "outside"
        has_real_timer = wait.timeout is not None or wait.due is not None
        if wait.opaque or has_real_timer or thread.process.has_unseen_waits:
            sleeper.real_wait = "unseen"
        elif not thread.timed_sleep and (wait.in_read or call.startswith(_ON_ONE_DESCRIPTOR)):
            read_timeouts.start_timer(thread, call, wait, int(fields[8], 16))
        thread.interrupted_sleep = None
        return True

    def _examine_descriptors(self, sleeper: _Sleeper, wait: blocking.Blocking) -> RealWait | None:
        thread = sleeper.thread
        found: RealWait | None = None
        pending = list(dict.fromkeys(wait.descriptors + wait.outputs))
        for descriptor in pending:
            target = thread.target(descriptor)
            if target == "anon_inode:[eventpoll]":
                members, is_lost = epoll_members(thread.tid, descriptor, _ANY_EVENT)
                pending += members.difference(pending)
                if is_lost:
                    return "unseen"
            elif target == "anon_inode:[io_uring]":
                return "unseen"
            elif target.startswith("/dev/pts/") or target in ("/dev/ptmx", "/dev/tty"):
                sleeper.terminals[descriptor] = target
                sleeper.has_pty_master |= target in _PTY_MASTERS
            elif self._leads_outside(thread, descriptor, target):
                found = "outside"
        return found

    def _leads_outside(self, thread: TracedThread, descriptor: int, target: str) -> bool:
        if target.startswith("/"):
            return file_leads_outside(thread, f"/proc/{thread.tid}/fd/{descriptor}")
        inode = read_timeouts.socket_inode(target)
        if inode is None or inode in self._inside:
            return False
        holdings = self._holdings = self._holdings or Holdings(self._run)
        if holdings.socket_leads_outside(thread, descriptor, inode):
            return True
        # A datagram socket can be connected anew.
        if not read_timeouts.protocol_of(thread, descriptor).startswith("UDP"):
            self._inside.add(inode)
        return False

    def _terminals_are_quiet(self, sleepers: list[_Sleeper]) -> bool:
        """Under tmux and its like, bytes may be in the kernel's hands while both ends sleep."""
        if not any(sleeper.has_pty_master for sleeper in sleepers):
            return True
        flushed = [
            flush_inner_pty(sleeper.thread.process.pid, descriptor)
            for sleeper in sleepers
            for descriptor in sleeper.terminals
        ]
        return all(flushed) or time.monotonic() - self._changed_at > _DOUBT_SECONDS
