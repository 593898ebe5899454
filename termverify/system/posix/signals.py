"""Giving a program default signals, whatever the runner inherited."""

import signal
import sys
from functools import cache

if sys.platform == "win32":
    raise ImportError("this module needs POSIX")


@cache
def ignored_signals() -> tuple[int, ...]:
    """Ask before the fork: the child then has little to do, and each page it touches is copied."""
    # Exec resets handlers by itself, but not what is ignored.
    ignored = {n for n in range(1, signal.NSIG) if signal.getsignal(n) is signal.SIG_IGN}
    return tuple(ignored | {signal.SIGINT})


def restore_default_signals(ignored: tuple[int, ...]) -> None:
    """Call between fork and exec."""
    for number in ignored:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
