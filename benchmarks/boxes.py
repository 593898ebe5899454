"""The time to find a box on a 200x60 screen that is new. Exits with 1 if the target is missed."""

import statistics
import sys
import time

from termverify.checks import regions
from termverify.screen.width import text_width
from termverify.transcript.observation import Frame

COLUMNS, ROWS = 200, 60
TARGET_MS = 5
ROUNDS = 200


def framed(title, columns, rows, style="╭╮╰╯─│", text="a line of text | 0.25 --- more"):
    top_left, top_right, bottom_left, bottom_right, level, upright = style
    inner = columns - 2
    row = upright + text + " " * (inner - text_width(text))
    return [
        top_left + f"{level}{title}".ljust(inner, level) + top_right,
        *(row + ("█" if number < rows // 3 else upright) for number in range(rows - 2)),
        bottom_left + f"1 of 9{level}".rjust(inner, level) + bottom_right,
    ]


def panes(across, down, **looks):
    lines = []
    for row in range(down):
        side_by_side = (
            framed(f"Pane {row}.{column}.", COLUMNS // across, ROWS // down, **looks)
            for column in range(across)
        )
        lines += map("".join, zip(*side_by_side, strict=True))
    return lines


def with_popup(lines):
    popup = dict(enumerate(framed("Popup", 90, 20), 20))
    return [
        line[:55] + popup[row] + line[145:] if row in popup else line
        for row, line in enumerate(lines)
    ]


def table(across, down):
    width = (COLUMNS - 1) // across - 1

    def rule(left, joint, right):
        return left + joint.join(["─" * width] * across) + right

    lines = [rule("┌", "┬", "┐")]
    for row in range(down):
        cells = (f"Pane {row}.{column}.".ljust(width) for column in range(across))
        lines += ["│" + "│".join(cells) + "│", rule("├", "┼", "┤")]
    return [*lines[:-1], rule("└", "┴", "┘")]


SCREENS = {
    "6 panes": panes(2, 3),
    "6 panes of wide characters": panes(2, 3, text="烏龍茶と緑茶 " * 7),
    "20 panes": panes(4, 5),
    "20 panes in ASCII": panes(4, 5, style="++++-|"),
    "20 panes under a popup": with_popup(panes(4, 5)),
    "a table of 232 framed cells": table(8, 29),
}


def milliseconds(lines):
    """Return the median CPU time. Each round's screen differs, so that none is remembered."""
    times = []
    for number in range(ROUNDS):
        changed = lines[0][:-5] + f"{number:03}" + lines[0][-2:]
        frame = Frame((changed, *lines[1:]), COLUMNS, len(lines))
        began = time.process_time()
        found = regions.view(frame, regions.Locator(box=["Pane 0.0."]))
        times.append(time.process_time() - began)
        assert found is not None
    return statistics.median(times) * 1000


def main():
    results = {name: milliseconds(lines) for name, lines in SCREENS.items()}
    print(f"| Finding a box among | ms (at most {TARGET_MS}) |\n|---|---|")
    for name, taken in results.items():
        print(f"| {name} | {taken:.1f} |")
    return int(max(results.values()) > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
