"""Places a row's text on the grid, in true colours, for the formats that draw screens."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from termverify.report.cells import stretches
from termverify.report.escape import one_line
from termverify.screen.palette import DEFAULT_BACKGROUND, DEFAULT_FOREGROUND, color_hex
from termverify.screen.width import clusters, known_narrow
from termverify.transcript.observation import Span, Style


class Run(NamedTuple):
    """Characters of one cell each, or else a single cluster."""

    text: str
    style: Style
    cluster_width: int | None = None


def runs(line: str, spans: Sequence[Span]) -> Iterator[Run]:
    for text, style in stretches(one_line(line), spans):
        if text.isascii() or known_narrow(text):
            yield Run(text, style)
            continue
        for simple, cells in groupby(clusters(text), lambda cell: len(cell[0]) == cell[1] == 1):
            if simple:
                yield Run("".join(character for character, _ in cells), style)
            else:
                yield from (Run(cluster, style, width) for cluster, width in cells)


def colors(style: Style) -> tuple[str, str]:
    """Return the foreground and the background as they are seen: reversed, and dimmed."""
    ink = style.fg
    if style.bold and isinstance(ink, int) and ink < 8:
        ink += 8  # As in xterm. Programs count on it: dialog draws bold white on white.
    fg = DEFAULT_FOREGROUND if ink is None else color_hex(ink)
    bg = DEFAULT_BACKGROUND if style.bg is None else color_hex(style.bg)
    if style.reverse:
        fg, bg = bg, fg
    if style.dim:
        channels = zip(bytes.fromhex(fg[1:]), bytes.fromhex(bg[1:]), strict=True)
        fg = "#" + bytes((3 * front + 2 * back) // 5 for front, back in channels).hex()
    return fg, bg


def font_css(style: Style) -> str:
    lines = ["underline"] * style.underline + ["line-through"] * style.strike
    return (
        "font-weight:bold;" * style.bold
        + "font-style:italic;" * style.italic
        + (f"text-decoration:{' '.join(lines)};" if lines else "")
    )
