"""Shows a line of a file, with carets under the place that is meant."""

from termverify.errors import Source
from termverify.report.ansi import Paint, plain
from termverify.report.escape import one_line

_LONGEST_LINE = 160
_KEPT_BEFORE = 60


def excerpt(source: Source, message: str = "", paint: Paint = plain, role: str = "bad") -> str:
    """Return the numbered line, then the carets and the message. The source must have text."""
    text, start = one_line(source.text), max(source.column - 1, 0)
    length = source.length
    if not source.column:
        start = len(text) - len(text.lstrip())
        length = len(text.strip())
    if len(text) > _LONGEST_LINE and start > _KEPT_BEFORE:
        text, start = "…" + text[start - _KEPT_BEFORE :], _KEPT_BEFORE + 1
    text = shortened(text, _LONGEST_LINE)
    carets = "^" * max(width(text[start : start + length]), 1)
    number = f"{source.line:>4}"
    pointer = " " * width(text[:start]) + paint(f"{carets} {one_line(message)}".rstrip(), role)
    blank = " " * len(number)
    return f"{paint(number + ' |', 'faint')} {text}\n{paint(blank + ' |', 'faint')} {pointer}"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from termverify.screen.width import text_width

    return text_width(text)
