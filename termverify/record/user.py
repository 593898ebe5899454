"""The user's own terminal, which is put back as it was whatever happens."""

import contextlib
import os
import select
import signal
import sys
import time
from collections import deque
from collections.abc import Iterator

from termverify.errors import UsageError
from termverify.record.keyboard import KeyDecoder
from termverify.record.mirror import Mirror, Viewport
from termverify.transcript.inputs import Input, Mouse

_ESCAPE_SECONDS = 0.03


if sys.platform == "win32":

    class _Modes:
        def __init__(self, purpose: str) -> None:
            raise UsageError(f"{purpose} needs a POSIX terminal; on Windows, use it under WSL")

        def make_raw(self) -> None: ...

        def restore(self) -> bool:
            return False

else:
    import termios
    import tty

    class _Modes:
        """The terminal's modes as they were found."""

        def __init__(self, purpose: str) -> None:
            for descriptor, name in enumerate(("input", "output")):
                if not os.isatty(descriptor):
                    raise UsageError(
                        f"{purpose} is used by hand, and standard {name} is not a terminal"
                    )
            self._found = termios.tcgetattr(0)

        def make_raw(self) -> None:
            tty.setraw(0, termios.TCSANOW)

        def restore(self) -> bool:
            """True if they had changed. Unread input is dropped: it was meant for the program."""
            with contextlib.suppress(termios.error):
                if termios.tcgetattr(0) != self._found:
                    termios.tcsetattr(0, termios.TCSANOW, self._found)
                    termios.tcflush(0, termios.TCIFLUSH)
                    return True
            return False


class UserTerminal:
    def __init__(self, purpose: str) -> None:
        """`purpose` is the command or option that needs it."""
        self._modes = _Modes(purpose)
        self.interrupted = False
        """A signal came, or the terminal was closed."""
        self.signal: int | None = None
        self.inputs: deque[Input] = deque()
        """What the user has typed, and nobody has taken yet."""
        self._decoder = KeyDecoder()
        self._typed_at = 0.0

    @contextlib.contextmanager
    def signals_noted(self) -> Iterator[None]:
        """An exception from a handler could strike while restoring or saving, so none is raised."""

        def note(number: int, frame: object) -> None:
            self.interrupted, self.signal = True, number

        names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
        numbers = [signal.Signals[name] for name in names]
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextlib.contextmanager
    def raw_mode(self) -> Iterator[None]:
        sys.stdout.flush()
        try:
            self._modes.make_raw()
            yield
        finally:
            self._modes.restore()

    def rescue(self) -> None:
        """Undo what another process has left on, if it was killed while it had the terminal."""
        if self._modes.restore():
            self.write(Mirror(alternate=True).closing())

    @contextlib.contextmanager
    def showing(self, display: Mirror | Viewport) -> Iterator[None]:
        try:
            self.write(display.opening())
            yield
        finally:
            self.write(display.closing())

    def size(self) -> tuple[int, int] | None:
        """Return columns and rows, or None if the terminal does not tell, as serial lines don't."""
        try:
            columns, rows = os.get_terminal_size(1)
        except OSError:
            return None
        return (columns, rows) if columns and rows else None

    def listen(self, seconds: float) -> None:
        """Add to `inputs` what is typed within so long."""
        data = b""
        try:
            if select.select([0], [], [], seconds)[0]:
                data, self._typed_at = os.read(0, 65536), time.monotonic()
                self.interrupted |= not data
        except OSError:
            self.interrupted = True
        if data or time.monotonic() > self._typed_at + _ESCAPE_SECONDS:
            for sent in self._decoder.feed(data):
                # The mouse reports every cell that it crosses, faster than a program is asked.
                if self.inputs and _is_motion(sent) and _is_motion(self.inputs[-1]):
                    self.inputs.pop()
                self.inputs.append(sent)

    def say(self, text: str) -> None:
        """Print lines, whether or not the terminal is in raw mode."""
        self.write(text.replace("\n", "\r\n") + "\r\n")

    def write(self, text: str) -> None:
        data = memoryview(text.encode(errors="replace"))
        while data:
            try:
                data = data[os.write(1, data) :]
            except BlockingIOError:
                select.select([], [1], [])
            except OSError:
                self.interrupted = True
                return


def _is_motion(sent: Input) -> bool:
    return isinstance(sent, Mouse) and sent.action == "move"
