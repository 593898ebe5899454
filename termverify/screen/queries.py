"""Answers to a program's questions. They depend only on the theme, the size and what it printed."""

import re

from termverify.screen.device import Device
from termverify.screen.modes import ANSI_MODES, PRIVATE_MODES
from termverify.screen.palette import color_hex, default_colors
from termverify.screen.pen import PROTECTED, sgr_parameters, style_of

CSI, DCS, OSC, ST = "\x1b[", "\x1bP", "\x1b]", "\x1b\\"

# By the query's private marker, number and final byte.
FIXED_ANSWERS = {
    "0c": CSI + "?62;22c",  # a VT220 with colour
    ">0c": CSI + ">1;10;0c",
    "=0c": DCS + "!|00000000" + ST,
    ">0q": DCS + ">|TermVerify" + ST,
    "5n": CSI + "0n",
    "11t": CSI + "1t",  # the window is open
    "13t": CSI + "3;0;0t",
}
_CELL_WIDTH, _CELL_HEIGHT = 8, 16
_CAPABILITIES = {b"TN": b"xterm-256color", b"Co": b"256", b"colors": b"256", b"RGB": b"8"}


def answer(device: Device, text: str) -> None:
    device.replies.append(text)


def cursor_position(device: Device, marker: str) -> None:
    row, column = device.position()
    answer(device, f"{CSI}{marker}{row};{column}R")


def ansi_mode(device: Device, mode: int) -> None:
    state = (1 if mode in device.modes.ansi else 2) if mode in ANSI_MODES else 0
    answer(device, f"{CSI}{mode};{state}$y")


def private_mode(device: Device, mode: int) -> None:
    state = (1 if device.private_mode_is_on(mode) else 2) if mode in PRIVATE_MODES else 0
    answer(device, f"{CSI}?{mode};{state}$y")


def kitty_flags(device: Device) -> None:
    answer(device, f"{CSI}?{device.modes.kitty_flags}u")


def modify_other_keys(device: Device) -> None:
    answer(device, f"{CSI}>4;{device.modes.modify_other_keys}m")


def color_scheme(device: Device) -> None:
    answer(device, f"{CSI}?997;{2 if device.theme == 'light' else 1}n")


def size(device: Device, query: int) -> None:
    """Give the window's or screen's size in pixels (14, 15) or cells (18, 19), or a cell's (16)."""
    height, width = (1, 1) if query == 16 else (device.rows, device.columns)
    if query < 18:
        height, width = height * _CELL_HEIGHT, width * _CELL_WIDTH
    answer(device, f"{CSI}{query - 10};{height};{width}t")


def setting(device: Device, name: str) -> None:
    value = {
        "m": _with_colons(sgr_parameters(style_of(device.pen))),
        "r": f"{device.top + 1};{device.bottom + 1}",
        "s": f"{device.left + 1};{device.right + 1}",
        " q": str(device.cursor_shape or 2),
        '"q': "1" if device.pen & PROTECTED else "0",
        '"p': "62;1",
    }.get(name)
    answer(device, DCS + ("0$r" if value is None else f"1$r{value}{name}") + ST)


def _with_colons(parameters: str) -> str:
    """Spell colours as xterm does in its answers, by which programs detect 24-bit colour."""
    direct = re.sub(r"\b([34]8);2;(\d+);(\d+);", r"\1:2::\2:\3:", parameters)
    return re.sub(r"(?<=;)([34]8);5;", r"\1:5:", direct)


def capabilities(names: str) -> str:
    """Return the answers to a request for terminfo entries, whose names are in hexadecimal."""
    known = {name.hex(): value.hex().upper() for name, value in _CAPABILITIES.items()}
    answers = []
    for name in names.split(";"):
        if name.lower() in known:
            answers.append(f"1+r{name}={known[name.lower()]}")
        else:
            # Anything but a name would be typed into the program.
            answers.append("0+r" + ("" if name.lower().strip("0123456789abcdef") else name))
    return "".join(DCS + text + ST for text in answers)


def colors(device: Device, command: int, fields: list[str], terminator: str) -> None:
    """Answer the `?` fields of a palette (4) or default colour (10 to 12) string."""
    if command == 4:
        indexes = set(map(str, range(256)))
        asked = [
            (f"4;{index}", color_hex(int(index)))
            for index, value in zip(fields[::2], fields[1::2], strict=False)
            if value == "?" and index in indexes
        ]
    else:
        foreground, background = default_colors(device.theme)
        defaults = {10: foreground, 11: background, 12: foreground}
        asked = [
            (str(number), defaults[number])
            for number, value in enumerate(fields, command)
            if value == "?" and number in defaults
        ]
    for name, color in asked:
        channels = "/".join(color[start : start + 2] * 2 for start in (1, 3, 5))
        answer(device, f"{OSC}{name};rgb:{channels}{terminator}")
