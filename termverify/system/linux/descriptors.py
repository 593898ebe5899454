"""What the descriptors that a thread waits on lead to."""

import contextlib
import os
import re
import select
import sys
import time
from typing import NamedTuple

from termverify.system.linux import libc, procfs

if sys.platform != "linux":
    raise ImportError("this module needs Linux")

_EPOLL_ENTRY = re.compile(rb"^tfd: *(\d+) events: *([0-9a-f]+)", re.MULTILINE)
_TIME_LEFT = re.compile(rb"^it_value: \((\d+), (\d+)\)", re.MULTILINE)
_EPOLLIN = 0x001
_PIDFD_GETFD = 438  # the same on every architecture


class Watched(NamedTuple):
    terminal: bool = False
    """One of them is the run's terminal."""
    due: float | None = None
    """When the nearest timerfd among them expires."""
    inner_ptys: tuple[int, ...] = ()
    """Those that are either side of another pty, as under tmux."""


def resolve(tid: int, descriptors: tuple[int, ...], terminal_names: tuple[str, ...]) -> Watched:
    """Raises OSError where /proc refuses."""
    terminal, dues, inner = False, [], []
    pending = list(dict.fromkeys(descriptors))
    for descriptor in pending:
        try:
            target = os.readlink(f"/proc/{tid}/fd/{descriptor}")
        except FileNotFoundError:
            continue
        if target in terminal_names:
            terminal = True
        elif target.startswith(("/dev/pts/", "/dev/ptmx", "/dev/tty")):
            inner.append(descriptor)
        elif target == "anon_inode:[eventpoll]":
            entries = _EPOLL_ENTRY.findall(procfs.read(f"/proc/{tid}/fdinfo/{descriptor}"))
            members = {int(fd) for fd, events in entries if int(events, 16) & _EPOLLIN}
            pending += members.difference(pending)
        elif target == "anon_inode:[timerfd]":
            left = _TIME_LEFT.search(procfs.read(f"/proc/{tid}/fdinfo/{descriptor}"))
            if left and (seconds := int(left[1]) + int(left[2]) / 1e9):
                dues.append(time.monotonic() + seconds)
    return Watched(terminal, min(dues, default=None), tuple(inner))


def flush_inner_pty(pid: int, descriptor: int) -> bool:
    """Deliver what is in flight between two sleepers. False if that cannot be vouched for."""
    with contextlib.suppress(OSError, AttributeError), contextlib.ExitStack() as opened:
        process = os.pidfd_open(pid)
        opened.callback(os.close, process)
        borrowed = libc.call("syscall", _PIDFD_GETFD, process, descriptor, 0)
        opened.callback(os.close, borrowed)
        return not select.select([borrowed], [], [], 0)[0]
    return False
