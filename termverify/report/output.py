"""The one way onto the console: lines that any stream can encode, under a live status line."""

import os
from typing import TextIO

from termverify.report.ansi import colored, is_lively, plain
from termverify.report.escape import inert, one_line
from termverify.report.excerpt import width

_ERASE_LINE = "\x1b[K"
_OUR_SYMBOLS_IN_ASCII = str.maketrans("┌└─│▌⋮…█░", "++-|_:~#.")


class Output:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._status = ""
        self._after_gap = True
        self.lively = is_lively(stream)
        self.paint = colored if self.lively else plain

    def say(self, text: str = "") -> None:
        """Print lines whose control characters are all our own."""
        self._write(inert(self._encodable(text)) + "\n")
        self._after_gap = not text or text.endswith("\n")

    def gap(self) -> None:
        """Leave one blank line, unless there is one already or nothing has been said."""
        if not self._after_gap:
            self.say()

    def command(self, line: str) -> None:
        """Print a line that the CI server is meant to act on, given without its leading `::`."""
        self._write(f"::{inert(self._encodable(line))}\n")

    def status(self, text: str) -> None:
        if self.lively:
            self._status = self._fitted(inert(self._encodable(one_line(text))))
            self._write("")

    def _write(self, text: str) -> None:
        if self.lively:
            # The cursor rests at the start of the status, so whatever comes next replaces it.
            text = _ERASE_LINE + text + (self._status and self._status + "\r")
        self._stream.write(text)
        self._stream.flush()

    def _fitted(self, text: str) -> str:
        try:
            columns = os.get_terminal_size(self._stream.fileno()).columns or 80
        except (OSError, ValueError):
            columns = 80
        text = text[: columns - 1]
        while width(text) >= columns:
            text = text[:-1]
        return text

    def _encodable(self, text: str) -> str:
        encoding = getattr(self._stream, "encoding", None) or "utf-8"
        try:
            text.encode(encoding)
        except UnicodeEncodeError:
            text = text.translate(_OUR_SYMBOLS_IN_ASCII)
            return text.encode(encoding, "backslashreplace").decode(encoding)
        return text
