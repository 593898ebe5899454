"""The current terminal in a person's hands, for the recorder and the debugger."""

from collections.abc import Callable

from termverify.checks.check import Needs
from termverify.screen.terminal import Terminal
from termverify.session.programs import Programs
from termverify.system.process import LineMode
from termverify.transcript.inputs import Input
from termverify.transcript.observation import Ending, Exit, Observation

_SECONDS_TO_TAKE_INPUT = 5.0


class LiveTerminal:
    """Nothing that is done through it goes into the transcript."""

    def __init__(self, programs: Programs) -> None:
        assert programs.terminal is not None
        self._programs = programs
        self._terminal = programs.terminal

    @property
    def screen(self) -> Terminal:
        return self._terminal.screen

    def exit(self) -> Exit | None:
        return self._terminal.exit()

    def line_mode(self) -> LineMode | None:
        return self._terminal.line_mode()

    def listen(self, listener: Callable[[bytes], None] | None) -> None:
        """Have a function called with each piece of the program's raw output."""
        self._terminal.listener = listener

    def pump(self, seconds: float) -> bool:
        """Wait up to `seconds` for any of the run's programs to print. True if one did."""
        return self._programs.pump(seconds)

    def await_input(self, coming: Input, seconds: float) -> Ending:
        waiter = self._programs.waiter
        return waiter.for_input(coming, waiter.deadline(seconds), lambda: bool(self.exit()))

    def send(self, sent: Input) -> None:
        """Send an input now. Raises InputError, or RunError for a `Start` that cannot start."""
        terminal, waiter = self._programs.send(sent), self._programs.waiter
        if terminal and terminal.unsent:
            deadline = waiter.deadline(_SECONDS_TO_TAKE_INPUT)
            waiter.for_event(deadline, lambda: not terminal.unsent or bool(terminal.exit()))
            terminal.unsent = memoryview(b"")

    def observe(self, needs: Needs) -> Observation:
        self._programs.take_exits()
        return self._programs.observe(needs, "exited" if self.exit() else None)
