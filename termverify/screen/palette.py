"""The colours that the terminal says it has: xterm's palette, in a dark or a light theme."""

from typing import Literal

Theme = Literal["dark", "light"]

_HUES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
COLOR_NAMES = {
    name: index for index, name in enumerate((*_HUES, *(f"bright_{hue}" for hue in _HUES)))
}
_NAMED = (
    *("#000000", "#cd0000", "#00cd00", "#cdcd00", "#0000ee", "#cd00cd", "#00cdcd", "#e5e5e5"),
    *("#7f7f7f", "#ff0000", "#00ff00", "#ffff00", "#5c5cff", "#ff00ff", "#00ffff", "#ffffff"),
)
_CUBE_LEVELS = ("00", "5f", "87", "af", "d7", "ff")


def default_colors(theme: str) -> tuple[str, str]:
    """Return the foreground and the background."""
    return ("#000000", "#ffffff") if theme == "light" else ("#e5e5e5", "#000000")


def color_hex(color: int | str) -> str:
    """Return a palette index, or a colour that is `#rrggbb` already, as `#rrggbb`."""
    if isinstance(color, str):
        return color
    if color < 16:
        return _NAMED[color]
    if color < 232:
        return "#" + "".join(_CUBE_LEVELS[(color - 16) // step % 6] for step in (36, 6, 1))
    return "#" + f"{8 + 10 * (color - 232):02x}" * 3
