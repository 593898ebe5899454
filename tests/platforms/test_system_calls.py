"""System call numbers, held to the kernel's own headers."""

import re
from pathlib import Path

import pytest
from support import linux_only

from termverify.system.linux import seccomp
from termverify.system.linux.syscalls import TABLES

pytestmark = linux_only
HEADERS = {
    "aarch64": "/usr/include/asm-generic/unistd.h",
    "x86_64": "/usr/include/x86_64-linux-gnu/asm/unistd_64.h",
}
# Our kinds of wait, and the calls that each stands for where it is not just its namesake.
CALLS = {
    "read": "read readv pread64 preadv2 splice",
    "pselect": "pselect6",
    "epoll_wait": "epoll_wait epoll_pwait",
    "sigtimedwait": "rt_sigtimedwait",
    "opaque": "io_getevents restart_syscall io_uring_enter futex_waitv futex_wait",
}
KINDS = {kind for table in TABLES.values() for kind in table.values()}
FUTEX_WAIT = 455
"""New in Linux 6.7, so older headers lack it."""


def numbers(machine):
    header = Path(HEADERS[machine])
    if not header.exists():
        cause = "missing" if machine == "aarch64" else "platform"
        pytest.skip(f"{cause}: {header}, of linux-libc-dev")
    found = re.findall(r"^#define __NR(?:3264)?_(\w+)\s+(\d+)$", header.read_text(), re.M)
    return {"futex_wait": FUTEX_WAIT} | {name: int(number) for name, number in found}


@pytest.mark.parametrize("machine", HEADERS)
def test_each_waiting_call_has_its_number_and_none_is_left_out(machine):
    known = numbers(machine)
    calls = {call: kind for kind in KINDS for call in CALLS.get(kind, kind).split()}
    assert TABLES[machine] == {known[call]: kind for call, kind in calls.items() if call in known}


@pytest.mark.parametrize(("machine", "elf"), [("aarch64", "AARCH64"), ("x86_64", "X86_64")])
def test_the_network_filter_names_the_right_calls(machine, elf):
    known, native = numbers(machine), seccomp.ABIS[machine][0]
    assert (native.socket, seccomp._IO_URING_SETUP) == (known["socket"], known["io_uring_setup"])
    machines = Path("/usr/include/linux/elf-em.h").read_text()
    little_endian_64_bit = 0xC0000000
    number = int(re.search(rf"#define EM_{elf}\s+(\d+)", machines)[1])
    assert native.audit_arch == little_endian_64_bit | number
