"""How expected text is looked for in what a program showed."""

import re
import unicodedata
from collections.abc import Iterator

from termverify.transcript.observation import Frame


def normalized(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def find(needle: str, text: str, in_rows: bool, start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each occurrence that does not overlap the one before.

    Rows have lost their trailing blanks, so there a blank that ends a line of `needle`, as in
    "$ ", also matches the end of a row.
    """
    if in_rows and (needle.endswith((" ", "\n")) or " \n" in needle):
        *lines, last = needle.split("\n")
        pattern = "".join(re.escape(line.rstrip(" ")) + "\n" for line in lines)
        if last.endswith(" "):
            pattern += f"(?:{re.escape(last)}|{re.escape(last.rstrip(' '))}(?=\n))"
        else:
            pattern += re.escape(last)
        yield from (match.span() for match in re.compile(pattern).finditer(text + "\n", start))
        return
    while (start := text.find(needle, start)) >= 0:
        yield start, start + len(needle)
        start += len(needle) or 1


def without_blank_tail(text: str) -> str:
    end = text.find("\n", len(text.rstrip(" \t\n")))
    return "" if not text.strip(" \t\n") else text if end < 0 else text[:end]


def occurrences(frame: Frame, text: str) -> Iterator[list[tuple[int, int]]]:
    """Yield, for each place where `text` stands, the row and offset of each of its characters."""
    spellings = dict.fromkeys([normalized(text), unicodedata.normalize("NFD", text), text])
    blanks = dict(frame.wraps)
    rows: list[tuple[int, str]] = []
    for row, shown in enumerate(frame.lines):
        rows.append((row, shown + " " * blanks.get(row, len(text) - len(text.rstrip(" ")))))
        if row in blanks and row + 1 < len(frame.lines):
            continue
        line = "".join(part for _, part in rows)
        for spelling in filter(line.__contains__, spellings):
            places = [(number, offset) for number, part in rows for offset in range(len(part))]
            start = -1
            while (start := line.find(spelling, start + 1)) >= 0:
                yield places[start : start + len(spelling)]
        rows = []
