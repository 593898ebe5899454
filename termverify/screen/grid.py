"""The rows on show and the cursor: moving, scrolling and erasing. Coordinates count from 0."""

from collections.abc import Sequence

from termverify.screen.modes import AUTOWRAP, ORIGIN, REVERSE_WRAP, Modes
from termverify.screen.output import Output
from termverify.screen.pen import BACKGROUND
from termverify.screen.row import Row
from termverify.transcript.observation import Painted

TAB_WIDTH = 8


class Grid:
    def __init__(self, columns: int, rows: int) -> None:
        self.columns = columns
        self.rows = rows
        self.modes = Modes()
        self.output = Output()
        self.scrolled = 0
        """Rows that have left at the top. Added to `y`, it gives a row a number that it keeps."""
        self.follows_painting = True
        self.painted_row: Row | None = None
        self.painted_to = 0
        """The row that was last written to, and the column after that text."""
        self._painting: tuple[Sequence[str], Row, int] | None = None
        """A row's text or cells before this pass over it, the row, and its number."""
        self._from_edge = False
        """This pass has been one unbroken text from the first column."""
        self.reset_grid()

    def reset_grid(self) -> None:
        self.pen = 0
        self.lines = self.blank_rows(self.rows)
        self.x = 0
        """Equal to `columns` while a wrap is pending; the cursor then shows in `last_written`."""
        self.y = 0
        self.left, self.right = 0, self.columns - 1
        self.last_written = self.right
        self.clear_margins()
        self.tabs = set(range(TAB_WIDTH, self.columns, TAB_WIDTH))

    def blank_rows(self, count: int) -> list[Row]:
        return [Row(self.columns, self.pen & BACKGROUND) for _ in range(count)]

    @property
    def column(self) -> int:
        return self.x if self.x < self.columns else self.last_written

    def change_pen(self, keep: int, add: int) -> None:
        self.pen = self.pen & keep | add

    # What is painted, for `output`. Programs paint a row from left to right, so a pass over it is
    # complete when they go to another row, or back.

    def begin_painting(self, row: Row, character: str = "") -> None:
        """Call before writing a character anywhere but directly after the last."""
        if not self.follows_painting:
            return
        if row is self.painted_row:
            if self._painting and self.x > self.painted_to:
                self._from_edge = False
                return
            under = row.cells[self.x]
            if self.x + 1 == self.painted_to and (under == character or "_" in (under, character)):
                return  # overstrike, which the output's text reads by itself
        if self._painting:
            self.end_painting()
        self.painted_row, self._from_edge = row, not self.x
        # What is first put on a blank row is in the output's text just as it is.
        was = row.cells[:] if row.text is None else row.text
        self._painting = (was, row, self.scrolled + self.y) if was else None

    def painting(self) -> Painted | None:
        """Return the row that is being painted, unless it holds only the text just printed."""
        if self._painting is None:
            return None
        was, now = "".join(self._painting[0]).rstrip(" "), self._painting[1].render()
        only_printed = self._from_edge and len(now) <= self.painted_to and now.isascii()
        return None if only_printed or now in ("", was) else Painted(was, now)

    def end_painting(self) -> None:
        if self._painting and (painted := self.painting()):
            self.output.add_painted(painted, self._painting[2])
        self._painting = self.painted_row = None

    def _row_to_edit(self, start: int) -> Row:
        row = self.lines[self.y]
        if row is self.painted_row and start < self.painted_to:
            self.end_painting()
        return row

    # Margins

    def clear_margins(self) -> None:
        self.top, self.bottom = 0, self.rows - 1
        self.set_side_margins(0, self.columns - 1)

    def set_region(self, top: int, bottom: int) -> None:
        bottom = min(bottom or self.rows, self.rows)
        if top < bottom:
            self.top, self.bottom = top - 1, bottom - 1
            self.move_to(1, 1)

    def set_side_margins(self, left: int, right: int) -> None:
        if self.last_written < self.columns - 1:
            self.x, self.last_written = self.column, self.columns - 1
        self.left, self.right = left, right
        self.narrowed = right - left + 1 < self.columns
        self.update_room()

    def update_room(self) -> None:
        self.room = 0 if self.narrowed or self.modes.ansi else self.columns
        """Text that ends by this column can be put on its row with no more thought."""

    def _between_sides(self) -> bool:
        return self.left <= self.column <= self.right

    def _within_margins(self) -> bool:
        return self.top <= self.y <= self.bottom and self._between_sides()

    def left_stop(self) -> int:
        """A margin stops only a cursor that is not already past it."""
        return self.left if self.column >= self.left else 0

    def right_stop(self) -> int:
        return self.right if self.column <= self.right else self.columns - 1

    # Movement. Positions that come from a program count from 1.

    def move_to(self, row: int, column: int) -> None:
        if ORIGIN in self.modes.private:
            self.y = min(self.top + row - 1, self.bottom)
            self.x = min(self.left + column - 1, self.right)
        else:
            self.y = (row if row < self.rows else self.rows) - 1
            self.x = (column if column < self.columns else self.columns) - 1

    def move_to_row(self, row: int) -> None:
        self.move_to(row, self.position()[1])

    def move_to_column(self, column: int) -> None:
        self.move_to(self.position()[0], column)

    def up(self, count: int) -> None:
        self.x = self.column
        self.y = max(self.y - count, self.top if self.y >= self.top else 0)

    def down(self, count: int) -> None:
        self.x = self.column
        self.y = min(self.y + count, self.bottom if self.y <= self.bottom else self.rows - 1)

    def down_past_margin(self, count: int) -> None:
        self.move_to_row(self.position()[0] + count)

    def forward_past_margin(self, count: int) -> None:
        self.move_to_column(self.position()[1] + count)

    def backward(self, count: int = 1) -> None:
        first, private = self.left_stop(), self.modes.private
        if REVERSE_WRAP not in private or AUTOWRAP not in private:
            self.x = max(self.column - count, first)
            return
        # The rows form a ring, and undoing a pending wrap is a step of its own.
        x = self.column - count + (self.x == self.columns)
        if (self.x, self.y) == (self.left, self.top):
            x, self.y = self.right, self.bottom
        elif x < first:
            rows_down, x = divmod(x - first, self.right - first + 1)
            x, self.y = x + first, (self.y + rows_down) % self.rows
        self.x = x

    def forward(self, count: int) -> None:
        self.x = min(self.column + count, self.right_stop())

    def carriage_return(self) -> None:
        self.x = self.left and (self.left if ORIGIN in self.modes.private else self.left_stop())

    def next_line(self, count: int) -> None:
        self.down(count)
        self.carriage_return()

    def previous_line(self, count: int) -> None:
        self.up(count)
        self.carriage_return()

    def position(self) -> tuple[int, int]:
        """Return the row and column as the program would address them."""
        top, left = (self.top, self.left) if ORIGIN in self.modes.private else (0, 0)
        return self.y - top + 1, self.column - left + 1

    # Tab stops

    def tab(self, count: int = 1) -> None:
        if self.x < self.columns:
            stops = sorted(stop for stop in self.tabs if self.x < stop < self.right)
            self.x = stops[count - 1] if count <= len(stops) else self.right

    def back_tab(self, count: int) -> None:
        first = self.left if ORIGIN in self.modes.private else 0
        stops = sorted(stop for stop in self.tabs if first < stop < self.column)
        self.x = stops[-count] if count <= len(stops) else first

    def set_tab(self) -> None:
        self.tabs.add(self.column)

    def clear_tabs(self, which: int) -> None:
        if which == 0:
            self.tabs.discard(self.column)
        elif which == 3:
            self.tabs.clear()

    # Scrolling

    def index(self) -> None:
        if self.x == self.columns:
            self.x = self.last_written
        if self.y != self.bottom:
            self.y += self.y < self.rows - 1
        elif not self.narrowed:
            x = self.x
            self.scroll_in("")
            self.x = x
        elif self._between_sides():
            self.scroll_up(1)

    def scroll_in(self, text: str) -> None:
        """At the bottom margin, start a new row that holds narrow text."""
        if self._painting:
            self.end_painting()
        row = self.painted_row = Row(self.columns, self.pen & BACKGROUND)
        if text:
            row.cells[: len(text)], row.text = text, text.rstrip(" ")
            if self.pen & ~BACKGROUND:
                row.pens[: len(text)] = [self.pen] * len(text)
        self.x = self.painted_to = len(text)
        lines = self.lines
        lines[self.y].wrap = lines[self.top - 1].wrap = 0
        del lines[self.top]
        lines.insert(self.y, row)
        self.scrolled += 1

    def new_line(self) -> None:
        self.index()
        self.carriage_return()

    def reverse_index(self) -> None:
        if self.y != self.top:
            self.up(1)
        elif self._between_sides():
            self.scroll_down(1)
            self.x = self.column

    def scroll_up(self, count: int) -> None:
        self._shift_rows(self.top, -count)
        self.scrolled += count

    def scroll_down(self, count: int) -> None:
        self._shift_rows(self.top, count)
        self.scrolled -= count

    def insert_lines(self, count: int) -> None:
        if self._within_margins():
            self._shift_rows(self.y, count)
            self.x = self.left

    def delete_lines(self, count: int) -> None:
        self.insert_lines(-count)

    def _shift_rows(self, top: int, distance: int) -> None:
        """Move the rows from `top` to the bottom margin: down, or up if `distance` is negative."""
        lines, end = self.lines, self.bottom + 1
        count = min(abs(distance), end - top)
        # A row that gets a new neighbour below no longer runs on into it. Above the first row,
        # the index is that of the last, which never runs on.
        lines[top - 1].wrap = lines[end - 1].wrap = 0
        if distance < 0:
            moved = lines[top + count : end] + self.blank_rows(count)
        else:
            moved = self.blank_rows(count) + lines[top : end - count]
            moved[-1].wrap = 0
        if not self.narrowed:
            lines[top:end] = moved
            return
        self.end_painting()
        pairs = list(zip(lines[top:end], moved, strict=True))
        for row, source in pairs if distance < 0 else reversed(pairs):
            row.copy_from(source, self.left, self.right + 1)

    def scroll_left(self, count: int) -> None:
        self._shift_columns(self.left, -count)

    def scroll_right(self, count: int) -> None:
        self._shift_columns(self.left, count)

    def insert_columns(self, count: int) -> None:
        self._shift_columns(self.column, count)

    def delete_columns(self, count: int) -> None:
        self._shift_columns(self.column, -count)

    def _shift_columns(self, start: int, distance: int) -> None:
        if self._within_margins():
            self.end_painting()
            for row in self.lines[self.top : self.bottom + 1]:
                row.shift(start, self.right + 1, distance, self.pen & BACKGROUND)

    # Editing

    def insert_characters(self, count: int) -> None:
        self.x = self.column
        if self._between_sides():
            # A deletion can make a word, by closing a gap.
            row = self._row_to_edit(self.x)
            self.begin_painting(row)
            self.painted_to, self._from_edge = self.x, False
            row.shift(self.x, self.right + 1, count, self.pen & BACKGROUND)

    def delete_characters(self, count: int) -> None:
        self.insert_characters(-count)

    def erase_characters(self, count: int) -> None:
        self.x = self.column
        end = min(self.x + count, self.columns)
        self._row_to_edit(self.x).erase(self.x, end, self.pen & BACKGROUND)

    def erase_in_line(self, which: int, selective: bool = False) -> None:
        if which <= 2:
            start = 0 if which else self.x if self.x < self.columns else self.last_written + 1
            end = self.column + 1 if which == 1 else self.columns
            row = self._row_to_edit(start) if start < self.painted_to else self.lines[self.y]
            if row is self.painted_row and self._from_edge and start == self.painted_to:
                self._painting = self._painting if selective else None  # only that text is left
            row.erase(start, end, self.pen & BACKGROUND, selective)

    def erase_in_display(self, which: int, selective: bool = False) -> None:
        if which > 2:
            return
        self.erase_in_line(which, selective)
        self.end_painting()
        start = self.y + 1 if which == 0 else 0
        end = self.y if which == 1 else self.rows
        if selective:
            for row in self.lines[start:end]:
                row.erase(0, self.columns, self.pen & BACKGROUND, selective)
        else:
            self.lines[start:end] = self.blank_rows(end - start)

    def show_alignment_pattern(self) -> None:
        self.end_painting()
        for row in self.lines:
            row.put(0, "E" * self.columns, 0)
        self.clear_margins()
        self.move_to(1, 1)
