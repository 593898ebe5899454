"""The subject's process and its three pipes. Only `pump` blocks."""

from termverify.adapters.answering import Tail
from termverify.launch import Command
from termverify.sandbox.sandbox import Sandbox
from termverify.system.process import OnPipes, Process
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit


class Child:
    terminal = None

    def __init__(self, sandbox: Sandbox) -> None:
        self.received = bytearray()
        """What came on stdout. The reader deletes what it has used."""
        self.stderr = Tail()
        self.changes = 0
        self._sandbox = sandbox
        self._process: Process | None = None

    def start(self, command: Command) -> None:
        """Raises RunError if the program cannot be started."""
        process = self._process = self._sandbox.start(command, OnPipes(keep_stdin=True))
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._stdin, self._stdout, self._stderr = process.stdin, process.stdout, process.stderr

    def send(self, data: bytes) -> None:
        self._stdin.write(data)

    def pump(self, seconds: float) -> bool:
        """Wait until some bytes can move, or for `seconds`, and move a bounded number of them."""
        self._sandbox.processes.wait(seconds)
        printed, errors = self._stdout.read(), self._stderr.read()
        self.received += printed
        self.stderr.add(errors)
        self.changes += bool(printed or errors)
        return bool(printed or errors)

    @property
    def is_sending(self) -> bool:
        return self._stdin.is_sending

    @property
    def has_unread_input(self) -> bool:
        return self._stdin.has_unread_input

    @property
    def is_silent(self) -> bool:
        """Whether every process has let go of stdout and stderr."""
        return self._stdout.is_closed and self._stderr.is_closed

    def close_stdin(self) -> None:
        self._stdin.close()

    def exit(self) -> Exit | None:
        return self._process.exit() if self._process else None

    def end(self) -> Finished | None:
        """End the whole tree and release everything."""
        self._sandbox.processes.close()
        return self._process.end() if self._process else None
