"""What the terminal adapter needs of a platform's pseudoterminal. No call blocks, but `wait`."""

import sys
from typing import NamedTuple, Protocol

from termverify.launch import Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.transcript.inputs import Input
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit


class LineMode(NamedTuple):
    cooked: bool
    """The terminal hands input over a line at a time."""
    echo: bool
    longest_line: int
    """In bytes; a cooked terminal drops the rest."""
    read_timeout: float | None = None
    """After how long a read that finds nothing returns."""
    line_ends: bytes = b"\r\n\x03\x04\x1a\x1c"
    """What makes a cooked terminal hand its line over, or interrupt the program."""


class Binding(Protocol):
    def refusal(self, planned: Input) -> str | None: ...

    def spawn(self, launch: Launch, sandbox: Sandbox, root: str) -> None:
        """Start the program. Raises RunError."""

    def wait(self, seconds: float, writing: bool) -> bool:
        """Block until there is something to do, or for `seconds`. True if there is."""

    def read(self) -> bytes:
        """Return what the program has printed; nothing if there is nothing now."""

    def write(self, data: memoryview) -> int:
        """Return how many bytes were taken."""

    def resize(self, columns: int, rows: int) -> None: ...

    def signal(self, name: str) -> None:
        """Signal the foreground process group. Raises InputError."""

    def ask_to_stop(self, attempt: int) -> bool:
        """Ask the program to end, more firmly each time. False once there is no way left."""

    def line_mode(self) -> LineMode | None:
        """None where the platform does not tell."""

    def pids(self) -> list[int]: ...

    def exit(self) -> Exit | None:
        """Once this gives an exit, `read` gives the rest of the program's output at once."""

    def close(self) -> Finished | None:
        """End the whole tree and release everything."""


def native_binding() -> Binding:
    """Make it before `setup` runs, so that what that leaves behind is ended too."""
    if sys.platform == "win32":
        from termverify.adapters.terminal.conpty import ConPty

        return ConPty()
    from termverify.adapters.terminal.posix import PosixPty

    return PosixPty()
