"""How expected text is looked for in what a program showed."""

import unicodedata
from collections.abc import Iterator

from termverify.transcript.observation import Frame


def normalized(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def screen_views(frame: Frame) -> list[str]:
    """Return the screen's text with wrapped lines joined and, if that differs, row by row."""
    rows = normalized("\n".join(frame.lines))
    return [normalized("\n".join(frame.unwrapped())), rows] if frame.wraps else [rows]


def found_in_rows(needle: str, rows: str) -> bool:
    """Search right-stripped rows; a blank that ends a line of `needle` matches a row's end."""
    if needle in rows:
        return True
    *whole_lines, last = needle.split("\n")
    needle = "".join(line.rstrip(" ") + "\n" for line in whole_lines) + last
    rows += "\n"
    return needle in rows or (last.endswith(" ") and needle.rstrip(" ") + "\n" in rows)


def without_blank_tail(text: str) -> str:
    lines = text.split("\n")
    while lines and not lines[-1].strip(" \t"):
        lines.pop()
    return "\n".join(lines)


def occurrences(frame: Frame, text: str) -> Iterator[list[tuple[int, int]]]:
    """Yield, for each place where `text` stands, the row and offset of each of its characters."""
    spellings = dict.fromkeys([normalized(text), unicodedata.normalize("NFD", text), text])
    blanks = dict(frame.wraps)
    line = ""
    places: list[tuple[int, int]] = []
    for row, shown in enumerate(frame.lines):
        shown += " " * blanks.get(row, len(text) - len(text.rstrip(" ")))
        line += shown
        places += [(row, offset) for offset in range(len(shown))]
        if row in blanks and row + 1 < len(frame.lines):
            continue
        for spelling in spellings:
            start = line.find(spelling)
            while start >= 0:
                yield places[start : start + len(spelling)]
                start = line.find(spelling, start + 1)
        line, places = "", []
