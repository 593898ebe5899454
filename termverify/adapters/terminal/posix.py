"""A program on a POSIX pty."""

import contextlib
import fcntl
import os
import select
import signal
import struct
import sys
import termios

from termverify.adapters.terminal.binding import LineMode
from termverify.adapters.terminal.forking import Size, fork, take_utf8
from termverify.errors import InputError, RunError
from termverify.launch import Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.system.posix.tree import ProcessTree, signal_group_of
from termverify.transcript.inputs import Input, Signal
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit

if sys.platform == "win32":
    raise ImportError("this module needs POSIX")
if sys.platform == "linux":
    from termverify.adapters.terminal import spawning

_LINUX = sys.platform == "linux"
_TIOCGPTN = 0x80045430
_LONGEST_COOKED_LINE = 4095 if _LINUX else 1023
_MOST_READ_AT_ONCE = 256 * 1024
# Shells ignore the first, but not the second, which a closing terminal would send.
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


class PosixPty:
    def __init__(self) -> None:
        self.tree = ProcessTree()
        self.slave_path = ""
        self._master = self._slave = self._exit_notice = self._stdin = -1
        self._stdin_left = memoryview(b"")
        self._held = contextlib.ExitStack()

    def refusal(self, planned: Input) -> str | None:
        if isinstance(planned, Signal) and planned.name not in signal.Signals.__members__:
            return f"this system has no signal {planned.name}"
        return None

    def spawn(self, launch: Launch, sandbox: Sandbox, root: str) -> None:
        command = sandbox.command()
        stdin = None if launch.stdin is None else self._pipe_stdin(launch.stdin)
        size = (launch.constraints.columns, launch.constraints.rows)
        try:
            if not self._spawn_unforked(command, sandbox, root, size, stdin):
                pid, self._master = fork(command, sandbox, root, size, stdin)
                self.tree.adopt(pid)
                self._open_slave()
        except Exception as error:
            raise RunError(f"cannot start {command[0]}: {_reason(error)}") from None
        finally:
            if stdin is not None:
                os.close(stdin)
        os.set_blocking(self._master, False)
        if sys.platform == "linux" and self.tree.leader:
            with contextlib.suppress(OSError, AttributeError):
                self._exit_notice = os.pidfd_open(self.tree.leader)

    def wait(self, seconds: float, writing: bool) -> bool:
        readers = [self._master] if self._exit_notice < 0 else [self._master, self._exit_notice]
        writers = [self._master] if writing else []
        if self._stdin >= 0:
            writers.append(self._stdin)
        readable, writable, _ = select.select(readers, writers, [], seconds)
        if self._exit_notice in readable:
            os.close(self._exit_notice)
            self._exit_notice = -1
        if self._stdin in writable:
            self._feed_stdin()
        return bool(readable or writable)

    def read(self) -> bytes:
        chunks, size = [], 0
        try:
            while size < _MOST_READ_AT_ONCE and (chunk := os.read(self._master, 65536)):
                chunks.append(chunk)
                size += len(chunk)
        except OSError:
            pass  # Drained, or revoked as the BSDs do when the program exits.
        return b"".join(chunks)

    def write(self, data: memoryview) -> int:
        try:
            return os.write(self._master, data)
        except OSError:
            return 0

    def has_unread_input(self) -> bool:
        # The kernel hands pty input over from a work queue; polling the slave flushes it.
        return bool(select.select([self._slave], [], [], 0)[0])

    def device(self) -> int:
        return os.stat(self.slave_path).st_rdev

    def resize(self, columns: int, rows: int) -> None:
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def signal(self, name: str) -> None:
        group = self._foreground_group()
        if group is None:
            raise InputError("the terminal has no foreground process to signal")
        try:
            os.killpg(group, getattr(signal, name))
        except OSError as error:
            raise InputError(f"the foreground process cannot be signalled: {error}") from None

    def ask_to_stop(self, attempt: int) -> bool:
        if attempt >= len(_STOP_SIGNALS):
            return False
        if self.tree.leader and self.exit() is None:
            signal_group_of(self.tree.leader, _STOP_SIGNALS[attempt])
        return True

    def line_mode(self) -> LineMode | None:
        try:
            *_, local, _, _, characters = termios.tcgetattr(self._master)
        except termios.error:
            return None
        cooked = bool(local & termios.ICANON)
        timed = not cooked and not characters[termios.VMIN] and characters[termios.VTIME]
        echo = bool(local & termios.ECHO)
        return LineMode(cooked, echo, _LONGEST_COOKED_LINE, timed / 10 if timed else None)

    def pids(self) -> list[int]:
        return self.tree.pids()

    def exit(self) -> Exit | None:
        return self.tree.exit()

    def close(self) -> Finished | None:
        try:
            if not _LINUX and self.tree.leader and self.exit() is None:
                # On the BSDs a dying program waits until its terminal is drained or closed.
                self._kill_groups(self.tree.leader)
                self._release()
                ended = self.tree.end()
                # One that was only waiting for that keeps its own status.
                return ended and ended._replace(forced=ended.exit == Exit("signal", "SIGKILL"))
            return self.tree.end()
        finally:
            self._release()

    def _kill_groups(self, leader: int) -> None:
        """A shell runs each job in a group of its own, and we can name the foreground one."""
        foreground = self._foreground_group()
        if self.exit() is None:
            signal_group_of(leader, signal.SIGKILL)
        if foreground is not None and foreground != leader:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(foreground, signal.SIGKILL)

    def _spawn_unforked(
        self, command: list[str], sandbox: Sandbox, root: str, size: Size, stdin: int | None
    ) -> bool:
        """False if this system cannot."""
        if sys.platform == "linux" and spawning.is_available():
            self._master, self._slave = os.openpty()
            self.slave_path = _slave_path(self._master)
            take_utf8(self._slave)
            self.resize(*size)

            def start() -> None:
                pid = spawning.spawn(command, sandbox.environment, root, self.slave_path, stdin)
                self.tree.adopt(pid)

            self._held.enter_context(spawning.confined_thread(sandbox.confine, start))
            return True
        return False

    def _open_slave(self) -> None:
        """Hold the program's side open, so that its last output outlives it."""
        if _LINUX:
            self.slave_path = _slave_path(self._master)
            self._slave = os.open(self.slave_path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)

    def _pipe_stdin(self, text: str) -> int:
        reader, self._stdin = os.pipe()
        os.set_blocking(self._stdin, False)
        self._stdin_left = memoryview(text.encode("utf-8", "surrogateescape"))
        self._feed_stdin()
        return reader

    def _feed_stdin(self) -> None:
        try:
            self._stdin_left = self._stdin_left[os.write(self._stdin, self._stdin_left) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._stdin_left = memoryview(b"")
        if not self._stdin_left:
            os.close(self._stdin)
            self._stdin = -1

    def _foreground_group(self) -> int | None:
        """The kernel lets only a group of the terminal's own session be in the foreground."""
        try:
            group = os.tcgetpgrp(self._master)
        except OSError:
            return None
        return group if group > 1 and group != os.getpgrp() and self.exit() is None else None

    def _release(self) -> None:
        self._held.close()
        for descriptor in (self._master, self._slave, self._exit_notice, self._stdin):
            if descriptor >= 0:
                os.close(descriptor)
        self._master = self._slave = self._exit_notice = self._stdin = -1


def _slave_path(master: int) -> str:
    (number,) = struct.unpack("I", fcntl.ioctl(master, _TIOCGPTN, bytes(4)))
    return f"/dev/pts/{number}"


def _reason(error: Exception) -> str:
    import errno

    advice = {
        errno.ENOENT: "the interpreter that its #! line names was not found",
        errno.ENOEXEC: "it is not a program for this system; a script needs a #! line",
    }
    number = getattr(error, "errno", None) or 0
    return advice.get(number) or (os.strerror(number) if number else str(error))
