"""What a recording is made of: each input, with the screen before and after it."""

from typing import NamedTuple

from termverify.transcript.inputs import Input, Paste, Text
from termverify.transcript.observation import Cursor, Exit, Frame, Observation

_MOST_OUTPUT_KEPT = 20_000


class ScreenState(NamedTuple):
    """What the program showed at one time, and what it had printed since the last input."""

    frame: Frame = Frame((), 0, 0)
    cursor: Cursor = Cursor()
    output: str = ""
    exit: Exit | None = None
    alternate: bool = False
    prompt: str = ""
    """The cursor's line, up to the cursor."""
    files: tuple[tuple[str, str], ...] = ()
    """Once the program has exited, paths with the lines that it wrote there."""

    @property
    def text(self) -> str:
        return "\n".join(self.frame.lines)

    @property
    def cursor_row(self) -> str:
        return "".join(self.frame.lines[self.cursor.row : self.cursor.row + 1])


def state_of(seen: Observation) -> ScreenState:
    output = seen.output.text[-_MOST_OUTPUT_KEPT:] if seen.output else ""
    files = [(path, file.content.text) for path, file in (seen.files or {}).items() if file.content]
    return ScreenState(
        seen.frame or ScreenState().frame, seen.cursor, output, seen.exit, files=tuple(files)
    )


class RecordedInput(NamedTuple):
    """One input, with the program before it and just before the next."""

    sent: Input | None
    """None for the start."""
    before: ScreenState = ScreenState()
    after: ScreenState = ScreenState()
    cooked: bool = False
    echo: bool = False
    seconds: float = 0.0
    """How long the program went on printing."""
    secret: bool = False

    @property
    def text(self) -> str:
        return self.sent.text if isinstance(self.sent, Text | Paste) else ""

    @property
    def echoed(self) -> bool:
        """Whether its text was put on the screen, as opposed to being taken for a command."""
        before, after, text = self.before, self.after, self.text
        if not text or self.cooked:
            return bool(text) and self.echo
        if text == " ":
            return after.prompt == before.prompt + " "
        if after.prompt.endswith(text) and after.cursor_row != before.cursor_row:
            return True
        rows = zip(before.frame.lines, after.frame.lines, strict=False)
        return any(_gained(old, new, text) for old, new in rows if old != new)


def _gained(old: str, new: str, text: str) -> bool:
    old, new = old.replace(" ", ""), new.replace(" ", "")
    places = (at for at in range(len(old) + 1) if new.startswith(text, at))
    return any(new[:at] + new[at + len(text) :] == old for at in places)
