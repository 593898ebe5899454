"""Mouse events as the bytes that a terminal sends for them."""

from termverify.errors import InputError
from termverify.screen.modes import (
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
_OFFSET = 32
_MOST_NOTCHES = 100_000


def encode_mouse(event: Mouse, modes: Modes) -> bytes:
    """Return an event's report, which is empty for a release that the program did not ask for."""
    if not modes.private & MOUSE_TRACKING:
        raise InputError("the mouse cannot be used: the program has not turned on mouse reporting")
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
    raise InputError("the mouse cannot be moved: the program has not asked for such motion")


def _report(button: int, event: Mouse, modes: Modes) -> bytes:
    column, row = event.column + 1, event.row + 1
    released = event.action == "release"
    if MOUSE_SGR in modes.private:
        return f"\x1b[<{button};{column};{row}{'m' if released else 'M'}".encode()
    code = _OFFSET + (_NO_BUTTON if released else button)
    if MOUSE_URXVT in modes.private:
        return f"\x1b[{code};{column};{row}M".encode()
    encoding, reach = ("utf-8", 2015) if MOUSE_UTF8 in modes.private else ("latin-1", 223)
    if max(column, row) > reach:
        raise InputError(
            f"row {row}, column {column} is out of the mouse's reach: the encoding that the "
            f"program chose ends at {reach}"
        )
    return f"\x1b[M{code:c}{_OFFSET + column:c}{_OFFSET + row:c}".encode(encoding)
