"""Starts a program on a pty through ptyprocess, on any POSIX system."""

import os
import sys
import termios

from termverify.sandbox.sandbox import Sandbox
from termverify.system.posix.signals import ignored_signals, restore_default_signals

if sys.platform == "win32":
    raise ImportError("this module needs POSIX")

Size = tuple[int, int]
"""Columns and rows."""
_IUTF8 = 0x4000 if sys.platform in ("linux", "darwin") else 0


def fork(
    command: list[str], sandbox: Sandbox, root: str, size: Size, stdin: int | None
) -> tuple[int, int]:
    """Return the program's pid, and the master side of its pty."""
    from ptyprocess import PtyProcess

    parent, ignored = os.getpid(), ignored_signals()

    def prepare_child() -> None:
        take_utf8(0)
        if sys.platform != "linux":
            # Only then does macOS let an exiting program wait until its output has been read.
            os.close(os.open("/dev/tty", os.O_RDWR))
        if stdin is not None:
            os.dup2(stdin, 0)
        sandbox.confine()
        restore_default_signals(ignored)

    try:
        process = PtyProcess.spawn(
            command,
            root,
            sandbox.environment,
            preexec_fn=prepare_child,
            dimensions=size[::-1],
            pass_fds=(*sandbox.inherited_fds, *([] if stdin is None else [stdin])),
        )
    finally:
        if os.getpid() != parent:
            os._exit(127)  # An exception in the forked child must not reach our own callers.
    # From here on the descriptor and the child are ours: its own close() sleeps and reaps.
    process.closed = True
    with process.fileobj:
        return process.pid, os.dup(process.fd)


def take_utf8(terminal: int) -> None:
    """Have Backspace erase whole characters in a cooked line."""
    attributes = termios.tcgetattr(terminal)
    attributes[0] |= _IUTF8
    termios.tcsetattr(terminal, termios.TCSANOW, attributes)
