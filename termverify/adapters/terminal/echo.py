"""Tells the echo of typing from what the program printed, for `output`.

Nothing in the bytes marks an echo: the kernel, a line editor and the program all write to one
stream. So it is known by where it is drawn. While some may still come, each *stroke* (a control,
or text on consecutive cells) is held back with its place on the screen. When a line feed finishes
a line, the screen shows what that line was:

- The *input line* is where the cursor was at Enter. If it reads as it did then, or has now caught
  up with the typing, the strokes that redrew it and the line feed are echo. Nothing else is.
- A line that was *typed ahead* is echoed again when a line editor gets to it. It is recognised by
  its text, after a prompt.

Only what is surely the echo of a submitted line is removed. Where that cannot be told, the Excerpt
says so, and neither `contains` nor `absent` passes on it:

- `echoed` is text that stays in the output but may be echo: a held stroke that looks like a part of
  the line, and all echo of a `type` that holds line ends.
- `doubtful` is text that was taken out with the echo but may be the program's, such as the
  unchanged top of a tall prompt.

The filter never changes what is drawn.
"""

import re
from itertools import groupby, takewhile
from typing import NamedTuple

from termverify.screen.output import readable
from termverify.screen.terminal import Terminal
from termverify.screen.width import text_width, to_cells
from termverify.system.process import LineMode
from termverify.transcript.inputs import ENTER, Input, Key, Paste, Text
from termverify.transcript.observation import Excerpt

