"""A terminal without a window: bytes go in; frames, printed text and replies come out.

How it works:

1. `tokens` cuts the stream into text and escape sequences, and keeps back what a read cut in two.
2. `sequences` turns each sequence into a function and its arguments, once, and remembers them.
   The functions that answer questions are in `queries`.
3. They act on one object, which is built in three layers: `Grid` (the rows, the cursor and the
   margins), `Printer` (text, controls and character sets) and `Device` (the two screens, the
   switching of modes, the title). A `Row` holds characters, and for each an integer from `pen`.
4. `output` collects the printed text on the side, as the screen forgets it.

It is fast by putting work off. Plain text waits in a backlog until somebody looks, lines that would
scroll away unseen are never drawn, and a row makes its text and spans only when they are asked for.
None of this may show: the screen is the same however the bytes were split into reads.

The other direction, from keys and the mouse to bytes, is in `keyboard` and `mouse`.
"""

from collections.abc import Callable

from termverify.screen.device import Device
from termverify.screen.modes import BRACKETED_PASTE, CURSOR_VISIBLE, SYNCHRONIZED
from termverify.screen.sequences import ACTIONS
from termverify.screen.tokens import Tokenizer
from termverify.transcript.observation import Cursor, Excerpt, Frame, Painted

_LONGEST_BACKLOG = 256 * 1024


class Terminal:
    def __init__(self, columns: int, rows: int, theme: str = "dark") -> None:
        self._device = Device(columns, rows, theme)
        self.modes = self._device.modes
        self._tokenizer = Tokenizer()
        self._backlog: list[str] = []
        self._backlog_size = 0
        self._frame: Frame | None = None
        self._first_output_row = 0

    def feed(self, data: bytes) -> bytes:
        """Take a program's output; return the replies, which it may be waiting for."""
        parts = self._tokenizer.split(data)
        if parts == [""]:
            return b""
        self._frame = None
        if len(parts) == 1 and not self._device.tap:
            self._backlog += parts
            self._backlog_size += len(parts[0])
            if self._backlog_size > _LONGEST_BACKLOG:
                self._current()
            return b""
        device = self._current()
        self._interpret(parts)
        self._frame = None  # a tap may have looked at the screen halfway
        device.output.gather()
        replies = "".join(device.replies).encode()
        device.replies.clear()
        return replies

    def _interpret(self, parts: list[str]) -> None:
        device, show = self._device, self._device.print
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
            device.repeatable = ""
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
        """A frame with hidden text always has its styles, so that no report draws that text."""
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
        if styles or device.has_hidden_text:
            spans = tuple([row.spans() for row in device.lines])
            if styles or any(span.style.hidden for row in spans for span in row):
                return Frame(*self._frame[:4], spans)
        return self._frame

    def cursor(self) -> Cursor:
        device = self._current()
        return Cursor(device.column, device.y, CURSOR_VISIBLE in self.modes.private)

    def cursor_line(self) -> str:
        """Return the cursor's line, joined across soft wraps, up to the cursor."""
        device = self._current()
        lines, first = device.lines, device.y
        while first and lines[first - 1].wrap:
            first -= 1
        return (
            "".join([row.wrapped_text() for row in lines[first : device.y]]) + self.before_cursor()
        )

    def output(self, more: str = "") -> Excerpt:
        """Return what was printed since `clear_output`, as if `more` had been printed after it."""
        device = self._current()
        return device.output.read(more, device.painting())

    def clear_output(self) -> None:
        self._current().end_painting()
        self._device.output.clear()
        self._first_output_row = self._device.main_row()

    def ignore_painting(self) -> None:
        """Save the work of finding painted rows, where nobody will read `output`."""
        self._device.follows_painting = False

    # For the echo filter. Here rows have numbers that stay with them when the screen scrolls.

    def tap(self, listener: Callable[[str], None] | None) -> None:
        """Hand each control and each text to `listener` before it is drawn, and not to `output`."""
        self._current().tap = listener

    def add_output(self, printed: str) -> None:
        self._current().output.pieces.append(printed)

    def forget_painted(self, row: int, holding: str = "") -> list[Painted]:
        """Take out of `output` the painted states of a row, or those that hold a text."""
        self._current().end_painting()
        return self._device.output.forget_painted(row, holding)

    def place(self) -> tuple[int, int]:
        """Return the cursor's row, and its column: the width while a wrap is pending."""
        device = self._current()
        return device.scrolled + device.y, device.x

    def row_text(self, row: int) -> str | None:
        """None if the row is not on the screen."""
        device = self._current()
        y = row - device.scrolled
        return device.lines[y].render() if 0 <= y < device.rows else None

    def before_cursor(self) -> str:
        device = self._current()
        return "".join(device.lines[device.y].cells[: device.x])

    @property
    def scrolled(self) -> bool:
        """Whether text that was printed since `clear_output` has left the top of the screen."""
        device = self._current()
        return not device.alternate and device.scrolled > self._first_output_row

    @property
    def bells(self) -> int:
        """How many have rung so far."""
        return self._current().bells

    @property
    def clipboard(self) -> str | None:
        """The text that the program copied last."""
        return self._device.clipboard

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
