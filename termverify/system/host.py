"""The one place that chooses a system's code, and the small facts that differ between systems."""

import os
import signal
import sys
from collections.abc import Mapping

from termverify.system.process import ProcessTree

LINUX = sys.platform == "linux"
WINDOWS = sys.platform == "win32"
NO_SIGNALS = "Windows has no signals; use `press: Ctrl+C` or `stop: true`"


def new_process_tree() -> ProcessTree:
    if sys.platform == "win32":
        from termverify.system.windows.tree import WindowsTree

        return WindowsTree()
    from termverify.system.posix.tree import PosixTree

    return PosixTree()


def signal_refusal(name: str) -> str | None:
    """Say why a signal such as `SIGTERM` cannot be sent here, if it cannot."""
    if WINDOWS:
        return NO_SIGNALS
    return None if name in signal.Signals.__members__ else f"this system has no signal {name}"


def shell(environment: Mapping[str, str]) -> str:
    """Return the program that runs `shell` and `setup` lines."""
    return environment.get("COMSPEC", "cmd.exe") if WINDOWS else "/bin/sh"


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
