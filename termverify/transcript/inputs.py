"""What can be sent to a program. Coordinates count from 0.

Each type ends in a constant `kind`, because tuples with equal fields would otherwise be equal.
"""

from typing import Any, Literal, NamedTuple, assert_never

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


def as_step(sent: Input) -> dict[str, Any]:
    """Return the step that sends an input, as data for a scenario file.

    Its text has yet to go through `unbind`. A mouse press and its release give the same `click`.
    """
    match sent:
        case Text(text):
            return {"type": text}
        case Paste(text):
            return {"paste": text}
        case Key():
            return {"press": key_name(sent)}
        case Resize(columns, rows):
            return {"resize": f"{columns}x{rows}"}
        case Mouse(action, column, row, button, delta):
            cell: dict[str, Any] = {"row": row + 1, "column": column + 1}
            if action == "scroll":
                return {"scroll": cell | {"lines": delta}}
            return {"click": cell | ({} if button in ("left", None) else {"button": button})}
        case Advance(delta_ms):
            return {"advance": f"{delta_ms}ms"}
        case Signal(name):
            return {"signal": name.removeprefix("SIG")}
        case Clipboard(text):
            return {"clipboard": text}
        case Stop():
            return {"stop": True}
        case _:
            assert_never(sent)


def describe(sent: Input) -> str:
    """Word an input for a message: `type "milk"`, `press Ctrl+C`."""
    if isinstance(sent, Mouse):
        action, column, row, button, delta = sent[:5]
        what = f"scroll {delta}" if action == "scroll" else f"mouse {action} {button or ''}"
        return f"{what.rstrip()} at row {row + 1}, column {column + 1}"
    return "no input" if sent == NOTHING else describe_step(as_step(sent))


def describe_step(step: dict[str, Any]) -> str:
    """Word a step on one line, going by its first key."""
    action, value = next(iter(step.items()))
    if action in ("type", "submit", "paste"):
        value = quote(value)
    elif action == "press" and isinstance(value, list):
        value = ", ".join(value)
    times = f" {step['times']} times" if "times" in step else ""
    return (action if value is True else f"{action} {value}") + times


def key_name(key: Key | Text) -> str:
    """Spell a chord, or one character, as `press` takes it: `Ctrl+C`, `Up`, `Space`, `q`."""
    if isinstance(key, Text):
        return "Space" if key.text == " " else key.text
    return chord_name(key.keys)


def chord_name(keys: tuple[str, ...]) -> str:
    *modifiers, base = keys
    if "Control" in modifiers and len(base) == 1:
        base = base.upper()
    names = ["Ctrl" if modifier == "Control" else modifier for modifier in modifiers]
    return "+".join([*names, base.removeprefix("Arrow")])


def quote(text: str) -> str:
    """Put text in double quotes, on one line. It is never cut, so secrets can still be found."""
    return '"' + text.replace("\n", "\\n") + '"'
