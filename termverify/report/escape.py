"""Keeps what programs print, and what users name things, as text wherever it is shown."""

import re
from functools import cache
from typing import Any, TypeVar

from termverify.verdict.results import CommandView, ProgramView

T = TypeVar("T")


@cache
def _stand_ins() -> dict[int, int]:
    """Give each character that acts, or that XML forbids, one visible character in its place."""
    pictures = {code: 0x2400 + code for code in range(0x20) if code != 0x0A} | {0x7F: 0x2421}
    unpictured = (
        *range(0x80, 0xA0),
        *range(0x2028, 0x202F),  # line separators, and overrides of the writing direction
        *range(0x2066, 0x206A),
        *range(0xD800, 0xE000),
        *(0xFFFE, 0xFFFF),
    )
    return pictures | dict.fromkeys(unpictured, 0xFFFD)


def printable(text: str) -> str:
    """Replace control characters other than the line feed, one for one: ESC becomes ␛."""
    return text if text.isprintable() else text.translate(_stand_ins())


def one_line(text: str) -> str:
    return printable(text).replace("\n", "␊")


def printable_throughout(value: T) -> T:
    """Apply `printable` to every string in a result, so that no template can forget to."""
    cleaned: Any = value
    if isinstance(value, str):
        cleaned = printable(value)
    elif isinstance(value, CommandView | ProgramView):
        # Checks read CRLF as LF. One that names a CR shows the real line ends as its `actual`.
        parts = (it.replace("\r\n", "\n") if isinstance(it, str) else it for it in value)
        cleaned = tuple.__new__(type(value), map(printable_throughout, parts))
    elif isinstance(value, tuple) and not hasattr(value, "style"):  # Spans are many, and safe.
        cleaned = tuple.__new__(type(value), map(printable_throughout, value))
    same_type: T = cleaned
    return same_type


def inert(text: str) -> str:
    """Put a backslash into whatever a CI server would take for a command in its log.

    The servers may compare strings in a way that skips invisible characters, so those cannot
    serve to break a command up, and must not hide one.
    """
    if "#" in text:
        text = re.sub(r"(#[^\0-\x7f]*#(?:vso|teamcity)?[^\0-\x7f]*)\[", r"\1\\[", text)
    if text.count(":") > 1:
        text = re.sub(r"(?m)^([^\n!-~]*)(?=:[^\0-\x7f]*:)", r"\1\\", text)
    return text
