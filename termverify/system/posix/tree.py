"""The processes that were started for one run, on POSIX systems.

On Linux this process is a subreaper, so whatever a run starts stays its descendant. Every child
that it gains while a tree is open therefore counts as the run's: one tree at a time, in a process
that starts nothing else meanwhile. Elsewhere only the program's process group is reached.
"""

import contextlib
import os
import signal
import sys
import time

from termverify.system.linux import libc, procfs
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit

if sys.platform == "win32":
    raise ImportError("this module needs POSIX")

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_TO_DIE = 10.0
_subreaper_pid = 0


class ProcessTree:
    def __init__(self) -> None:
        self.leader: int | None = None
        self._exit: Exit | None = None
        self._sees_descendants = procfs.is_mounted()
        self.strangers: frozenset[int] = frozenset()
        if self._sees_descendants:
            _become_subreaper()
            self.strangers = frozenset(procfs.children(os.getpid()))

    def adopt(self, pid: int) -> None:
        """Name the program itself: a child of this process that leads a session of its own."""
        self.leader = pid

    def exit(self) -> Exit | None:
        """Return how the program ended, or None while it runs."""
        if self._exit is None and self.leader is not None:
            self._reap(self.leader)
        return self._exit

    def roots(self) -> list[int]:
        """Return our own children that belong to the run: the program, and orphans."""
        if not self._sees_descendants:
            return [self.leader] if self.leader is not None and self._exit is None else []
        return [pid for pid in procfs.children(os.getpid()) if pid not in self.strangers]

    def pids(self) -> list[int]:
        found = self.roots()
        if self._sees_descendants:
            for pid in found:
                found.extend(procfs.children(pid))
        return found

    def reap(self, pids: list[int]) -> None:
        """Collect those of `roots` that are dead."""
        for pid in pids:
            self._reap(pid)

    def end(self) -> Finished | None:
        """Kill and reap every process. Says how the program ended, if one was adopted."""
        forced = self.exit() is None
        deadline = time.monotonic() + _SECONDS_TO_DIE
        pause = 0.00005
        # Only our own unreaped children are signalled, as no other pid is safe from reuse.
        # Their children become ours in turn.
        while (roots := self.roots()) and time.monotonic() < deadline:
            # The program goes first, or it might exit at the death of a daemon that serves it.
            for pid in sorted(roots, key=lambda pid: pid != self.leader):
                signal_group_of(pid, signal.SIGKILL)
            if not [pid for pid in roots if self._reap(pid)]:
                time.sleep(pause)
                pause = min(pause * 1.5, 0.01)
        if self._exit is None:
            return None
        # It may have ended by itself just before the signal arrived.
        return Finished(self._exit, forced and self._exit == Exit("signal", "SIGKILL"))

    def _reap(self, pid: int) -> bool:
        try:
            reaped, status = os.waitpid(pid, os.WNOHANG)
        except ChildProcessError:
            return True
        if reaped and pid == self.leader and self._exit is None:
            self._exit = _exit_of(status)
            if not self._sees_descendants:
                # The group's number stays taken only while it has members, so this cannot wait.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, signal.SIGKILL)
        return bool(reaped)


def signal_group_of(child: int, number: int) -> None:
    """Signal an unreaped child of ours, with its group if that lies in a session of the run.

    Those that are stopped are continued, so that the signal reaches them.
    """
    with contextlib.suppress(ProcessLookupError, PermissionError):
        session = os.getsid(child)
        if session != os.getsid(0) and session > 1 and (group := os.getpgid(child)) > 1:
            # A group is signalled one by one, and the child must not react to an earlier death.
            with contextlib.suppress(PermissionError):
                os.kill(child, signal.SIGKILL if number == signal.SIGKILL else signal.SIGSTOP)
            os.killpg(group, number)
            os.killpg(group, signal.SIGCONT)
        else:
            os.kill(child, number)
            os.kill(child, signal.SIGCONT)


def _exit_of(status: int) -> Exit:
    if not os.WIFSIGNALED(status):
        return Exit("code", os.WEXITSTATUS(status))
    number = os.WTERMSIG(status)
    try:
        return Exit("signal", signal.Signals(number).name)
    except ValueError:
        return Exit("signal", f"SIG{number}")


def _become_subreaper() -> None:
    global _subreaper_pid
    # A forked child does not inherit the setting.
    if _subreaper_pid != os.getpid():
        with contextlib.suppress(OSError):
            libc.call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        _subreaper_pid = os.getpid()
