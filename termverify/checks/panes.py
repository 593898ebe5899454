"""Finds the parts that lines divide a screen into, with no frame all round, as tmux and vim do."""

import re
from collections.abc import Sequence

from termverify.checks.boxes import DASHES, DOWN, HORIZONTAL, LEFT, RIGHT, VERTICAL, Box, any_of
from termverify.checks.check import Rect


def find_panes(rows: Sequence[str], whole: Rect) -> list[Box]:
    """Split an area along the lines that run right across it, and each part likewise."""
    columns = ["".join(column) for column in zip(*rows, strict=True)]
    panes, areas = [], [whole]
    while areas:
        area = areas.pop()
        parts = _side_by_side(columns, area) or _stacked(rows, area)
        areas += [part for part in parts if part.rows > 0 and part.columns > 0]
        if not parts and area != whole and not _has_covered_divider(rows, columns, area):
            panes.append(Box(area))
    return sorted(panes)


def _side_by_side(columns: Sequence[str], area: Rect) -> list[Rect]:
    # A tab line above, and a status line and a command line below, span all panes.
    lowest_top = area.row + (area.row == 0)
    highest_end = min(area.end_row, len(columns[0]) - 2)
    divider = re.compile(any_of(VERTICAL) + "+")
    for column in range(area.column + 1, area.end_column - 1):
        for line in divider.finditer(columns[column], area.row, area.end_row):
            top, end = line.span()
            is_frame = columns[column][top - 1 : top] in DOWN - HORIZONTAL - VERTICAL
            if top <= lowest_top and end >= max(highest_end, top + 2) and not is_frame:
                return [
                    Rect(top, area.column, end - top, column - area.column),
                    Rect(top, column + 1, end - top, area.end_column - column - 1),
                ]
    return []


def _has_covered_divider(rows: Sequence[str], columns: Sequence[str], area: Rect) -> bool:
    """Whether a line comes in from the area's edge and ends at a popup, which hides the split."""
    upright, level = any_of(VERTICAL - {"+"}), any_of(DASHES - {"-", "="})
    down = (
        line[area.row : area.end_row] for line in columns[area.column + 1 : area.end_column - 1]
    )
    across = (line[area.column : area.end_column] for line in rows[area.row : area.end_row])
    return any(re.match(f"{upright}+{level}", line) for line in down) or any(
        re.match(f"{level}+{upright}.*{upright}{level}+$", line) for line in across
    )


def _stacked(rows: Sequence[str], area: Rect) -> list[Rect]:
    for row in range(area.row, area.end_row):
        line = rows[row]
        # Without joints at its ends, it is a rule that the pane's own program has drawn.
        joined = line[area.column - 1 : area.column] in {"", *RIGHT}
        joined &= line[area.end_column : area.end_column + 1] in {"", *LEFT}
        if joined and {line[area.column], line[area.end_column - 1]} <= DASHES - {"-", "="}:
            return [
                area._replace(rows=row - area.row),
                area._replace(row=row + 1, rows=area.end_row - row - 1),
            ]
    return []
