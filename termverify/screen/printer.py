"""Puts what lies between escape sequences on the grid: text and control characters."""

import re
from collections.abc import Callable, Sequence

from termverify.screen.charsets import ASCII, CHARSETS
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
        self.charsets = [ASCII] * 4
        self.shift = 0
        """Which of the four character sets is in use."""
        self._single_shift = 0
        self._last = ""

    def designate(self, slot: int, name: str) -> None:
        self.charsets[slot] = CHARSETS.get(name, ASCII)

    def lock_shift(self, slot: int) -> None:
        self.shift = slot

    def single_shift(self, slot: int) -> None:
        self._single_shift = slot

    def print(self, text: str) -> None:
        """Show text that is not empty, and holds no escape character."""
        if self._single_shift or self.charsets[self.shift] or _SHIFT_OUT in text or self.shift:
            text = self._translate(text)
            if not text:
                return
        self.output.pieces.append(text)
        self._last = text[-1]
        if text.isprintable():
            self._write(text)
        else:
            self._print_lines(self._visible_end(text) if len(text) > _FLOOD else text)

    def _translate(self, text: str) -> str:
        pieces = _split_at_controls(text)
        for index, piece in enumerate(pieces):
            if piece in (_SHIFT_OUT, _SHIFT_IN):
                self.shift = int(piece == _SHIFT_OUT)
            elif piece and index % 2 == 0:
                first = piece[0].translate(self.charsets[self._single_shift or self.shift])
                pieces[index] = first + piece[1:].translate(self.charsets[self.shift])
                self._single_shift = 0
        return "".join(pieces)

    def _visible_end(self, text: str) -> str:
        """Drop the lines that would scroll away before the end of this text.

        From anywhere in the region, one regionful of line feeds reaches its bottom, and another
        replaces every row. A carriage return before them settles the column.
        """
        if not self.top <= self.y <= self.bottom:
            return text
        start = len(text)
        for _ in range(2 * (self.bottom - self.top + 1)):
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
                continue
            for index, piece in enumerate(_split_at_controls(line)):
                if index % 2 == 0:
                    self._write(piece)
                elif piece in _CONTROLS:
                    _CONTROLS[piece](self)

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
            if marks and self.x:
                self.lines[self.y].combine(self.x - 1, marks)
        if not cells:
            return
        start = self.x
        end = start + len(cells)
        if end <= self.columns and not self.modes.ansi:
            self.lines[self.y].put(start, cells, self.pen)
            self.x = end
        else:
            self._write_by_rows(cells)

    def _write_by_rows(self, cells: Sequence[str]) -> None:
        start = 0
        while start < len(cells):
            end = min(start + self.columns - self.x, len(cells))
            if end < len(cells) and not cells[end]:
                end -= 1
            if start < end:
                self._put(cells[start:end])
                start = end
                continue
            width = 2 if start + 1 < len(cells) and not cells[start + 1] else 1
            if width > self.columns:
                self.x = self.columns
                start += width
            elif AUTOWRAP in self.modes.private:
                self._wrap()
            else:
                self.x = self.columns - width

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
