"""Turns inputs into the bytes that this terminal, in its present modes, would send."""

import re
from typing import assert_never

from termverify.errors import InputError
from termverify.screen.keyboard import encode_key, encode_paste, encode_text
from termverify.screen.mouse import encode_focus, encode_mouse
from termverify.screen.terminal import Terminal
from termverify.system.process import LineMode
from termverify.transcript import inputs
from termverify.transcript.inputs import Input

# What ends or empties a cooked line: CR, LF, Ctrl+C, Ctrl+D and Ctrl+U.
_LINE_END = re.compile(rb"[\r\n\x03\x04\x15]")


class Encoder:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._line_length = 0

    def encode(self, sent: Input, mode: LineMode | None) -> bytes:
        """Raises InputError for what would not arrive as written."""
        data = self._bytes(sent)
        if mode is None or not mode.cooked:
            self._line_length = 0
            return data
        lengths = [len(line) - 2 * line.count(0x7F) for line in _LINE_END.split(data)]
        lengths[0] += self._line_length
        if max(lengths) > mode.longest_line:
            raise InputError(
                f"a line of {max(lengths):,} bytes cannot reach a program that reads whole lines: "
                f"the kernel's limit is {mode.longest_line:,} bytes; use `stdin` or `files`"
            )
        self._line_length = max(0, lengths[-1])
        return data

    def _bytes(self, sent: Input) -> bytes:
        terminal = self._terminal
        match sent:
            case inputs.Text(text):
                return encode_text(text, terminal.modes)
            case inputs.Paste(text):
                return encode_paste(text, terminal.modes)
            case inputs.Key(keys):
                return encode_key(keys, terminal.modes)
            case inputs.Focus(focused):
                return encode_focus(focused, terminal.modes)
            case inputs.Mouse(_, column, row):
                if column >= terminal.columns or not 0 <= row < terminal.rows:
                    size = f"{terminal.columns}x{terminal.rows}"
                    raise InputError(f"row {row + 1}, column {column + 1} is off the {size} screen")
                return encode_mouse(sent, terminal.modes)
            case inputs.Clipboard():
                raise InputError("a terminal has no clipboard to set")
            case inputs.Resize() | inputs.Signal() | inputs.Advance() | inputs.Stop():
                return b""  # these reach the program through the kernel
            case inputs.Run() | inputs.Start() | inputs.Switch():
                return b""  # these are the session's
            case _:
                assert_never(sent)
