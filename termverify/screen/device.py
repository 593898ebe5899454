"""The state beyond one grid: two screens, saved cursors, mode switches, the title, resets."""

from collections.abc import Sequence

from termverify.screen import modes, tokens
from termverify.screen.grid import TAB_WIDTH
from termverify.screen.pen import PROTECTED
from termverify.screen.printer import ASCII, Charset, Printer
from termverify.screen.row import Row

_TITLE_DEPTH = 10
_SAMPLES = 5
_SAMPLE_LENGTH = 40


class _SavedCursor:
    """Where a cursor was, and how it wrote. One that was never saved is at home."""

    x = y = pen = shift = 0
    origin = False
    charsets: Sequence[Charset] = (ASCII,) * 4


class Device(Printer):
    def __init__(self, columns: int, rows: int, theme: str) -> None:
        super().__init__(columns, rows)
        self.theme = theme
        self.clipboard: str | None = None
        self.has_hidden_text = False
        """Whether any was ever asked for."""
        self.title = ""
        self.replies: list[str] = []
        self.unknown_count = 0
        self.unknown_samples: list[str] = []
        self._reset_device()

    def _reset_device(self) -> None:
        self.alternate = False
        self.cursor_shape = 0
        self._main_lines: list[Row] = []
        """The main screen, while the alternate one is on show."""
        self._main_y = self._main_scrolled = 0
        self._saved = [_SavedCursor(), _SavedCursor()]
        self._saved_modes: dict[int, bool] = {}
        self._titles: list[str] = []

    def reset(self) -> None:
        self.modes.reset()
        self.reset_grid()
        self.reset_charsets()
        self._reset_device()

    def soft_reset(self) -> None:
        self.modes.soft_reset()
        self.reset_charsets()
        self.pen = 0
        self.clear_margins()
        self._saved[self.alternate] = _SavedCursor()

    def ignore(self) -> None:
        """Accept a known sequence that changes nothing that can be observed."""

    def note_unknown(self, sequence: str) -> None:
        self.unknown_count += 1
        sample = tokens.without_payload(sequence)[:_SAMPLE_LENGTH]
        if len(self.unknown_samples) < _SAMPLES and sample not in self.unknown_samples:
            self.unknown_samples.append(sample)

    def hide_text(self, keep: int, add: int) -> None:
        self.has_hidden_text = True
        self.change_pen(keep, add)

    def set_clipboard(self, text: str | None) -> None:
        self.clipboard = text

    def protect(self, how: int) -> None:
        self.change_pen(~PROTECTED, PROTECTED if how == 1 else 0)

    def set_cursor_shape(self, shape: int) -> None:
        self.cursor_shape = shape

    def set_margins_or_save_cursor(self, left: int, right: int) -> None:
        """One sequence has both meanings, and a mode chooses between them."""
        right = min(right or self.columns, self.columns)
        if modes.SIDE_MARGINS not in self.modes.private:
            self.save_cursor()
        elif left < right:
            self.set_side_margins(left - 1, right - 1)
            self.move_to(1, 1)

    def save_cursor(self) -> None:
        saved = self._saved[self.alternate]
        saved.x, saved.y, saved.pen = self.x, self.y, self.pen
        saved.charsets, saved.shift = self.charsets, self.shift
        saved.origin = modes.ORIGIN in self.modes.private

    def restore_cursor(self) -> None:
        saved = self._saved[self.alternate]
        self.x, self.y, self.pen = saved.x, min(saved.y, self.rows - 1), saved.pen
        self.use_charsets(saved.charsets, saved.shift)
        self.modes.set_private(modes.ORIGIN, saved.origin)
        if saved.origin:
            self.y = min(max(self.y, self.top), self.bottom)
            if self.narrowed:
                self.x = min(self.x, self.right)

    # Modes

    def set_ansi_mode(self, mode: int, on: bool) -> None:
        if mode not in modes.ANSI_MODES:
            self.note_unknown(f"\x1b[{mode}{'h' if on else 'l'}")
        elif on:
            self.modes.ansi.add(mode)
        else:
            self.modes.ansi.discard(mode)
        self.update_room()

    def set_private_mode(self, mode: int, on: bool) -> None:
        if mode not in modes.PRIVATE_MODES:
            # A mode that we lack is off already, and programs turn many off just in case.
            if on:
                self.note_unknown(f"\x1b[?{mode}h")
            return
        keeps_cursor = mode in (modes.SAVE_CURSOR, modes.ALTERNATE_WITH_CURSOR)
        if keeps_cursor and on:
            self.save_cursor()
        if mode in modes.ALTERNATE_SCREENS:
            self._switch_screen(on)
        elif mode == modes.COLUMNS_132:
            # Only the side effects: the size belongs to the scenario.
            self.clear_margins()
            self.move_to(1, 1)
            self.erase_in_display(2)
        else:
            self.modes.set_private(mode, on)
        if keeps_cursor and not on:
            self.restore_cursor()
        if mode == modes.ORIGIN:
            self.move_to(1, 1)
        elif mode == modes.SIDE_MARGINS and not on:
            self.set_side_margins(0, self.columns - 1)

    def private_mode_is_on(self, mode: int) -> bool:
        return self.alternate if mode in modes.ALTERNATE_SCREENS else mode in self.modes.private

    def save_mode(self, mode: int) -> None:
        if mode in modes.PRIVATE_MODES:
            self._saved_modes[mode] = self.private_mode_is_on(mode)

    def restore_mode(self, mode: int) -> None:
        on = self.private_mode_is_on(mode)
        if self._saved_modes.get(mode, on) != on:
            self.set_private_mode(mode, not on)

    def _switch_screen(self, alternate: bool) -> None:
        if alternate == self.alternate:
            return
        self.alternate = alternate
        self.modes.switch_screen()
        if alternate:
            self._main_lines, self._main_y = self.lines, self.y
            self.lines, self._main_scrolled = self.blank_rows(self.rows), self.scrolled
        else:
            self.lines, self._main_lines = self._main_lines, []
            self.scrolled = self._main_scrolled

    def main_row(self) -> int:
        """Return the number of the cursor's row on the main screen, whichever is on show."""
        return self._main_scrolled + self._main_y if self.alternate else self.scrolled + self.y

    # The title

    def set_title(self, title: str) -> None:
        self.title = title

    def push_title(self) -> None:
        self._titles.append(self.title)
        del self._titles[:-_TITLE_DEPTH]

    def pop_title(self) -> None:
        if self._titles:
            self.title = self._titles.pop()

    # The size

    def resize(self, columns: int, rows: int) -> None:
        """Cut or pad the rows. Lines are not wrapped again, as in xterm."""
        if (columns, rows) == (self.columns, self.rows):
            return
        self.end_painting()
        self.set_side_margins(0, self.columns - 1)
        if columns != self.columns:
            for cursor in self._saved:
                cursor.x = min(cursor.x, columns - 1)
            self.x = min(self.x, columns - 1)
            added = (stop for stop in range(self.columns, columns) if stop % TAB_WIDTH == 0)
            self.tabs = {stop for stop in self.tabs if stop < columns}.union(added)
        self.columns, self.rows = columns, rows
        self.left, self.right, self.last_written = 0, columns - 1, columns - 1
        self.clear_margins()
        self.y = self._fit(self.lines, self.y, self._saved[self.alternate])
        if self.alternate:
            self._main_y = self._fit(self._main_lines, self._main_y, self._saved[0])

    def _fit(self, lines: list[Row], y: int, saved: _SavedCursor) -> int:
        """Fit a screen to the size, keeping the cursor's row; return where that row is now."""
        lost = max(y + 1 - self.rows, 0)
        lines[:] = lines[lost : lost + self.rows]
        for row in lines:
            row.resize(self.columns)
        lines += [Row(self.columns) for _ in range(self.rows - len(lines))]
        lines[-1].wrap = 0
        saved.y = max(saved.y - lost, 0)
        return y - lost
