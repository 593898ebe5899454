"""Mouse and focus events as the bytes that a terminal sends for them."""

from termverify.errors import InputError
from termverify.screen.modes import (
    FOCUS_REPORTS,
    MOUSE_ANY,
    MOUSE_BUTTON,
    MOUSE_SGR,
    MOUSE_TRACKING,
    MOUSE_URXVT,
    MOUSE_UTF8,
    MOUSE_X10,
    Modes,
)
from termverify.transcript.inputs import Mouse

_BUTTONS = {"left": 0, "middle": 1, "right": 2}
_NO_BUTTON, _MOTION, _WHEEL_UP, _WHEEL_DOWN = 3, 32, 64, 65
_MODIFIER_BITS = {"Shift": 4, "Alt": 8, "Meta": 8, "Control": 16}
_OFFSET = 32
_MOST_NOTCHES = 100_000


def encode_focus(focused: bool, modes: Modes) -> bytes:
    if FOCUS_REPORTS not in modes.private:
        raise InputError("the focus cannot change: the program has not turned on focus reporting")
    return b"\x1b[I" if focused else b"\x1b[O"


def encode_mouse(event: Mouse, modes: Modes) -> bytes:
    """Return an event's report, or nothing for a part of a click or drag that was not asked for."""
    if not modes.private & MOUSE_TRACKING:
        raise InputError("the mouse cannot be used: the program has not turned on mouse reporting")
    if event.modifiers and MOUSE_X10 in modes.private:
        raise InputError("modifiers cannot be sent: the program asked only for clicks (mode 9)")
    if event.action == "scroll":
        return _scroll(event, modes)
    if event.action == "move":
        return _move(event, modes)
    if event.action == "release" and MOUSE_X10 in modes.private:
        return b""
    return _report(_BUTTONS[event.button or "left"], event, modes)


def _scroll(event: Mouse, modes: Modes) -> bytes:
    if MOUSE_X10 in modes.private:
        raise InputError("the wheel cannot be used: the program asked only for clicks (mode 9)")
    if abs(event.delta) > _MOST_NOTCHES:
        raise InputError(f"one scroll is limited to {_MOST_NOTCHES:,} notches")
    return _report(_WHEEL_UP if event.delta < 0 else _WHEEL_DOWN, event, modes) * abs(event.delta)


def _move(event: Mouse, modes: Modes) -> bytes:
    if MOUSE_ANY in modes.private or (event.button and MOUSE_BUTTON in modes.private):
        button = _BUTTONS[event.button] if event.button else _NO_BUTTON
        return _report(_MOTION + button, event, modes)
    if not event.button:
        raise InputError("the mouse cannot be moved: the program has not asked for such motion")
    if MOUSE_X10 in modes.private:
        raise InputError("the mouse cannot drag: the program asked only for clicks (mode 9)")
    return b""


def _report(button: int, event: Mouse, modes: Modes) -> bytes:
    column, row = event.column + 1, event.row + 1
    released = event.action == "release"
    held = sum({_MODIFIER_BITS[name] for name in event.modifiers})
    if MOUSE_SGR in modes.private:
        return f"\x1b[<{button + held};{column};{row}{'m' if released else 'M'}".encode()
    code = _OFFSET + held + (_NO_BUTTON if released else button)
    if MOUSE_URXVT in modes.private:
        return f"\x1b[{code};{column};{row}M".encode()
    encoding, reach = ("utf-8", 2015) if MOUSE_UTF8 in modes.private else ("latin-1", 223)
    if max(column, row) > reach:
        raise InputError(
            f"row {row}, column {column} is out of the mouse's reach: the encoding that the "
            f"program chose ends at {reach}"
        )
    return f"\x1b[M{code:c}{_OFFSET + column:c}{_OFFSET + row:c}".encode(encoding)
