"""The user's own terminal, which is put back as it was however the recording ends."""

import contextlib
import os
import select
import signal
import sys
from collections.abc import Iterator

from termverify.errors import UsageError
from termverify.record.mirror import Mirror


class UserTerminal:
    def __init__(self) -> None:
        if not (os.isatty(0) and os.isatty(1)):
            stream = "output" if os.isatty(0) else "input"
            raise UsageError(f"record is used by hand, and standard {stream} is not a terminal")
        self.interrupted = False
        """A signal came, or the terminal was closed."""
        self._mirror = Mirror()

    @contextlib.contextmanager
    def signals_noted(self) -> Iterator[None]:
        """An exception from a handler could strike while restoring or saving, so none is raised."""

        def note(number: int, frame: object) -> None:
            self.interrupted = True

        names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
        numbers = [signal.Signals[name] for name in names]
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextlib.contextmanager
    def taken_over(self) -> Iterator[None]:
        sys.stdout.flush()
        with _raw_mode():
            try:
                self._write(Mirror.OPENING)
                yield
            finally:
                self._write(self._mirror.closing() + "\r\n")

    def size(self) -> tuple[int, int] | None:
        """Return columns and rows, or None if the terminal does not tell, as serial lines don't."""
        try:
            columns, rows = os.get_terminal_size(1)
        except OSError:
            return None
        return (columns, rows) if columns and rows else None

    def read(self, seconds: float) -> bytes:
        try:
            if not select.select([0], [], [], seconds)[0]:
                return b""
            data = os.read(0, 65536)
        except OSError:
            data = b""
        self.interrupted |= not data
        return data

    def show(self, output: bytes) -> None:
        self._write(self._mirror.shown(output))

    def ring(self) -> None:
        self._write("\a")

    def _write(self, text: str) -> None:
        data = memoryview(text.encode())
        while data:
            try:
                data = data[os.write(1, data) :]
            except BlockingIOError:
                select.select([], [1], [])
            except OSError:
                self.interrupted = True
                return


@contextlib.contextmanager
def _raw_mode() -> Iterator[None]:
    if sys.platform == "win32":
        raise NotImplementedError
    import termios
    import tty

    saved = termios.tcgetattr(0)
    try:
        tty.setraw(0, termios.TCSANOW)
        yield
    finally:
        # Unread input is dropped: it was meant for the program, and not for the user's shell.
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, termios.TCSANOW, saved)
            termios.tcflush(0, termios.TCIFLUSH)
