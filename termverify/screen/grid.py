"""The rows on show and the cursor: moving, scrolling and erasing. Coordinates count from 0."""

from termverify.screen.modes import AUTOWRAP, ORIGIN, REVERSE_WRAP, Modes
from termverify.screen.pen import BACKGROUND
from termverify.screen.row import Row

TAB_WIDTH = 8


class Grid:
    def __init__(self, columns: int, rows: int) -> None:
        self.columns = columns
        self.rows = rows
        self.modes = Modes()
        self.reset_grid()

    def reset_grid(self) -> None:
        self.pen = 0
        self.lines = self.blank_rows(self.rows)
        self.x = 0
        """Equal to `columns` while a wrap is pending; the cursor then shows in the last column."""
        self.y = 0
        self.top, self.bottom = 0, self.rows - 1
        self.tabs = set(range(TAB_WIDTH, self.columns, TAB_WIDTH))

    def blank_rows(self, count: int) -> list[Row]:
        return [Row(self.columns, self.pen & BACKGROUND) for _ in range(count)]

    @property
    def column(self) -> int:
        return self.x if self.x < self.columns else self.columns - 1

    def change_pen(self, keep: int, add: int) -> None:
        self.pen = self.pen & keep | add

    # Movement. Positions that come from a program count from 1.

    def move_to(self, row: int, column: int) -> None:
        if ORIGIN in self.modes.private:
            self.y = min(self.top + row - 1, self.bottom)
        else:
            self.y = (row if row < self.rows else self.rows) - 1
        self.x = (column if column < self.columns else self.columns) - 1

    def move_to_row(self, row: int) -> None:
        self.move_to(row, self.x + 1)

    def move_to_column(self, column: int) -> None:
        self.x = min(column, self.columns) - 1

    def up(self, count: int) -> None:
        self.x = self.column
        self.y = max(self.y - count, self.top if self.y >= self.top else 0)

    def down(self, count: int) -> None:
        self.x = self.column
        self.y = min(self.y + count, self.bottom if self.y <= self.bottom else self.rows - 1)

    def down_past_margin(self, count: int) -> None:
        self.move_to_row(self.position()[0] + count)

    def left(self, count: int) -> None:
        self.x = max(self.column - count, 0)

    def right(self, count: int) -> None:
        self.x = min(self.x + count, self.columns - 1)

    def next_line(self, count: int) -> None:
        self.down(count)
        self.x = 0

    def previous_line(self, count: int) -> None:
        self.up(count)
        self.x = 0

    def backspace(self) -> None:
        if not {REVERSE_WRAP, AUTOWRAP} <= self.modes.private:
            self.left(1)
        elif self.x:
            self.x -= 1
        elif self.y > self.top and self.lines[self.y - 1].wrap:
            self.y -= 1
            self.x = self.lines[self.y].wrap - 1

    def position(self) -> tuple[int, int]:
        """Return the row and column as the program would address them."""
        origin = self.top if ORIGIN in self.modes.private else 0
        return self.y - origin + 1, self.column + 1

    # Tab stops

    def tab(self, count: int = 1) -> None:
        if self.x < self.columns:
            stops = sorted(stop for stop in self.tabs if stop > self.x)
            self.x = stops[count - 1] if count <= len(stops) else self.columns - 1

    def back_tab(self, count: int) -> None:
        stops = sorted(stop for stop in self.tabs if stop < self.column)
        self.x = stops[-count] if count <= len(stops) else 0

    def set_tab(self) -> None:
        self.tabs.add(self.column)

    def clear_tabs(self, which: int) -> None:
        if which == 0:
            self.tabs.discard(self.column)
        elif which == 3:
            self.tabs.clear()

    # Scrolling

    def set_region(self, top: int, bottom: int) -> None:
        bottom = min(bottom or self.rows, self.rows)
        if top < bottom:
            self.top, self.bottom = top - 1, bottom - 1
            self.move_to(1, 1)

    def index(self) -> None:
        if self.x == self.columns:
            self.x -= 1
        if self.y == self.bottom:
            lines = self.lines
            lines[self.y].wrap = lines[self.top - 1].wrap = 0
            del lines[self.top]
            lines.insert(self.y, Row(self.columns, self.pen & BACKGROUND))
        elif self.y < self.rows - 1:
            self.y += 1

    def new_line(self) -> None:
        self.x = 0
        self.index()

    def reverse_index(self) -> None:
        if self.y == self.top:
            self.scroll_down(1)
            self.x = self.column
        else:
            self.up(1)

    def scroll_up(self, count: int) -> None:
        self._shift(self.top, -count)

    def scroll_down(self, count: int) -> None:
        self._shift(self.top, count)

    def insert_lines(self, count: int) -> None:
        self.x = self.column
        if self.top <= self.y <= self.bottom:
            self._shift(self.y, count)
            self.x = 0

    def delete_lines(self, count: int) -> None:
        self.insert_lines(-count)

    def _shift(self, top: int, distance: int) -> None:
        """Move the rows from `top` to the bottom margin: down, or up if `distance` is negative."""
        lines, end = self.lines, self.bottom + 1
        count = min(abs(distance), end - top)
        # A row that gets a new neighbour below no longer runs on into it. Above the first row,
        # the index is that of the last, which never runs on.
        lines[top - 1].wrap = lines[end - 1].wrap = 0
        if distance < 0:
            lines[top:end] = lines[top + count : end] + self.blank_rows(count)
        else:
            lines[top:end] = self.blank_rows(count) + lines[top : end - count]
            lines[end - 1].wrap = 0

    def scroll_left(self, count: int) -> None:
        for row in self.lines[self.top : self.bottom + 1]:
            row.delete(0, count, self.pen & BACKGROUND)

    def scroll_right(self, count: int) -> None:
        for row in self.lines[self.top : self.bottom + 1]:
            row.insert(0, count, self.pen & BACKGROUND)

    # Editing

    def insert_characters(self, count: int) -> None:
        self.x = self.column
        self.lines[self.y].insert(self.x, count, self.pen & BACKGROUND)

    def delete_characters(self, count: int) -> None:
        self.x = self.column
        self.lines[self.y].delete(self.x, count, self.pen & BACKGROUND)

    def erase_characters(self, count: int) -> None:
        self.x = self.column
        self.lines[self.y].erase(self.x, min(self.x + count, self.columns), self.pen & BACKGROUND)

    def insert_columns(self, count: int) -> None:
        for row in self._region_around_cursor():
            row.insert(self.column, count, self.pen & BACKGROUND)

    def delete_columns(self, count: int) -> None:
        for row in self._region_around_cursor():
            row.delete(self.column, count, self.pen & BACKGROUND)

    def _region_around_cursor(self) -> list[Row]:
        return self.lines[self.top : self.bottom + 1] if self.top <= self.y <= self.bottom else []

    def erase_in_line(self, which: int, selective: bool = False) -> None:
        if which <= 2:
            start = self.x if which == 0 else 0
            end = self.column + 1 if which == 1 else self.columns
            self.lines[self.y].erase(start, end, self.pen & BACKGROUND, selective)

    def erase_in_display(self, which: int, selective: bool = False) -> None:
        if which > 2:
            return
        self.erase_in_line(which, selective)
        start = self.y + 1 if which == 0 else 0
        end = self.y if which == 1 else self.rows
        if selective:
            for row in self.lines[start:end]:
                row.erase(0, self.columns, self.pen & BACKGROUND, selective)
        else:
            self.lines[start:end] = self.blank_rows(end - start)

    def show_alignment_pattern(self) -> None:
        for row in self.lines:
            row.put(0, "E" * self.columns, 0)
        self.set_region(1, self.rows)
