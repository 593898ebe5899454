"""A screen as an SVG picture."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from termverify.report.cells import DEFAULT_STYLE, spans_of
from termverify.report.grid import colors, font_css, runs
from termverify.report.rendering import Renderer
from termverify.transcript.observation import Frame
from termverify.verdict.results import Screenshot


class Piece(NamedTuple):
    """ASCII text, or one other character, whose width in the viewer's font cannot be trusted."""

    row: int
    column: int
    width: int
    text: str
    fg: str
    bg: str
    css: str


def render_svg(screenshot: Screenshot, templates: str | None = None) -> str:
    frame, cursor = screenshot
    foreground, background = colors(DEFAULT_STYLE)
    return Renderer(templates).render(
        "screen.svg.j2",
        frame=frame,
        cursor=cursor,
        pieces=list(_pieces(frame)),
        foreground=foreground,
        background=background,
    )


def _pieces(frame: Frame) -> Iterator[Piece]:
    for row, line in enumerate(frame.lines):
        column = 0
        for text, style, cluster_width in runs(line, spans_of(frame, row)):
            for part in re.findall("[ -~]+|.", text) if cluster_width is None else [text]:
                width = len(part) if cluster_width is None else cluster_width
                yield Piece(row, column, width, part, *colors(style), font_css(style))
                column += width
