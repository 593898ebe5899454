"""Puts what lies between escape sequences on the grid: text and control characters."""

import re
from collections.abc import Callable, Sequence

from termverify.screen.charsets import ASCII, CHARSETS, Charset
from termverify.screen.grid import Grid
from termverify.screen.modes import AUTOWRAP, INSERT, NEWLINE
from termverify.screen.output import Output
from termverify.screen.width import known_narrow, text_width, to_cells

_split_at_controls = re.compile(r"([\x00-\x1f\x7f-\x9f])").split
_SHIFT_OUT, _SHIFT_IN = "\x0e", "\x0f"
_FLOOD = 256


class Printer(Grid):
    def __init__(self, columns: int, rows: int) -> None:
        super().__init__(columns, rows)
        self.output = Output()
        self.reset_charsets()

    def reset_charsets(self) -> None:
        self.use_charsets((ASCII,) * 4, 0)
        self._last = ""

    def use_charsets(self, charsets: Sequence[Charset], shift: int, single_shift: int = 0) -> None:
        """Take four character sets, the slot in use, and any slot for the next character alone."""
        self.charsets, self.shift, self._single_shift = charsets, shift, single_shift
        self._translating = bool(shift or single_shift or charsets[0])

    def designate(self, slot: int, name: str) -> None:
        charset = CHARSETS.get(name, ASCII)
        if self.charsets[slot] is not charset:
            charsets = list(self.charsets)
            charsets[slot] = charset
            self.use_charsets(charsets, self.shift)

    def lock_shift(self, slot: int) -> None:
        self.use_charsets(self.charsets, slot)

    def single_shift(self, slot: int) -> None:
        self.use_charsets(self.charsets, self.shift, slot)

    def print(self, text: str) -> None:
        """Show text that is not empty, and holds no escape character."""
        if self._translating or _SHIFT_OUT in text:
            text = self._translate(text)
        self.output.pieces.append(text)
        self._last = text[-1]
        end = self.x + len(text)
        if not text.isprintable():
            self._print_lines(self._visible_end(text) if len(text) > _FLOOD else text)
        elif end <= self.columns and text.isascii() and not self.modes.ansi:
            # Nearly all that a full-screen program prints, so it is spared a call.
            self.lines[self.y].put(self.x, text, self.pen)
            self.x = end
        else:
            self._write(text)

    def _translate(self, text: str) -> str:
        pieces = _split_at_controls(text)
        for index, piece in enumerate(pieces):
            if piece == _SHIFT_OUT or (piece == _SHIFT_IN and self.shift):
                self.lock_shift(int(piece == _SHIFT_OUT))
            elif piece and index % 2 == 0:
                first = piece[0].translate(self.charsets[self._single_shift or self.shift])
                pieces[index] = first + piece[1:].translate(self.charsets[self.shift])
                self.single_shift(0)
        return "".join(pieces)

    def _visible_end(self, text: str) -> str:
        """Drop the lines that would scroll away before the end of this text.

        What is kept has the line feeds to reach the bottom of the region and then replace every
        row. A carriage return before them settles the column.
        """
        if not self.top <= self.y <= self.bottom:
            return text
        start = len(text)
        for _ in range(self.bottom - self.y + self.bottom - self.top + 1):
            start = text.rfind("\n", 0, start)
            if start < 0:
                return text
        return text[max(text.rfind("\r", 0, start), 0) :]

    def _print_lines(self, text: str) -> None:
        for number, line in enumerate(text.split("\r\n")):
            if number:
                self.x = 0
                self.index()
            if not line:
                continue
            if line.isprintable():
                self._write(line)
            else:
                self._print_with_controls(line)

    def _print_with_controls(self, text: str) -> None:
        for index, piece in enumerate(_split_at_controls(text)):
            if piece in _CONTROLS:
                _CONTROLS[piece](self)
            elif piece and index % 2 == 0:
                self._write(piece)

    def carriage_return(self) -> None:
        self.x = 0

    def line_feed(self) -> None:
        if NEWLINE in self.modes.ansi:
            self.x = 0
        self.index()

    def repeat(self, count: int) -> None:
        if text_width(self._last):
            self.output.pieces.append(self._last * count)
            self.output.gather()
            self._write(self._last * self._fewest_repeats(count))

    def _fewest_repeats(self, count: int) -> int:
        """Leave out whole rows that could only scroll away."""
        per_row = max(self.columns // text_width(self._last), 1)
        enough = per_row * (2 * self.rows + 1)
        return count if count <= enough else enough + count % per_row

    def _write(self, text: str) -> None:
        cells: Sequence[str] = text
        if not text.isascii() and not known_narrow(text):
            marks, cells = to_cells(text)
            self._combine(marks)
            if not cells:
                return
        start = self.x
        end = start + len(cells)
        if end <= self.columns and not self.modes.ansi:
            self.lines[self.y].put(start, cells, self.pen)
            self.x = end
        else:
            self._write_by_rows(cells, self._unseen_cells(len(text)) if cells is text else 0)

    def _combine(self, marks: str) -> None:
        if marks and self.x:
            self.lines[self.y].combine(self.x - 1, marks)

    def _unseen_cells(self, count: int) -> int:
        """Return how many of so many narrow cells, in whole rows, would wrap and scroll away."""
        if self.top <= self.y <= self.bottom and AUTOWRAP in self.modes.private:
            return max(count // self.columns - 2 * self.rows - 1, 0) * self.columns
        return 0

    def _write_by_rows(self, cells: Sequence[str], start: int) -> None:
        while start < len(cells):
            end = min(start + self.columns - self.x, len(cells))
            if end < len(cells) and not cells[end]:
                end -= 1
            if start < end:
                self._put(cells[start:end])
                start = end
                continue
            width = 2 if start + 1 < len(cells) and not cells[start + 1] else 1
            if AUTOWRAP in self.modes.private and width <= self.columns:
                self._wrap()
            elif width == 1:
                self.x -= 1
            else:
                # It is dropped. Its marks go where they would if they came in a later read.
                self._combine(cells[start][1:])
                start += width

    def _put(self, cells: Sequence[str]) -> None:
        row = self.lines[self.y]
        if INSERT in self.modes.ansi:
            row.insert(self.x, len(cells), self.pen)
        row.put(self.x, cells, self.pen)
        self.x += len(cells)

    def _wrap(self) -> None:
        row, filled = self.lines[self.y], self.x
        # A wide character that does not fit leaves the last cell blank.
        row.erase(filled, self.columns, self.pen)
        self.new_line()
        if self.lines[self.y] is not row:
            row.wrap = filled


_CONTROLS: dict[str, Callable[[Printer], None]] = {
    "\b": Printer.backspace,
    "\t": Printer.tab,
    "\n": Printer.line_feed,
    "\v": Printer.line_feed,
    "\f": Printer.line_feed,
    "\r": Printer.carriage_return,
}
