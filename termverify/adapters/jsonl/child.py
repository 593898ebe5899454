"""What the JSONL adapter needs of a platform: a process and three pipes. Only `pump` blocks."""

import sys
from typing import Protocol

from termverify.adapters.answering import Tail
from termverify.sandbox.sandbox import Sandbox
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit


class Child(Protocol):
    received: bytearray
    """What came on stdout. The reader deletes what it has used."""
    stderr: Tail

    def start(self, sandbox: Sandbox, folder: str) -> None:
        """Raises RunError if the program cannot be started."""

    def send(self, data: bytes) -> None:
        """Hand bytes to `pump`."""

    def pump(self, seconds: float) -> None:
        """Wait until some bytes can move, or for `seconds`, and move a bounded number of them."""

    @property
    def is_sending(self) -> bool: ...

    @property
    def has_unread_input(self) -> bool:
        """Whether more than a line feed is known not to have been read."""

    @property
    def is_silent(self) -> bool:
        """Whether every process has let go of stdout and stderr."""

    def close_stdin(self) -> None: ...

    def exit(self) -> Exit | None: ...

    def pids(self) -> list[int]: ...

    def end(self) -> Finished | None:
        """End the whole tree and release everything."""


def native_child() -> Child:
    """Make it before `setup` runs, so that what that leaves behind is ended too."""
    if sys.platform != "win32":
        from termverify.adapters.jsonl.posix import PosixChild

        return PosixChild()
    from termverify.adapters.jsonl.windows import WindowsChild

    return WindowsChild()
