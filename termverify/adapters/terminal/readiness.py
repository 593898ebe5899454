"""The ways of telling that a program has finished reacting."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from termverify.transcript.inputs import Input, Key, Resize, Signal, Stop
from termverify.transcript.observation import Ending

ESCAPE_SECONDS = 1.1
"""curses waits a second before it takes Escape for a key of its own."""
_SIGNAL_KEYS = (Key(("Control", "c")), Key(("Control", "z")), Key(("Control", "\\")))


class Goal(NamedTuple):
    deadline: float
    holds: Callable[[], bool]
    settled: bool = False


class Readiness(Protocol):
    """Each wait also ends, with `exited`, as soon as the program has."""

    @property
    def program_reads(self) -> bool:
        """Whether the program was waiting for the terminal when it was last seen."""

    @property
    def stalled(self) -> bool:
        """Whether it was last seen asleep, with no thread waiting for the terminal."""

    @property
    def saw_opaque_thread(self) -> bool:
        """Whether the kernel has withheld what some thread waits for."""

    def before_input(self, coming: Input | None, deadline: float) -> Ending:
        """Wait until the program can take an input. Free if that is known already."""

    def input_sent(self, sent: Input, data: bytes) -> None: ...

    def wait(self, goal: Goal) -> Ending: ...

    def after_exit(self, deadline: float) -> None:
        """Take in the last output, and that of the program's children."""

    def close(self) -> None:
        """Called before the program is ended, so that an exit under way can still be seen."""

    def activity(self) -> str:
        """Say what the program was doing when a wait reached its deadline."""


def interrupts(coming: Input | None) -> bool:
    """Whether an input reaches a program that is not reading, and is often meant for one."""
    return isinstance(coming, Signal | Stop | Resize) or coming in _SIGNAL_KEYS
