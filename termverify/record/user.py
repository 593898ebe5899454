"""The user's own terminal, which is put back as it was whatever happens."""

import contextlib
import os
import select
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator

from termverify.errors import UsageError
from termverify.record.keyboard import KeyDecoder
from termverify.record.mirror import Mirror, Viewport
from termverify.transcript.inputs import Input, Mouse

_ESCAPE_SECONDS = 0.03


class UserTerminal:
    def __init__(self, purpose: str) -> None:
        """`purpose` is the command or option that needs it."""
        if sys.platform == "win32":
            raise UsageError(f"{purpose} needs a POSIX terminal; on Windows, use it under WSL")
        if not (os.isatty(0) and os.isatty(1)):
            stream = "output" if os.isatty(0) else "input"
            raise UsageError(f"{purpose} is used by hand, and standard {stream} is not a terminal")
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
        assert sys.platform != "win32"
        import termios
        import tty

        sys.stdout.flush()
        saved = termios.tcgetattr(0)
        try:
            tty.setraw(0, termios.TCSANOW)
            yield
        finally:
            # Unread input is dropped: it was meant for the program, and not for the user's shell.
            with contextlib.suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, saved)
                termios.tcflush(0, termios.TCIFLUSH)

    def rescuer(self) -> Callable[[], None]:
        """Return a function that undoes what another process has left on, if it was killed."""
        assert sys.platform != "win32"
        import termios

        saved = termios.tcgetattr(0)

        def rescue() -> None:
            with contextlib.suppress(termios.error):
                if termios.tcgetattr(0) != saved:
                    termios.tcsetattr(0, termios.TCSAFLUSH, saved)
                    self.write(Mirror(alternate=True).closing())

        return rescue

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
