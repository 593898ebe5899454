"""A child and its three pipes on POSIX."""

import fcntl
import os
import select
import subprocess
import sys
import termios

from termverify.adapters.answering import Tail
from termverify.errors import RunError
from termverify.sandbox.sandbox import Sandbox
from termverify.system.posix import signals, tree
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit

assert sys.platform != "win32"

_CHUNK = 1 << 16


class PosixChild:
    def __init__(self) -> None:
        self.received = bytearray()
        self.stderr = Tail()
        self._tree = tree.ProcessTree()
        self._unsent = memoryview(b"")
        self._stdin: int | None = None
        self._stdout: int | None = None
        self._open: set[int] = set()
        self._stdin_broke = False

    def start(self, sandbox: Sandbox, folder: str) -> None:
        command, ignored = sandbox.command(), signals.ignored_signals()

        def prepare() -> None:
            signals.restore_default_signals(ignored)
            sandbox.confine()

        theirs: list[int] = []
        try:
            reading, self._stdin = os.pipe()
            theirs.append(reading)
            os.set_blocking(self._stdin, False)
            self._stdout = self._listen(theirs)
            self._listen(theirs)
            process = subprocess.Popen(
                command,
                stdin=theirs[0],
                stdout=theirs[1],
                stderr=theirs[2],
                cwd=folder,
                env=sandbox.environment,
                pass_fds=sandbox.inherited_fds,
                start_new_session=True,
                preexec_fn=prepare,
            )
        except OSError as error:
            raise RunError(f"cannot start {command[0]}: {error.strerror}") from None
        except subprocess.SubprocessError:
            raise RunError(f"cannot start {command[0]}: its constraints were refused") from None
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        # Popen never waits for a process that it takes for finished, which leaves that to the tree.
        process.returncode = 0
        self._tree.adopt(process.pid)

    def _listen(self, theirs: list[int]) -> int:
        reading, writing = os.pipe()
        theirs.append(writing)
        self._open.add(reading)
        return reading

    def send(self, data: bytes) -> None:
        self._unsent = memoryview(data)

    @property
    def is_sending(self) -> bool:
        return bool(self._unsent)

    @property
    def has_unread_input(self) -> bool:
        if self._unsent or self._stdin_broke:
            return True
        if self._stdin is None or sys.platform != "linux":
            return False
        waiting = fcntl.ioctl(self._stdin, termios.FIONREAD, bytes(4))
        return int.from_bytes(waiting, sys.byteorder) > 1

    @property
    def is_silent(self) -> bool:
        return not self._open

    def pump(self, seconds: float) -> None:
        waiting = select.poll()
        for descriptor in self._open:
            waiting.register(descriptor, select.POLLIN)
        if self._unsent and self._stdin is not None:
            waiting.register(self._stdin, select.POLLOUT)
        for descriptor, _ in waiting.poll(min(seconds, 60) * 1000):
            if descriptor == self._stdin:
                self._write(descriptor)
            else:
                self._read(descriptor)

    def _write(self, descriptor: int) -> None:
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent, self._stdin_broke = memoryview(b""), True

    def _read(self, descriptor: int) -> None:
        data = os.read(descriptor, _CHUNK)
        if not data:
            self._open.remove(descriptor)
            os.close(descriptor)
        elif descriptor == self._stdout:
            self.received += data
        else:
            self.stderr.add(data)

    def close_stdin(self) -> None:
        if self._stdin is not None:
            os.close(self._stdin)
        self._stdin, self._unsent = None, memoryview(b"")

    def exit(self) -> Exit | None:
        return self._tree.exit()

    def pids(self) -> list[int]:
        return self._tree.pids()

    def end(self) -> Finished | None:
        # Killing comes first, or the child would race to exit at the end of its input.
        try:
            return self._tree.end()
        finally:
            self.close_stdin()
            while self._open:
                os.close(self._open.pop())
