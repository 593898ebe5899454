"""One program on a terminal, as the terminal adapter drives it. No call blocks, but `wait`."""

from termverify.launch import Command, Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.system.host import signal_refusal
from termverify.system.process import LineMode, OnTerminal, Process, Pty
from termverify.transcript.inputs import Input, Signal
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit

__all__ = ["Binding", "LineMode"]


class Binding:
    process: Process
    terminal: Pty

    def __init__(self, sandbox: Sandbox) -> None:
        self.tree = sandbox.processes
        self._is_started = False

    def refusal(self, planned: Input) -> str | None:
        return signal_refusal(planned.name) if isinstance(planned, Signal) else None

    def spawn(self, launch: Launch, sandbox: Sandbox, root: str) -> None:
        size = OnTerminal(launch.constraints.columns, launch.constraints.rows)
        self.process = sandbox.start(launch.program or Command(), size)
        assert self.process.terminal is not None
        self.terminal, self._is_started = self.process.terminal, True

    def wait(self, seconds: float, writing: bool) -> bool:
        return self.tree.wait(seconds) or writing

    def read(self) -> bytes:
        return self.terminal.read()

    def write(self, data: memoryview) -> int:
        return self.terminal.write(data)

    def resize(self, columns: int, rows: int) -> None:
        self.terminal.resize(columns, rows)

    def signal(self, name: str) -> None:
        self.process.signal(name)

    def ask_to_stop(self, attempt: int) -> bool:
        return self.process.ask_to_stop(attempt)

    def line_mode(self) -> LineMode | None:
        return self.terminal.line_mode()

    def pids(self) -> list[int]:
        return self.tree.pids()

    def exit(self) -> Exit | None:
        return self.process.exit()

    def close(self) -> Finished | None:
        self.tree.close()
        return self.process.end() if self._is_started else None
