"""What this machine lets us see of a running program."""

import os
import sys
from functools import cache

from termverify.system.linux import procfs, syscalls


@cache
def why_no_quiescence() -> str | None:
    """Return why `ready: auto` must fall back to polling here, or None if it need not."""
    if sys.platform != "linux":
        return "only Linux tells whether a program is idle"
    if not procfs.is_mounted():
        return "/proc is not mounted for this process"
    if not procfs.lists_children():
        return "this kernel does not list a process's children"
    if procfs.read("/proc/self/schedstat").split()[2:] in ([], [b"0"]):
        return "this kernel keeps no scheduler statistics"
    if not os.path.exists("/proc/self/syscall"):
        return "this kernel does not show system calls"
    return None


def survey() -> list[tuple[str, str]]:
    """Return findings for `termverify doctor`."""
    if reason := why_no_quiescence():
        waiting = f"polled, as {reason}"
    elif syscalls.native_table() is None:
        waiting = "idleness only: this architecture's system calls are not known, so the horizon "
        waiting += "is always waited out"
    else:
        waiting = "the kernel shows idleness, reads of the terminal and timers"
    if sys.platform == "win32":
        ending = "every descendant, through a kill-on-close job"
    elif procfs.is_mounted():
        ending = "every descendant, through a subreaper"
    else:
        ending = "the program's process group; a process that leaves it may survive"
    return [("ready: auto", waiting), ("ended with a run", ending)]