_MOST_HELD = 4096
_MOST_COMPARED = 32
"""Echo comes in order, so only the first lines that are awaited need be looked for."""
_MOST_BLANKS_AT_A_WRAP = 16
_OTHER_ENTERS = (Key(("Control", "j")), Key(("Control", "m")), Key(("Alt", "Enter")))
_LINE_END = re.compile(r"\r\n?|\n")
_UP_TO_CONTROL = re.compile(r"(?s).*[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_RIGHT_PROMPT = re.compile(r"(?<=\S) {3,}\S(?: {0,2}\S)*$")
_LIKE_A_PROMPT = re.compile(r"(?:[>$#%❯»]|\.\.\.:?|\(\w+\)) $")


class _Stroke:
    """One control, or text on consecutive cells."""

    def __init__(self, text: str, row: int, column: int, editing: bool) -> None:
        self.text, self.row, self.column = text, row, column
        self.editing = editing
        """Bracketed paste was on, as line editors have it until they hand the line over."""
        self.echoed = ""
        """The part that may be echo."""

    @property
    def visible(self) -> bool:
        return self.text > " " or bool(self.text[1:].strip())


class _Typing(NamedTuple):
    """Text that was typed, with where the cursor was then, and what stood before the cursor."""

    text: str = ""
    row: int = 0
    column: int = 0
    prompt: str = ""


class _InputLine(NamedTuple):
    """How things stood when a line was ended."""

    typing: _Typing
    submitted: bool
    """By the Enter key, so that its echo is removed."""
    mode: LineMode | None
    editing: bool
    """Bracketed paste was on."""
    shown: bool
    """The typed text was on the screen by then."""
    rows: range
    cursor_row: int
    """The row after `rows`, if the line fills them exactly."""
    before_cursor: str
    screen: dict[int, str]
    is_edited: bool
    """A line editor seems to hold it."""


class _TypedAhead(NamedTuple):
    text: str
    submitted: bool
    squeezed: str
    needs_prompt: bool
    """It has been echoed once, so only a line editor would do so again."""


class _Found(NamedTuple):
    """Where typed text was found on the screen."""

    first_row: int
    prompt: str


class EchoFilter:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._prompts: set[str] = set()
        """Those of line editors."""
        self._input_rows: set[str] = set()
        """Of earlier lines, which an editor of several lines paints again."""
        self._typing = _Typing()
        self._edited = False
        self._line: _InputLine | None = None
        self._ahead: list[_TypedAhead] = []
        self._last_found: _InputLine | None = None
        """It may be drawn once more, until text is drawn below it."""
        self._held: list[_Stroke] = []
        self._echoed: list[str] = []
        self._doubtful: list[str] = []

    def before_input(self, sent: Input, mode: LineMode | None, program_reads: bool) -> None:
        """Begin `output` afresh. `program_reads` is False if the input may have to wait."""
        terminal = self._terminal
        terminal.clear_output()
        self._line, self._held, self._echoed, self._doubtful = None, [], [], []
        self._last_found = None
        if program_reads:
            self._ahead = []
        if sent == ENTER or sent in _OTHER_ENTERS:
            self._end_lines([], sent == ENTER, mode, program_reads)
        elif isinstance(sent, Text | Paste):
            bracketed = isinstance(sent, Paste) and terminal.bracketed_paste
            first, *others = [sent.text] if bracketed else _LINE_END.split(sent.text)
            if program_reads or not self._typing.text:
                self._typing = _Typing("", *terminal.place(), terminal.before_cursor())
            self._typing = self._typing._replace(text=_after_controls(self._typing.text + first))
            self._edited = True
            if others:
                self._end_lines(others[:-1], False, mode, program_reads)
                self._typing = _Typing(_after_controls(others[-1]), row=-1)
        else:
            self._typing, self._edited = _Typing(), True
        terminal.tap(self._hold if self._line or self._ahead else None)

    def feed(self, data: bytes) -> bytes:
        """Give a program's output to the terminal, and return the replies."""
        terminal = self._terminal
        if not self._ahead or b"\x1b" in data or data.count(b"\n") < _MOST_COMPARED:
            return terminal.feed(data)
        # A flood is too slow to follow stroke by stroke, and plain lines can be searched instead.
        start, end = data.index(b"\n") + 1, data.rindex(b"\n") + 1
        replies = terminal.feed(data[:start])  # it may end a query that the last read began
        awaited = (line.text.split()[0][:4].encode() for line in self._ahead[:_MOST_COMPARED])
        if self._line or not self._ahead or any(word in data for word in awaited):
            return replies + terminal.feed(data[start:])
        self._release()
        terminal.tap(None)
        replies += terminal.feed(data[start:end])
        terminal.tap(self._hold)
        return replies + terminal.feed(data[end:])

    def output(self) -> Excerpt:
        echoed = (*self._echoed, *self._take_echoed())
        printed = self._terminal.output("".join(stroke.text for stroke in self._held))
        return printed._replace(echoed=echoed, doubtful=tuple(self._doubtful))

    # What to expect

    def _end_lines(
        self, later: list[str], submitted: bool, mode: LineMode | None, program_reads: bool
    ) -> None:
        """Expect the echo of the line that was being typed, and of any `later` ones."""
        typing, self._typing = self._typing, _Typing()
        cooked, raw = bool(mode and mode.cooked), bool(mode and not mode.cooked)
        found = self._find(typing.text, self._terminal.before_cursor()) if submitted else None
        self._line = self._input_line(typing, submitted, mode, found)
        if not cooked and program_reads and (found or not submitted):
            self._prompts.add(typing.prompt.strip())
        waiting = [text for text in map(_after_controls, later) if text.strip()]
        if not cooked or (mode and mode.echo):
            self._ahead += [_typed_ahead(text, False, needs_prompt=False) for text in waiting]
        if not program_reads and typing.text.strip() and not (found and raw):
            self._ahead.append(_typed_ahead(typing.text, submitted, needs_prompt=True))
        if not raw:
            self._ahead += [_typed_ahead(text, False, needs_prompt=True) for text in waiting]

    def _input_line(
        self, typing: _Typing, submitted: bool, mode: LineMode | None, found: _Found | None
    ) -> _InputLine:
        terminal = self._terminal
        row, before_cursor = terminal.place()[0], terminal.before_cursor()
        screen = dict(enumerate(terminal.frame().lines, row - terminal.cursor().row))
        last = row
        if not before_cursor and not screen[row] and self._is_full(row - 1):
            last -= 1
        elif len(screen[row]) > len(before_cursor) and not (mode and mode.cooked):
            while self._is_full(last) and screen.get(last + 1):
                last += 1
        rows = range(min(found.first_row if found else row, last), last + 1)
        editing = terminal.bracketed_paste
        shown, cooked = found is not None, bool(mode and mode.cooked)
        edited = (editing or self._edited) and not (cooked or terminal.alternate_screen)
        return _InputLine(
            typing, submitted, mode, editing, shown, rows, row, before_cursor, screen, edited
        )

    # Following what is printed

    def _hold(self, text: str) -> None:
        terminal, line = self._terminal, self._line
        stroke = _Stroke(text, *terminal.place(), terminal.bracketed_paste)
        if line and (len(self._held) > _MOST_HELD or self._editor_has_finished(line, stroke)):
            line = self._line = None
        if self._last_found and stroke.visible and stroke.row > self._last_found.rows[-1]:
            self._last_found = None
        last = self._held[-1] if self._held else None
        if last and last.text >= " " <= text and self._follows(last, stroke):
            last.text += text
        else:
            self._held.append(stroke)
        if text >= " ":
            last = self._held[-1]
            last.echoed = self._awaited_part(last) or (self._in_place(line, last) if line else "")
        elif text == "\n":
            if line and self._suggestion_has_gone(line, stroke.row):
                line = line._replace(rows=range(line.rows[0], stroke.row + 1))
            if line and stroke.row >= line.rows[-1]:
                self._end_input_line(line, stroke.row)
            if self._ahead and not self._line and self._held and self._held[-1] is stroke:
                self._end_other_line(stroke)
        watching = self._ahead or self._last_found
        if len(self._held) > 2 * _MOST_HELD or not (self._line or watching):
            self._release()
            terminal.tap(self._hold if watching else None)

    def _follows(self, first: _Stroke, second: _Stroke) -> bool:
        cells = (second.row - first.row) * self._terminal.columns + second.column - first.column
        return len(first.text) < _MOST_HELD and cells == text_width(first.text)

    def _editor_has_finished(self, line: _InputLine, coming: _Stroke) -> bool:
        """Whether the editor has handed the line over. If so, judge what it drew last."""
        if not line.editing or coming.editing or not coming.visible:
            return False
        # A shell may replace the prompt with a shorter one, and so move the line.
        last = next((each for each in reversed(self._held) if each.visible), None)
        typed = line.typing.text.strip()
        if last and last.editing and not last.echoed and last.text.rstrip().endswith(typed):
            last.echoed = typed
        # What was taken for the line's last rows may have been a toolbar or a menu.
        rows = range(line.rows[0], min(line.rows.stop, coming.row))
        if rows and rows != line.rows and self._is_unchanged(shorter := line._replace(rows=rows)):
            self._take_repaint(shorter, rows[-1])
        return True

    def _awaited_part(self, stroke: _Stroke) -> str:
        """Return what a stroke has of a line that an editor may draw in pieces, or again."""
        line, found = self._line, self._last_found
        awaited = self._ahead[:_MOST_COMPARED]
        if line and not line.shown and not (line.mode and line.mode.cooked):
            awaited.append(_typed_ahead(line.typing.text, False, needs_prompt=False))
        if not (awaited or found) or not (drawn := _squeezed(stroke.text)):
            return ""
        if found and drawn in _squeezed(found.typing.text):
            return stroke.text
        if self._terminal.alternate_screen:
            return ""
        # What starts a row is more likely an answer than a piece of a line after its prompt.
        may_be_piece = stroke.editing or stroke.column or stroke.text[0] == " "
        for text, _, squeezed, needs_prompt in awaited:
            is_part = drawn in squeezed if may_be_piece else drawn == squeezed
            if is_part and (stroke.editing or not needs_prompt):
                return stroke.text
            if stroke.editing and squeezed and text.strip() in stroke.text:
                return text.strip()
        return ""

    def _in_place(self, line: _InputLine, stroke: _Stroke) -> str:
        """Return what a stroke has of the input line, where that line stood or was typed."""
        typing = line.typing
        if stroke.row in line.rows and line.is_edited and not self._is_appended(line, stroke):
            was = "".join(line.screen.get(row, "") for row in line.rows)
            if stroke.visible and _squeezed(stroke.text) in _squeezed(was):
                return stroke.text
        offset = (typing.row - stroke.row) * self._terminal.columns + typing.column - stroke.column
        # No character is wider than two cells.
        if not -2 * len(typing.text) < offset < 2 * len(stroke.text):
            return ""
        if line.mode and line.mode.cooked and (line.shown or not line.mode.echo):
            return ""
        drawn = "".join(to_cells(stroke.text)[1][max(offset, 0) :]).rstrip()
        typed = "".join(to_cells(typing.text)[1][max(-offset, 0) :]).rstrip()
        return min(drawn, typed) if drawn.startswith(typed) or typed.startswith(drawn) else ""

    def _is_appended(self, line: _InputLine, stroke: _Stroke) -> bool:
        """Whether the first text after Enter goes on from the line's end, as no repaint does."""
        before = line.before_cursor
        return (
            (stroke.row, stroke.column) == (line.cursor_row, text_width(before))
            and not line.screen[stroke.row][len(before) :][:2].strip()
            and sum(each.visible for each in self._held) == 1
        )

    def _end_input_line(self, line: _InputLine, row: int) -> None:
        """Judge a line feed from the last row of the input line, or from below it."""
        typed = line.typing.text
        found = None
        if not line.shown and not (line.mode and line.mode.cooked and not line.mode.echo):
            found = self._find(typed)
            if (
                found
                and line.typing.row != -1
                and found.prompt.strip() != line.typing.prompt.strip()
            ):
                found = None
        if found:
            # The echo came late. An editor's or the kernel's is sure, but a password's is a fault.
            sure = line.editing or self._is_prompt(found) or bool(line.mode and line.mode.echo)
            self._drop_typed_ahead(typed, line)
            line = self._take_found(line.typing, found, row, line.submitted and sure, line.mode)
        elif row <= max(line.cursor_row, line.rows[-1]) and self._is_unchanged(line):
            self._take_repaint(line, row)
        elif not line.shown and any(stroke.echoed for stroke in self._held):
            return  # the echo has begun, and the editor only went down to its next row
        self._keep_watching(line)

    def _drop_typed_ahead(self, typed: str, line: _InputLine) -> None:
        """Stop awaiting a line once an editor has echoed it. After the kernel, one still may."""
        if self._ahead and self._ahead[-1].text == typed and not (line.mode and line.mode.cooked):
            self._ahead.pop()

    def _end_other_line(self, line_feed: _Stroke) -> None:
        # A long paste comes here for every line, so most are ruled out by a look at one row.
        in_row = _squeezed(self._terminal.row_text(line_feed.row) or "")
        may_go_on = self._is_full(line_feed.row - 1, _MOST_BLANKS_AT_A_WRAP)
        for index, ahead in enumerate(self._ahead[:_MOST_COMPARED]):
            if not (may_go_on or ahead.squeezed in in_row or "\n" in ahead.text):
                continue
            if not (found := self._find(ahead.text)):
                continue
            by_editor = line_feed.editing or any(s.editing for s in self._strokes_in(found))
            after_prompt = bool(found.prompt) and not found.prompt[-1].isalnum()
            sure = self._is_prompt(found) or (by_editor and after_prompt)
            if sure or not ahead.needs_prompt or _LIKE_A_PROMPT.search(found.prompt):
                del self._ahead[: index + 1]
                typing = _Typing(
                    ahead.text, found.first_row, text_width(found.prompt), found.prompt
                )
                removed = sure and ahead.submitted
                self._keep_watching(self._take_found(typing, found, line_feed.row, removed, None))
                if not self._line:
                    self._release()
                return

    def _keep_watching(self, line: _InputLine) -> None:
        """An editor that is still at work may paint the line again, or break it once more."""
        unfinished = bool(line.typing.text) or self._terminal.place()[0] < line.cursor_row
        self._line = (
            line if unfinished and line.editing and self._terminal.bracketed_paste else None
        )

    # Reading the screen

    def _find(self, typed: str, before_cursor: str | None = None) -> _Found | None:
        """Find typed text that ends on the cursor's row, however an editor has wrapped it."""
        terminal, rest = self._terminal, _squeezed(typed)
        row = terminal.place()[0]
        text = terminal.row_text(row) if before_cursor is None else before_cursor
        trailing = len(typed) - len(typed.rstrip())
        if text is not None and not text.strip() and self._is_full(row - 1, trailing):
            row -= 1
            text = terminal.row_text(row)
        whole = len(rest)
        while rest and text is not None:
            if not _common_end(_squeezed(text), rest):
                text = _RIGHT_PROMPT.sub("", text)
            shown = _squeezed(text)
            if shown.endswith(rest):
                return _Found(row, _start_of(text, len(shown) - len(rest)))
            count = _common_end(shown, rest)
            if not count and (shown or len(rest) == whole):
                return None
            rest, row = rest[: len(rest) - count], row - 1
            text = terminal.row_text(row)
        # Its start has scrolled away, if it is that long.
        scrolled = rest and whole - len(rest) >= (terminal.rows - 1) * terminal.columns // 2 > 0
        return _Found(row, "") if scrolled else None

    def _is_full(self, row: int, blanks: int = 0) -> bool:
        """Whether a row reaches the edge, but for one cell that a wide character may leave."""
        text = self._terminal.row_text(row) or ""
        return bool(text) and text_width(text) + blanks >= self._terminal.columns - 1

    def _is_prompt(self, found: _Found) -> bool:
        prompt = found.prompt
        if not prompt and self._is_full(found.first_row - 1):
            prompt = self._terminal.row_text(found.first_row - 1) or ""
        return bool(prompt.strip()) and prompt.strip() in self._prompts

    def _suggestion_has_gone(self, line: _InputLine, row: int) -> bool:
        """Whether the editor leaves `row` having erased all that wrapped on after the typing."""
        if not (line.shown and line.typing.text and line.cursor_row == row < line.rows[-1]):
            return False
        left = "".join(self._terminal.row_text(each) or "" for each in range(row, line.rows.stop))
        return left == line.before_cursor.rstrip()

    def _is_unchanged(self, line: _InputLine) -> bool:
        """Whether the line reads as it did. A suggestion after the cursor may have gone."""
        for row in line.rows:
            was, now = line.screen.get(row, ""), self._terminal.row_text(row)
            kept = line.before_cursor.rstrip() if row == line.cursor_row else was
            if now is not None and not (
                now.startswith(kept) and _squeezed(now[len(kept) :]) in _squeezed(was[len(kept) :])
            ):
                return False
        return True

    # Taking the echo out

    def _strokes_in(self, found: _Found) -> list[_Stroke]:
        """Return the last strokes, back to one that lies above what was found."""
        start = len(self._held)
        while start and self._held[start - 1].row >= found.first_row:
            start -= 1
        return self._held[start:]

    def _take_found(
        self, typing: _Typing, found: _Found, row: int, remove: bool, mode: LineMode | None
    ) -> _InputLine:
        """Deal with a line that has just been echoed, and return it for what may follow."""
        strokes = [stroke for stroke in self._held if found.first_row <= stroke.row <= row]
        width = text_width(found.prompt)
        line = self._input_line(typing, remove, mode, found)
        # If it fills its last row, an editor goes on to the next before it breaks the line.
        line = line._replace(rows=range(found.first_row, row + 1), before_cursor="")
        line = line._replace(cursor_row=row + self._is_full(row))
        self._last_found = None if mode and mode.cooked else line
        if not remove:
            for stroke in strokes:
                if stroke.visible and set(_squeezed(stroke.text)).isdisjoint(typing.text):
                    continue
                skipped = width - stroke.column if stroke.row == found.first_row else 0
                cells = to_cells(stroke.text)[1] if stroke.text >= " " else [stroke.text]
                stroke.echoed = "".join(cells[max(skipped, 0) * (stroke.text >= " ") :])
            return line
        prompted = [
            s for s in strokes if s.visible and (s.row, s.column) < (found.first_row, width)
        ]
        self._remove(strokes, found.prompt + typing.text)
        if prompted and self._line is None:
            self._held.append(_Stroke(found.prompt + "\n", found.first_row - 1, 0, False))
        return line

    def _take_repaint(self, line: _InputLine, row: int) -> None:
        strokes = [stroke for stroke in self._held if line.rows[0] <= stroke.row <= row]
        repainted = [stroke for stroke in strokes if stroke.visible]
        if line.mode and line.mode.cooked and repainted:
            return  # no line editor works in this mode
        was = "".join(line.screen.get(each, "") for each in line.rows)
        if not line.submitted:
            for stroke in strokes:
                stroke.echoed = stroke.text if _squeezed(stroke.text) in _squeezed(was) else ""
            return
        self._edited = False
        if repainted and not (line.shown or line.editing or line.is_edited):
            self._doubtful.append(readable("".join(stroke.text for stroke in strokes)))
        if repainted:
            self._take_rows_above(line)
        self._remove(strokes, was)
        self._input_rows.update(line.screen.get(each, "") for each in line.rows)

    def _take_rows_above(self, line: _InputLine) -> None:
        """Remove the rows that were redrawn unchanged, from the input line upwards."""
        row = line.rows[0] - 1
        while (was := line.screen.get(row)) is not None and was == self._terminal.row_text(row):
            strokes = [stroke for stroke in self._held if stroke.row == row]
            if not strokes or any(_squeezed(each.text) not in _squeezed(was) for each in strokes):
                return
            if was and was not in self._input_rows:
                self._doubtful.append(was)
            self._held = [stroke for stroke in self._held if stroke.row != row]
            self._terminal.forget_painted(row)
            row -= 1

    def _remove(self, strokes: list[_Stroke], text: str) -> None:
        """Remove those strokes that drew a part of `text`. The last is the line feed."""
        whole = _squeezed(text)
        echo = {id(stroke) for stroke in strokes if _squeezed(stroke.text) in whole}
        for row in {stroke.row for stroke in strokes if stroke.visible and id(stroke) in echo}:
            self._terminal.forget_painted(row)
        self._held = [stroke for stroke in self._held if id(stroke) not in echo]
        # What the program printed meanwhile must not run into its next line.
        if not readable("".join(stroke.text for stroke in self._held) or "\n").endswith("\n"):
            self._held += strokes[-1:] if any(stroke.visible for stroke in self._held) else []

    def _take_echoed(self) -> list[str]:
        """Return the held stretches that may be echo, and keep them out of the painted rows."""
        for stroke in self._held:
            if stroke.visible and stroke.echoed:
                start = stroke.column + text_width(stroke.text.partition(stroke.echoed)[0])
                columns = self._terminal.columns
                cells = [""] * start + list(to_cells(stroke.echoed)[1])
                for row, first in enumerate(range(0, len(cells), columns), stroke.row):
                    if in_row := "".join(cells[first : first + columns]).strip():
                        self._doubt_painted(row, in_row)
        groups = groupby(self._held, lambda stroke: bool(stroke.echoed))
        texts = ("".join(stroke.echoed for stroke in group) for _, group in groups)
        return [text for text in map(readable, texts) if text.strip()]

    def _doubt_painted(self, row: int, echoed: str) -> None:
        for was, now in self._terminal.forget_painted(row, echoed):
            if _squeezed(now.replace(echoed, "")) not in _squeezed(was):
                self._doubtful.append(now)  # more than the echo has changed in it

    def _release(self) -> None:
        self._echoed += self._take_echoed()
        self._terminal.add_output("".join(stroke.text for stroke in self._held))
        self._held = []


def _typed_ahead(text: str, submitted: bool, needs_prompt: bool) -> _TypedAhead:
    return _TypedAhead(text, submitted, _squeezed(text), needs_prompt)


def _after_controls(typed: str) -> str:
    """What a control does to a line is unknown, so only the text after the last one is sought."""
    return _UP_TO_CONTROL.sub("", typed, count=1) if not typed.isprintable() else typed


def _squeezed(text: str) -> str:
    """Leave out blanks and controls, which editors add and drop as they wrap a line."""
    return "".join(text.split()) if len(text) > 1 or text >= " " else ""


def _common_end(first: str, second: str) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _start_of(text: str, count: int) -> str:
    """Return a text up to the character after so many that are not blank."""
    places = [index for index, character in enumerate(text) if not character.isspace()]
    return text[: places[count]]
