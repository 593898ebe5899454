"""A terminal without a window: bytes go in; frames, printed text and replies come out."""

import codecs

from termverify.screen import tokens
from termverify.screen.device import Device
from termverify.screen.modes import BRACKETED_PASTE, CURSOR_VISIBLE, SYNCHRONIZED
from termverify.screen.sequences import ACTIONS
from termverify.transcript.observation import Cursor, Excerpt, Frame

_LONGEST_BACKLOG = 256 * 1024


class Terminal:
    def __init__(self, columns: int, rows: int) -> None:
        self._device = Device(columns, rows)
        self.modes = self._device.modes
        self._partial_character = b""
        self._partial_sequence = ""
        # Plain text waits here until somebody looks, by when most of a flood has scrolled away.
        self._backlog: list[str] = []
        self._backlog_size = 0
        self._frame: Frame | None = None

    def feed(self, data: bytes) -> bytes:
        """Take a program's output; return the replies, which it may be waiting for."""
        data = self._partial_character + data
        text, used = codecs.utf_8_decode(data, "replace", False)
        self._partial_character = data[used:]
        if not text:
            return b""
        self._frame = None
        if not self._partial_sequence and "\x1b" not in text:
            self._backlog.append(text)
            self._backlog_size += len(text)
            if self._backlog_size > _LONGEST_BACKLOG:
                self._current()
            return b""
        device = self._current()
        self._interpret(self._partial_sequence + text)
        device.output.gather()
        replies = "".join(device.replies).encode()
        device.replies.clear()
        return replies

    def _interpret(self, text: str) -> None:
        device, show = self._device, self._device.print
        parts = tokens.split(text)
        self._partial_sequence = ""
        if not parts[-1]:
            controls, last = tokens.separate_controls(parts[-2])
            if not tokens.is_finished(last):
                # One character over the limit is enough to have it refused when it ends.
                self._partial_sequence = last[: tokens.LONGEST_STRING + 1]
                parts[-3:] = [parts[-3] + controls]
        pairs = iter(parts)
        change_pen = Device.change_pen  # the commonest action by far, so it is done in line
        for plain, sequence in zip(pairs, pairs, strict=False):
            if plain:
                show(plain)
            handler, arguments = ACTIONS[sequence]
            if handler is change_pen:
                device.pen = device.pen & arguments[0] | arguments[1]
            else:
                handler(device, *arguments)
        if parts[-1]:
            show(parts[-1])

    def _current(self) -> Device:
        """Return the device, with the backlog printed."""
        if self._backlog:
            self._device.print("".join(self._backlog))
            self._device.output.gather()
            self._backlog, self._backlog_size = [], 0
        return self._device

    def resize(self, columns: int, rows: int) -> None:
        self._current().resize(columns, rows)
        self._frame = None

    def frame(self, styles: bool = False) -> Frame:
        device = self._current()
        if self._frame is None:
            lines = device.lines
            texts = tuple([row.render() if row.text is None else row.text for row in lines])
            wraps = [
                (y, len(row.wrapped_text()) - len(texts[y]))
                for y, row in enumerate(lines)
                if row.wrap
            ]
            self._frame = Frame(texts, device.columns, device.rows, tuple(wraps))
        if styles:
            return Frame(*self._frame[:4], tuple([row.spans() for row in device.lines]))
        return self._frame

    def cursor(self) -> Cursor:
        device = self._current()
        return Cursor(device.column, device.y, CURSOR_VISIBLE in self.modes.private)

    def cursor_line(self) -> str:
        """Return the cursor's line, joined across soft wraps, up to the cursor."""
        device = self._current()
        return self._line_above() + "".join(device.lines[device.y].cells[: device.x])

    def line_at_cursor(self) -> str:
        """Return all of the cursor's line, joined across soft wraps and right-stripped."""
        device = self._current()
        line = self._line_above()
        for row in device.lines[device.y :]:
            line += row.wrapped_text()
            if not row.wrap:
                break
        return line.rstrip(" ")

    def _line_above(self) -> str:
        lines = self._device.lines
        first = y = self._device.y
        while first and lines[first - 1].wrap:
            first -= 1
        return "".join([row.wrapped_text() for row in lines[first:y]])

    def output(self) -> Excerpt:
        """Return the text printed since `clear_output`, without escape sequences."""
        return self._current().output.read()

    def clear_output(self) -> None:
        self._current().output.clear()

    @property
    def columns(self) -> int:
        return self._device.columns

    @property
    def rows(self) -> int:
        return self._device.rows

    @property
    def title(self) -> str:
        return self._device.title

    @property
    def synchronized(self) -> bool:
        """Whether the program is in the middle of a frame that it wants shown whole."""
        return SYNCHRONIZED in self.modes.private

    @property
    def alternate_screen(self) -> bool:
        return self._device.alternate

    @property
    def bracketed_paste(self) -> bool:
        return BRACKETED_PASTE in self.modes.private

    @property
    def unknown_sequences(self) -> int:
        return self._device.unknown_count

    @property
    def unknown_samples(self) -> tuple[str, ...]:
        """The first few unknown sequences, with their escape characters and no string's text."""
        return tuple(self._device.unknown_samples)
