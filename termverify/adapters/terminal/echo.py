"""Keeps the echo of a submitted line out of `output`.

The echo of typing comes before Enter, when `output` starts afresh. But line editors paint the
line once more after Enter, and a line that was typed ahead is echoed again at the next prompt.
"""

from termverify.screen.terminal import Terminal
from termverify.transcript.observation import Excerpt

_MOST_LINES_WATCHED = 1000
_TALLEST_PROMPT = 10


class EchoFilter:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._prompts: set[str] = set()
        self._typed = ""
        self._repaint: str | None = None
        self._row = 0
        self._typed_ahead = ""
        self._lines_left = 0
        self._kept = ""

    def start_output(self, typed: str = "") -> None:
        """Begin `output` afresh, before any input but Enter."""
        self._terminal.clear_output()
        self._typed = typed
        self._repaint, self._typed_ahead, self._kept = None, "", ""

    def start_output_at_enter(self, program_reads: bool) -> None:
        typed, line = self._typed.rstrip(" "), self._terminal.cursor_line().rstrip(" ")
        self.start_output()
        self._repaint, self._row = line, self._terminal.cursor().row
        self._lines_left = _MOST_LINES_WATCHED
        if not program_reads:
            self._typed_ahead = typed
        elif typed and line.endswith(typed) and line != typed:
            self._prompts.add(line.removesuffix(typed))

    def feed(self, data: bytes) -> bytes:
        """Feed the terminal, a line at a time for as long as a line may turn out to be echo."""
        replies, start = b"", 0
        while (self._repaint is not None or self._typed_ahead) and self._lines_left:
            end = data.find(b"\n", start)
            if end < 0:
                break
            replies += self._terminal.feed(data[start:end])
            is_echo = self._drops_line()
            replies += self._terminal.feed(b"\n")
            if is_echo:
                self._terminal.clear_output()
            start = end + 1
            self._lines_left -= 1
        return replies + self._terminal.feed(data[start:])

    def output(self) -> Excerpt:
        printed = self._terminal.output()
        return printed._replace(text=self._kept + printed.text) if self._kept else printed

    def _drops_line(self) -> bool:
        line = self._terminal.line_at_cursor()
        if self._repaint is not None:
            row = self._terminal.cursor().row
            # The text must be on its old row: elsewhere, it is the program's answer.
            unchanged = row == self._row and line == self._repaint
            if not self._row - _TALLEST_PROMPT < row < self._row:
                self._repaint = None
            if unchanged and (line or not self._terminal.output().text.strip()):
                return True
        if self._typed_ahead and line.endswith(self._typed_ahead):
            prompt = line.removesuffix(self._typed_ahead)
            if prompt in self._prompts or (prompt and self._terminal.bracketed_paste):
                self._kept = self.output().text.rstrip(" ").removesuffix(self._typed_ahead) + "\n"
                self._typed_ahead = ""
                return True
        return False
