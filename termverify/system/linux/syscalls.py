"""The blocking system calls that can involve a descriptor or a timer, by architecture."""

import os
import sys
from functools import cache

# Calls that are not listed wait for neither: wait4, pause, accept, write and so on.
# `opaque` ones may wait for both, in ways that /proc does not show.
_SHARED = {426: "opaque", 441: "epoll_pwait2", 449: "opaque", 455: "opaque"}
_X86_64 = {
    0: "read",
    7: "poll",
    17: "read",
    19: "read",
    23: "select",
    35: "nanosleep",
    40: "sendfile",
    128: "sigtimedwait",
    202: "futex",
    208: "opaque",  # io_getevents
    219: "opaque",  # restart_syscall
    220: "semtimedop",
    230: "clock_nanosleep",
    232: "epoll_wait",
    243: "mq_timedreceive",
    270: "pselect",
    271: "ppoll",
    275: "read",  # splice
    281: "epoll_wait",
    327: "read",  # preadv2
}
# The table that arm64, RISC-V and LoongArch share.
_GENERIC = {
    4: "opaque",  # io_getevents
    22: "epoll_wait",
    63: "read",
    65: "read",
    67: "read",
    71: "sendfile",
    72: "pselect",
    73: "ppoll",
    76: "read",  # splice
    98: "futex",
    101: "nanosleep",
    115: "clock_nanosleep",
    128: "opaque",  # restart_syscall
    137: "sigtimedwait",
    183: "mq_timedreceive",
    192: "semtimedop",
    286: "read",  # preadv2
}
TABLES = {
    "x86_64": _X86_64 | _SHARED,
    "aarch64": _GENERIC | _SHARED,
    "riscv64": _GENERIC | _SHARED,
    "loongarch64": _GENERIC | _SHARED,
}


@cache
def native_table() -> dict[int, str] | None:
    if sys.platform != "linux":
        return None
    return TABLES.get(os.uname().machine)
