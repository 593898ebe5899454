"""One row of cells, and what frames remember of it."""

from collections.abc import Sequence
from itertools import groupby

from termverify.screen.pen import PROTECTED, style_of
from termverify.screen.width import LONGEST_CELL
from termverify.transcript.observation import Span


class Row:
    """A cell is a character with its marks; the right half of a wide character is ""."""

    __slots__ = ("_spans", "cells", "pens", "text", "wrap")

    def __init__(self, columns: int, pen: int = 0) -> None:
        self.cells = [" "] * columns
        self.pens = [pen] * columns
        self.wrap = 0
        """If the line goes on in the next row, the number of cells that it fills in this one."""
        self.text: str | None = ""
        """The right-stripped text; None after any change, until `render` is called."""
        self._spans: tuple[Span, ...] | None = None

    def put(self, start: int, cells: Sequence[str], pen: int) -> None:
        """Overwrite cells. They must fit."""
        own = self.cells
        count = len(cells)
        end = start + count
        if not own[start]:
            own[start - 1] = " "
        if end == len(own):
            self.wrap = 0
        elif not own[end]:
            own[end] = " "
        if count == 1:
            own[start], self.pens[start] = cells[0], pen
        else:
            own[start:end] = cells
            self.pens[start:end] = [pen] * count
        self.text = None

    def erase(self, start: int, end: int, pen: int, selective: bool = False) -> None:
        if selective:
            for column in range(start, end):
                if not self.pens[column] & PROTECTED:
                    self.put(column, " ", pen)
        elif start < end:
            self.put(start, [" "] * (end - start), pen)

    def shift(self, start: int, end: int, distance: int, pen: int) -> None:
        """Move these cells right, or left if `distance` is negative. Blanks fill the gap."""
        count = min(abs(distance), end - start)
        kept = slice(start, end - count) if distance > 0 else slice(start + count, end)
        for edge in (start, end, kept.start, kept.stop):
            self._cut(edge)
        if distance > 0:
            self.cells[start:end] = [" "] * count + self.cells[kept]
            self.pens[start:end] = [pen] * count + self.pens[kept]
        else:
            self.cells[start:end] = self.cells[kept] + [" "] * count
            self.pens[start:end] = self.pens[kept] + [pen] * count
            self.wrap = 0
        self.text = None

    def copy_from(self, source: "Row", start: int, end: int) -> None:
        for row in (self, source):
            row._cut(start)
            row._cut(end)
            row.wrap, row.text = 0, None
        self.cells[start:end], self.pens[start:end] = (
            source.cells[start:end],
            source.pens[start:end],
        )

    def combine(self, column: int, marks: str) -> None:
        if not self.cells[column]:
            column -= 1
        self.cells[column] = (self.cells[column] + marks)[:LONGEST_CELL]
        self.text = None

    def resize(self, columns: int) -> None:
        extra = columns - len(self.cells)
        self._cut(columns)
        self.cells = self.cells[:columns] + [" "] * extra
        self.pens = self.pens[:columns] + [0] * extra
        if self.wrap > columns:
            # Joining the rest to the next row would show text that was never printed.
            self.wrap = 0
        self.text = None

    def _cut(self, column: int) -> None:
        """Blank a wide character that lies across the left edge of this column."""
        if column < len(self.cells) and not self.cells[column]:
            self.cells[column - 1] = self.cells[column] = " "

    def render(self) -> str:
        if self.text is None:
            self.text = "".join(self.cells).rstrip(" ")
            self._spans = None
        return self.text

    def wrapped_text(self) -> str:
        """Return the text with the trailing blanks that are part of a line that goes on."""
        return self.render().ljust(len("".join(self.cells[: self.wrap])))

    def spans(self) -> tuple[Span, ...]:
        self.render()
        if self._spans is None:
            self._spans = self._find_spans() if any(self.pens) else ()
        return self._spans

    def _find_spans(self) -> tuple[Span, ...]:
        spans = []
        column = start = 0
        for pen, run in groupby(self.pens, (~PROTECTED).__and__):
            after = column + len(list(run))
            end = start + len("".join(self.cells[column:after]))
            if pen and start < end:
                spans.append(Span(start, end, style_of(pen)))
            column, start = after, end
        return tuple(spans)
