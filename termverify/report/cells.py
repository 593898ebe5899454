"""Cuts the rows of a screen into stretches of one style."""

from collections.abc import Iterator, Sequence

from termverify.transcript.observation import Frame, Span, Style

DEFAULT_STYLE = Style()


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
