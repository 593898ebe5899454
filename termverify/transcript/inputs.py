"""What can be sent to a program. Coordinates count from 0.

Each type ends in a constant `kind`, because tuples with equal fields would otherwise be equal.
"""

from typing import Literal, NamedTuple

MODIFIERS = ("Control", "Alt", "Shift", "Meta")
NAMED_KEYS = (
    *("Enter", "Tab", "Escape", "Backspace", "Delete", "Insert"),
    *("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End", "PageUp", "PageDown"),
    *(f"F{number}" for number in range(1, 13)),
)
MouseButton = Literal["left", "middle", "right"]


class Text(NamedTuple):
    """Characters as typed. Empty text sends nothing, and only asks for another observation."""

    text: str
    kind: Literal["text"] = "text"


class Paste(NamedTuple):
    text: str
    kind: Literal["paste"] = "paste"


class Key(NamedTuple):
    """One chord: modifiers in the order of MODIFIERS, then a base.

    The base is one of NAMED_KEYS or, after Control, Alt or Meta, a lower-case letter, a digit,
    ASCII punctuation or `Space`.
    """

    keys: tuple[str, ...]
    kind: Literal["key"] = "key"


class Resize(NamedTuple):
    columns: int
    rows: int
    kind: Literal["resize"] = "resize"


class Mouse(NamedTuple):
    action: Literal["press", "release", "move", "scroll"]
    column: int
    row: int
    button: MouseButton | None = None
    delta: int = 0
    """Notches of the wheel; negative is up."""
    kind: Literal["mouse"] = "mouse"


class Advance(NamedTuple):
    delta_ms: int
    kind: Literal["advance"] = "advance"


class Signal(NamedTuple):
    name: str
    """With its prefix: `SIGTERM`."""
    kind: Literal["signal"] = "signal"


class Clipboard(NamedTuple):
    """Only in transcripts that others wrote; no step sends it."""

    text: str
    kind: Literal["clipboard"] = "clipboard"


class Stop(NamedTuple):
    kind: Literal["stop"] = "stop"


Input = Text | Paste | Key | Resize | Mouse | Advance | Signal | Clipboard | Stop

NOTHING = Text("")
ENTER = Key(("Enter",))
ESCAPE = Key(("Escape",))


def describe(sent: Input) -> str:
    """Word an input as the step that would send it."""
    match sent:
        case Text(text):
            return f"type {quote(text)}" if text else "no input"
        case Paste(text):
            return f"paste {quote(text)}"
        case Key(keys):
            return "press " + chord_name(keys)
        case Resize(columns, rows):
            return f"resize {columns}x{rows}"
        case Mouse(action, column, row, button, delta):
            what = f"scroll {delta}" if action == "scroll" else f"mouse {action} {button or ''}"
            return f"{what.rstrip()} at row {row + 1}, column {column + 1}"
        case Advance(delta_ms):
            return f"advance {delta_ms}ms"
        case Signal(name):
            return "signal " + name.removeprefix("SIG")
    return sent.kind


def chord_name(keys: tuple[str, ...]) -> str:
    """Spell a chord as scenarios usually do: `Ctrl+Up`."""
    return "+".join("Ctrl" if key == "Control" else key.removeprefix("Arrow") for key in keys)


def quote(text: str) -> str:
    """Put text in double quotes, on one line. It is never cut, so secrets can still be found."""
    return '"' + text.replace("\n", "\\n") + '"'
