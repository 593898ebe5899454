"""libfaketime, which answers a dynamically linked program's questions about the time."""

import os
import struct
import sys
from functools import cache

# The MT build guards its state with a lock, which reading the clock file from threads needs.
_LIBRARY = "libfaketimeMT.so.1"
_PREFIXES = ("/usr/local/lib", "/usr/lib/{machine}-linux-gnu", "/usr/lib64", "/usr/lib")
COPY_NAME = "libfaketime.so"

# These take a deadline on the monotonic clock for a faked one. In 0.9.10 that makes Python's
# time.sleep raise EINVAL, and no setting turns them off.
_HARMFUL_EXPORTS = (b"clock_nanosleep", b"timerfd_settime", b"timer_settime")
_PT_INTERP = 3
_GO_NOTE = b"\x04\x00\x00\x00Go\x00\x00"


@cache
def find_library() -> str | None:
    """Look beside each folder on PATH, as for conda or Nix, and then in the system's places."""
    if sys.platform != "linux":
        return None
    folders = [prefix.format(machine=os.uname().machine) for prefix in _PREFIXES]
    folders += [os.path.join(os.path.dirname(entry), "lib") for entry in os.get_exec_path()]
    for folder in folders:
        for relative in ("faketime", ""):
            path = os.path.join(folder, relative, _LIBRARY)
            if os.path.isabs(path) and os.path.isfile(path):
                return path
    return None


@cache
def adapted_library(path: str) -> bytes:
    """Return the library with the parts turned off that have no switch. Raises OSError."""
    with open(path, "rb") as file:
        code = file.read()
    for name in _HARMFUL_EXPORTS:
        # The symbol table's strings come first in the file. Misspelt, a name interposes nothing.
        code = code.replace(b"\0" + name + b"\0", b"\0_" + name[1:] + b"\0", 1)
    if b"FAKETIME_DISABLE_SHM" not in code:
        # It would leave files in /dev/shm, and a lock that a killed process never releases.
        # A clock that stands still needs neither, and given an invalid name it does without.
        code = code.replace(b"/faketime_sem_", b"/faketime/sem_")
    return code


def variables(library: str, clock_file: str) -> dict[str, str]:
    return {
        "LD_PRELOAD": library,
        "FAKETIME_TIMESTAMP_FILE": clock_file,
        # Seconds since 1970: a local time would be ambiguous when daylight saving ends.
        "FAKETIME_FMT": "%s",
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "FAKETIME_DISABLE_SHM": "1",
        # Otherwise all files would seem to be of one age, and make would rebuild nothing.
        "NO_FAKE_STAT": "1",
        "FAKE_UTIME": "0",
    }


def timestamp(milliseconds: int) -> str:
    # The fraction is read as a float and cut off, so half a nanosecond keeps it from falling short.
    return f"{milliseconds // 1000}.{milliseconds % 1000:03}0000005\n"


def why_immune(program: str) -> str | None:
    """Say why an executable would not see a faked clock, judging by its file."""
    try:
        with open(program, "rb") as file:
            head = file.read(8192)
        if not head.startswith(b"\x7fELF"):
            return None
        if _GO_NOTE in head:
            return "it is a Go program, which asks the kernel for the time"
        return None if _PT_INTERP in _segment_types(head) else "it is statically linked"
    except (OSError, struct.error):
        return None


def _segment_types(head: bytes) -> list[int]:
    order = "<" if head[5:6] == b"\x01" else ">"
    layout = "32xQ14xHH" if head[4:5] == b"\x02" else "28xI10xHH"
    start, size, count = struct.unpack_from(order + layout, head)
    return [struct.unpack_from(order + "I", head, start + size * n)[0] for n in range(count)]


def started_without(pid: int) -> bool:
    """Tell whether a process has finished loading its libraries, and ours is not among them."""
    try:
        with open(f"/proc/{pid}/maps", "rb") as file:
            mapped = file.read()
    except OSError:
        return False
    # A preloaded library is mapped before the C library is.
    loaded = b"/libc.so" in mapped or b"/libc-" in mapped
    return loaded and COPY_NAME.encode() not in mapped
