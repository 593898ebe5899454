"""Colour for the console, and the question of whether a stream should get any."""

import os
import sys
from collections.abc import Callable
from typing import TextIO

from termverify.transcript.observation import Style

Paint = Callable[[str, str | Style], str]
"""Colours a text by its role, or by its style on a program's screen."""

_ROLES = {"bad": "1;31", "good": "32", "warn": "33", "faint": "2", "strong": "1", "removed": "31"}
_ATTRIBUTES = {"bold": 1, "dim": 2, "italic": 3, "underline": 4, "reverse": 7, "strike": 9}


def is_lively(stream: TextIO) -> bool:
    """Say whether a stream is a terminal that takes colour and live progress."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not stream.isatty():
        return False
    # The old Windows console prints escape sequences as they are.
    return sys.platform != "win32" or any(name in os.environ for name in ("WT_SESSION", "TERM"))


def plain(text: str, look: str | Style) -> str:
    return text


def colored(text: str, look: str | Style) -> str:
    codes = _ROLES[look] if isinstance(look, str) else _codes(look)
    return f"\x1b[{codes}m{text}\x1b[0m" if codes and text else text


def _codes(style: Style) -> str:
    codes = [str(code) for name, code in _ATTRIBUTES.items() if getattr(style, name)]
    colors = ((30, style.fg), (40, style.bg))
    return ";".join(codes + [_color(base, color) for base, color in colors if color is not None])


def _color(base: int, color: int | str) -> str:
    if isinstance(color, str):
        return f"{base + 8};2;" + ";".join(map(str, bytes.fromhex(color[1:])))
    return str(base + color) if color < 8 else f"{base + 8};5;{color}"
