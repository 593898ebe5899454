"""Screens and long values as plain text."""

from termverify.report.ansi import Paint, plain
from termverify.report.cells import spans_of, stretches
from termverify.report.escape import one_line
from termverify.report.excerpt import shortened, width
from termverify.transcript.observation import Frame
from termverify.verdict.results import Screenshot

_LONGEST_LINE = 1000
_SHORTEST_RULE = 16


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


def abridged(text: str, most_lines: int = 60) -> str:
    """Keep the start and the end of a long text."""
    lines = text.rstrip("\n").split("\n")
    first, left_out = most_lines // 3, len(lines) - most_lines
    if left_out > 1:
        lines[first : first + left_out] = [f"… {left_out:,} lines left out …"]
    return "\n".join(shortened(line, _LONGEST_LINE) for line in lines)


def diff_colored(text: str, paint: Paint) -> str:
    if "\n@@ " not in "\n" + text:
        return text
    roles = {"-": "removed", "+": "good", "@": "faint"}
    lines = text.split("\n")
    return "\n".join(paint(line, roles[line[0]]) if line[:1] in roles else line for line in lines)
