"""A child and its three pipes on Windows."""

import msvcrt
import os
import subprocess
import sys

from termverify.adapters.answering import Tail
from termverify.errors import RunError
from termverify.sandbox.sandbox import Sandbox
from termverify.system.windows import pipes
from termverify.system.windows.program import Program, start_failure
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit

if sys.platform != "win32":
    raise ImportError("this child is Windows'")


class WindowsChild:
    def __init__(self) -> None:
        self.received = bytearray()
        self.stderr = Tail()
        self._pipes = self._stdin, self._stdout, self._stderr = [pipes.Pipe() for _ in range(3)]
        self._program: Program | None = None

    def start(self, sandbox: Sandbox, folder: str) -> None:
        line = sandbox.command_line()
        theirs = []
        for pipe in self._pipes:
            # Popen takes descriptors, each of which then owns its handle.
            theirs.append(msvcrt.open_osfhandle(pipe.theirs, 0))
            pipe.theirs = 0
        try:
            process = sandbox.job.start(
                line,
                subprocess.CREATE_NO_WINDOW,
                stdin=theirs[0],
                stdout=theirs[1],
                stderr=theirs[2],
                cwd=folder,
                env=sandbox.environment,
            )
            self._program = Program(process.pid, sandbox.job)
            # Popen would warn of a process that it has not waited for.
            process.returncode = 0
        except OSError as error:
            raise RunError(start_failure(sandbox.command()[0], error)) from None
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def send(self, data: bytes) -> None:
        self._stdin.write(data)

    @property
    def is_sending(self) -> bool:
        return self._stdin.is_writing

    @property
    def has_unread_input(self) -> bool:
        return self._stdin.is_writing or self._stdin.is_broken

    @property
    def is_silent(self) -> bool:
        return self._stdout.is_broken and self._stderr.is_broken

    def pump(self, seconds: float) -> None:
        readers = [pipe for pipe in (self._stdout, self._stderr) if not pipe.is_broken]
        pipes.wait(readers, [self._stdin] if self.is_sending else [], seconds)
        self.received += self._stdout.read()
        self.stderr.add(self._stderr.read())

    def close_stdin(self) -> None:
        self._stdin.close()

    def exit(self) -> Exit | None:
        return self._program.exit() if self._program else None

    def pids(self) -> list[int]:
        return self._program.job.pids() if self._program else []

    def end(self) -> Finished | None:
        program, self._program = self._program, None
        try:
            return program.end() if program else None
        finally:
            for pipe in self._pipes:
                pipe.close()
