"""Draws a program's screen: as text for the console, and as coloured cells for SVG and HTML."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from termverify.report.escape import one_line
from termverify.report.text import Paint, plain, width
from termverify.screen.palette import DEFAULT_BACKGROUND, DEFAULT_FOREGROUND, color_hex
from termverify.screen.width import clusters, known_narrow
from termverify.transcript.observation import Frame, Span, Style
from termverify.verdict.results import Screenshot

DEFAULT_STYLE = Style()
_SHORTEST_RULE = 16


def spans_of(frame: Frame, row: int) -> tuple[Span, ...]:
    return frame.spans[row] if frame.spans and row < len(frame.spans) else ()


def stretches(line: str, spans: Sequence[Span]) -> Iterator[tuple[str, Style]]:
    """Cover a line from its start, with the styled blanks that were stripped from its end."""
    done = 0
    for start, end, style in spans:
        line = line.ljust(end)
        if start > done:
            yield line[done:start], DEFAULT_STYLE
        if end > done:
            yield line[max(start, done) : end], style
            done = end
    if done < len(line):
        yield line[done:], DEFAULT_STYLE


def render_text(screenshot: Screenshot) -> str:
    """Return the rows of a screen, one a line, without the blank ones at its foot."""
    return "\n".join(map(one_line, screenshot.frame.lines)).rstrip("\n") + "\n"


def boxed(screenshot: Screenshot, paint: Paint = plain) -> str:
    """Draw a screen with row numbers and the cursor, leaving blank stretches out."""
    frame, cursor = screenshot
    rows = {row: _painted(frame, row, paint) for row, line in enumerate(frame.lines) if line}
    rule = max([_SHORTEST_RULE, *(width(one_line(frame.lines[row])) for row in rows)])
    footer = ""
    if cursor.visible and cursor.row < len(frame.lines):
        gap = cursor.column - width(one_line(frame.lines[cursor.row]))
        if gap >= 0:
            rows[cursor.row] = rows.get(cursor.row, "") + " " * gap + "▌"
        else:
            footer = f"─ cursor at row {cursor.row + 1}, column {cursor.column + 1} "
    header = f"─ {frame.columns}x{frame.rows}{'' if any(frame.lines) else ', blank'} "
    lines = [paint(f"     ┌{header:─<{rule}}", "faint")]
    previous = min(rows, default=0)
    for row in sorted(rows):
        if row - previous > 1:
            lines.append(paint(f"{row if row - previous == 2 else '⋮':>4} │", "faint"))
        lines.append(paint(f"{row + 1:>4} │", "faint") + rows[row])
        previous = row
    return "\n".join([*lines, paint(f"     └{footer:─<{rule}}", "faint")])


def _painted(frame: Frame, row: int, paint: Paint) -> str:
    line = one_line(frame.lines[row])
    spans = [span._replace(end=min(span.end, len(line))) for span in spans_of(frame, row)]
    return "".join(paint(text, style) for text, style in stretches(line, spans))


class CellRun(NamedTuple):
    """Characters of one cell each, or else a single cluster."""

    text: str
    style: Style
    cluster_width: int | None = None


def runs(line: str, spans: Sequence[Span]) -> Iterator[CellRun]:
    for text, style in stretches(one_line(line), spans):
        if text.isascii() or known_narrow(text):
            yield CellRun(text, style)
            continue
        for simple, cells in groupby(clusters(text), lambda cell: len(cell[0]) == cell[1] == 1):
            if simple:
                yield CellRun("".join(character for character, _ in cells), style)
            else:
                yield from (CellRun(cluster, style, width) for cluster, width in cells)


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


class SvgPiece(NamedTuple):
    """ASCII text, or one other character, whose width in the viewer's font cannot be trusted."""

    row: int
    column: int
    width: int
    text: str
    fg: str
    bg: str
    css: str


def svg_pieces(frame: Frame) -> Iterator[SvgPiece]:
    for row, line in enumerate(frame.lines):
        column = 0
        for text, style, cluster_width in runs(line, spans_of(frame, row)):
            for part in re.findall("[ -~]+|.", text) if cluster_width is None else [text]:
                width = len(part) if cluster_width is None else cluster_width
                yield SvgPiece(row, column, width, part, *colors(style), font_css(style))
                column += width
