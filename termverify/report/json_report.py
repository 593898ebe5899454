"""A suite as JSON, in the shape of schemas/report.schema.json."""

import json
from typing import Any

from termverify.errors import Source
from termverify.report.cells import DEFAULT_STYLE, spans_of
from termverify.report.wording import outcome, tally
from termverify.transcript.observation import Frame, Span
from termverify.verdict.results import Failure, Result, Screenshot, Suite, exit_status

FORMAT = "termverify.report/v1"
Object = dict[str, Any]


def render(suite: Suite, templates: str | None) -> str:
    """Put each scenario on a line of its own, so that line tools work on the file too."""
    head = {
        "format": FORMAT,
        "exit_status": exit_status(suite),
        "totals": tally(suite.results, suite.strict),
        **suite._asdict(),
    }
    del head["results"]
    scenarios = ",\n".join(_dump(_scenario(result, suite.strict)) for result in suite.results)
    return f'{_dump(head)[:-1]},"scenarios":[\n{scenarios}\n]}}\n'


def _dump(value: Object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # A file name that is not UTF-8 holds lone surrogates, which only an escape can carry.
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def _scenario(result: Result, strict: bool) -> Object:
    steps, previous = [], None
    for step in result.steps:
        steps.append(step._asdict() | {"screen": _screen(step.screen, previous)})
        previous = step.screen.frame if step.screen else previous
    return result._asdict() | {
        "outcome": outcome(result, strict),
        "failures": [_failure(failure) for failure in result.failures],
        "warnings": [warning.message for warning in result.warnings],
        "warning_sources": [_source(warning.source) for warning in result.warnings],
        "receipts": [receipt._asdict() for receipt in result.receipts],
        "steps": steps,
    }


def _failure(failure: Failure) -> Object:
    return failure._asdict() | {
        "source": _source(failure.source),
        "screen": _screen(failure.screen),
    }


def _source(source: Source | None) -> Object | None:
    return source._asdict() if source else None


def _screen(screenshot: Screenshot | None, previous: Frame | None = None) -> Object | None:
    """A row that is as it was in the `previous` frame is written as null."""
    if screenshot is None:
        return None
    frame, cursor = screenshot
    lines = [
        None if previous and _same_row(frame, previous, row) else line
        for row, line in enumerate(frame.lines)
    ]
    screen: Object = {
        "columns": frame.columns,
        "rows": frame.rows,
        "cursor": {"row": cursor.row + 1, "column": cursor.column + 1, "visible": cursor.visible},
        "lines": lines,
    }
    if frame.wraps:
        screen["wraps"] = [(row + 1, blanks) for row, blanks in frame.wraps]
    if frame.spans is not None:
        screen["spans"] = [
            _span(row, span)
            for row, line in enumerate(lines)
            if line is not None
            for span in spans_of(frame, row)
        ]
    return screen


def _same_row(frame: Frame, other: Frame, row: int) -> bool:
    same_text = other.lines[row : row + 1] == frame.lines[row : row + 1]
    return same_text and spans_of(frame, row) == spans_of(other, row)


def _span(row: int, span: Span) -> tuple[int, int, int, Object]:
    members = zip(span.style._fields, span.style, DEFAULT_STYLE, strict=True)
    style = {name: value for name, value, default in members if value is not default}
    return row + 1, span.start, span.end, style
