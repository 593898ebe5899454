"""Puts what lies between escape sequences on the grid: text and control characters."""

import re
from collections.abc import Callable, Sequence

from termverify.screen.grid import Grid
from termverify.screen.modes import AUTOWRAP, INSERT, NEWLINE
from termverify.screen.width import known_narrow, text_width, to_cells

Charset = dict[int, int]
ASCII: Charset = {}
# The character sets that can stand in for ASCII, by the final byte that designates each.
_CHARSETS = {
    "0": str.maketrans("_`abcdefghijklmnopqrstuvwxyz{|}~", " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"),
    "A": str.maketrans("#", "£"),
}
_split_at_controls = re.compile(r"([\x00-\x1f\x7f-\x9f])").split
_SHIFT_OUT, _SHIFT_IN = "\x0e", "\x0f"
_FLOOD = 256


class Printer(Grid):
    def __init__(self, columns: int, rows: int) -> None:
        super().__init__(columns, rows)
        self.bells = 0
        self.tap: Callable[[str], None] | None = None
        """Is given each control and each text before it is drawn, in place of `output`."""
        self.repeatable = ""
        """The text just printed, if no sequence has come since."""
        self.reset_charsets()

    def reset_charsets(self) -> None:
        self.use_charsets((ASCII,) * 4, 0)

    def use_charsets(self, charsets: Sequence[Charset], shift: int, single_shift: int = 0) -> None:
        """Take four character sets, the slot in use, and any slot for the next character alone."""
        self.charsets, self.shift, self._single_shift = charsets, shift, single_shift
        self._translating = bool(shift or single_shift or charsets[0])

    def designate(self, slot: int, name: str) -> None:
        charset = _CHARSETS.get(name, ASCII)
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
        self.repeatable = text
        if self.tap and not (text := self._print_tapped(text)):
            return
        self.output.pieces.append(text)
        if not text.isprintable():
            self._print_lines(self._visible_part(text) if len(text) > _FLOOD else text)
        elif (end := (x := self.x) + len(text)) <= self.room and text.isascii():
            # Nearly all that a full-screen program prints, so it is spared a call.
            row = self.lines[self.y]
            if x != self.painted_to or row is not self.painted_row:
                self.begin_painting(row, text[0])
            row.put(x, text, self.pen)
            self.x = self.painted_to = end
        else:
            self._write(text)

    def _print_tapped(self, text: str) -> str:
        """Print for as long as the tap stays on, and return the rest."""
        pieces = _split_at_controls(text)
        for index, piece in enumerate(pieces):
            if not self.tap:
                return "".join(pieces[index:])
            if piece:
                self.tap(piece)
                if index % 2 == 0:
                    self._write(piece)
                elif piece in _CONTROLS:
                    _CONTROLS[piece](self)
        return ""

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

    def _visible_part(self, text: str) -> str:
        """Drop the lines that would come onto blank rows and scroll away within this text.

        What is kept reaches the bottom of the region and then replaces every row. A carriage return
        between the two settles the column.
        """
        if not self.top <= self.y <= self.bottom or self.narrowed or "\b" in text or "\a" in text:
            return text
        head, tail = 0, len(text)
        for _ in range(self.bottom - self.y + 1):
            head = text.find("\n", head) + 1 or len(text)
        for _ in range(self.bottom - self.top + 1):
            tail = max(text.rfind("\n", 0, tail), 0)
        tail = text.rfind("\r", 0, tail)
        return text[:head] + text[tail:] if head < tail else text

    def _print_lines(self, text: str) -> None:
        first, *others = text.split("\r\n")
        if first:
            (self._write if first.isprintable() else self._print_with_controls)(first)
        for line in others:
            plain = line.isprintable()
            if plain and self.y == self.bottom and len(line) < self.room and line.isascii():
                self.scroll_in(line)  # nearly all that a command prints
                continue
            self.carriage_return()
            self.index()
            if line:
                (self._write if plain else self._print_with_controls)(line)

    def _print_with_controls(self, text: str) -> None:
        for index, piece in enumerate(_split_at_controls(text)):
            if piece in _CONTROLS:
                _CONTROLS[piece](self)
            elif piece and index % 2 == 0:
                self._write(piece)

    def bell(self) -> None:
        self.bells += 1

    def line_feed(self) -> None:
        self.index()
        if NEWLINE in self.modes.ansi:
            self.carriage_return()

    def horizontal_tab(self) -> None:
        follows_text = self.x == self.painted_to and self.lines[self.y] is self.painted_row
        self.tab()
        # The output's text has the tab, so what comes after it goes on from the text before.
        if follows_text and not "".join(self.lines[self.y].cells[self.painted_to :]).strip():
            self.painted_to = self.x

    def repeat(self, count: int) -> None:
        character = self.repeatable[-1:]
        if width := text_width(character):
            if self.tap:
                self.tap(character * count)
            else:
                self.output.pieces.append(character * count)
                self.output.gather()
            # Whole rows that could only scroll away are left out.
            per_row = max((self.right - self.left + 1) // width, 1)
            enough = per_row * (2 * self.rows + self.columns)
            self._write(character * (count if count <= enough else enough + count % per_row))

    def _write(self, text: str) -> None:
        cells: Sequence[str] = text
        if not text.isascii() and not known_narrow(text):
            marks, cells = to_cells(text)
            self._combine(marks)
            if not cells:
                return
        start = self.x
        end = start + len(cells)
        if end <= self.room:
            row = self.lines[self.y]
            if start != self.painted_to or row is not self.painted_row:
                self.begin_painting(row, cells[0])
            row.put(start, cells, self.pen)
            self.x = self.painted_to = end
        else:
            self._write_by_rows(self._visible_cells(text) if cells is text else cells)

    def _combine(self, marks: str) -> None:
        if marks and self.x:
            column = self.x - 1 if self.x < self.columns else self.last_written
            self.lines[self.y].combine(column, marks)

    def _visible_cells(self, text: str) -> str:
        """Drop the whole rows in the middle of a long line of narrow cells that scroll away."""
        screenful = self.rows * self.columns
        unseen = (len(text) - 2 * screenful - self.columns) // self.columns * self.columns
        scrolls = self.top <= self.y <= self.bottom and AUTOWRAP in self.modes.private
        if unseen > 0 and scrolls and not self.narrowed:
            return text[:screenful] + text[screenful + unseen :]
        return text

    def _write_by_rows(self, cells: Sequence[str]) -> None:
        start = 0
        while start < len(cells):
            edge = self.right_stop() + 1
            end = min(start + max(edge - self.x, 0), len(cells))
            if end < len(cells) and not cells[end]:
                end -= 1
            if start < end:
                self._put(cells[start:end], edge)
                start = end
                continue
            width = 2 if start + 1 < len(cells) and not cells[start + 1] else 1
            if AUTOWRAP in self.modes.private and width <= self.right - self.left + 1:
                self._wrap(edge)
            elif width == 1:
                self.x = self.column
            else:
                # It is dropped. Its marks go where they would if they came in a later read.
                self._combine(cells[start][1:])
                start += width

    def _put(self, cells: Sequence[str], edge: int) -> None:
        row = self.lines[self.y]
        if self.x != self.painted_to or row is not self.painted_row:
            self.begin_painting(row, cells[0])
        if INSERT in self.modes.ansi:
            row.shift(self.x, edge, len(cells), self.pen)
        row.put(self.x, cells, self.pen)
        self.x = self.painted_to = self.x + len(cells)
        if self.x == edge:
            self.x, self.last_written = self.columns, edge - 1

    def _wrap(self, edge: int) -> None:
        row, filled = self.lines[self.y], self.x
        # A wide character that does not fit leaves the last cell blank.
        row.erase(filled, edge, self.pen)
        self.index()
        self.x = self.left
        if self.lines[self.y] is not row and not self.narrowed:
            row.wrap = filled


_CONTROLS: dict[str, Callable[[Printer], None]] = {
    "\a": Printer.bell,
    "\b": Printer.backward,
    "\t": Printer.horizontal_tab,
    "\n": Printer.line_feed,
    "\v": Printer.line_feed,
    "\f": Printer.line_feed,
    "\r": Printer.carriage_return,
}
