"""Reads JSON reports back into suites, and merges them."""

import json
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from termverify.errors import InvalidFileError, Problem, Source, refusal
from termverify.report.cells import spans_of
from termverify.report.json_report import Object
from termverify.storage import read_text
from termverify.transcript.jsonlines import FormatError, dotted
from termverify.transcript.model import Receipt
from termverify.transcript.observation import Cursor, Frame, Span, Style
from termverify.transcript.shapes import check_report
from termverify.verdict.results import Failure, Notice, Result, Screenshot, StepResult, Suite

LARGEST_REPORT = 256 * 1024 * 1024
_HINT = "give a file that `termverify run --report json=PATH` wrote"


def read_merged(paths: Sequence[str]) -> Suite:
    """Join the results of several files in order. Every bad file is named, not just the first."""
    suites: list[Suite] = []
    problems: list[Problem] = []
    for path in paths:
        try:
            suites.append(read_suite(path))
        except InvalidFileError as error:
            problems += error.problems
    if problems:
        raise InvalidFileError(problems)
    return Suite(
        results=tuple(result for suite in suites for result in suite.results),
        duration_ms=sum(suite.duration_ms for suite in suites),
        strict=any(suite.strict for suite in suites),
        interrupted=any(suite.interrupted for suite in suites),
        not_run=sum(suite.not_run for suite in suites),
        notes=tuple(dict.fromkeys(note for suite in suites for note in suite.notes)),
    )


def read_suite(path: str) -> Suite:
    document = _parse(path)
    try:
        check_report(document)
        results = tuple(map(_result, document["scenarios"]))
    except FormatError as error:
        message = f"is not a TermVerify report: {dotted(error.path) or 'it'} {error.message}"
        raise refusal(Source(path), message, _HINT) from None
    suite: Suite = _build(Suite, document, results=results)
    return suite


def _parse(path: str) -> Any:
    text = read_text(path, LARGEST_REPORT)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        start = error.pos - error.colno + 1
        line = text[start : error.pos + 200].partition("\n")[0]
        source = Source(path, error.lineno, error.colno, text=line)
        raise refusal(source, f"is not JSON: {error.msg.removesuffix(' at')}", _HINT) from None
    except (RecursionError, ValueError):
        message = "is nested too deeply, or holds too long a number"
        raise refusal(Source(path), message, _HINT) from None


def _build(kind: Any, members: Object, **decoded: Any) -> Any:
    """Make a named tuple of the members that it knows. Others may come from a later version."""
    known = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in members.items()
        if name in kind._fields
    }
    return kind(**known | decoded)


def _result(scenario: Object) -> Result:
    messages = scenario.get("warnings", [])
    sources = scenario.get("warning_sources", [])[: len(messages)]
    steps, previous = [], None
    for step in scenario.get("steps", ()):
        screen = _screen(step.get("screen"), previous)
        previous = screen.frame if screen else previous
        steps.append(_build(StepResult, step, screen=screen))
    result: Result = _build(
        Result,
        scenario,
        failures=tuple(
            _build(Failure, it, source=_source(it.get("source")), screen=_screen(it.get("screen")))
            for it in scenario.get("failures", ())
        ),
        warnings=tuple(Notice(text, _source(it)) for text, it in zip_longest(messages, sources)),
        receipts=tuple(
            _build(Receipt, {"effective": "", "mechanism": ""} | it, delivery=it.get("delivery"))
            for it in scenario.get("receipts", ())
        ),
        steps=tuple(steps),
    )
    return result


def _source(members: Object | None) -> Source | None:
    return _build(Source, members) if members else None


def _screen(members: Object | None, previous: Frame | None = None) -> Screenshot | None:
    if members is None:
        return None
    lines, columns = list(members["lines"]), members["columns"]
    spans: list[list[Span]] = [[] for _ in lines]
    for row, line in enumerate(lines):
        if line is None:
            if previous is None or row >= len(previous.lines):
                raise FormatError("has a null line, with no earlier screen to take it from")
            lines[row] = previous.lines[row]
            spans[row] += spans_of(previous, row)
    for row, start, end, style in members.get("spans", ()):
        if row > len(lines) or not start <= end <= len(lines[row - 1]) + columns:
            raise FormatError(f"has a span outside its screen: {[row, start, end]}")
        spans[row - 1].append(Span(start, end, _build(Style, style)))
    frame = Frame(
        tuple(lines),
        columns,
        members["rows"],
        tuple((row - 1, blanks) for row, blanks in members.get("wraps", ())),
        tuple(map(tuple, spans)) if "spans" in members else None,
    )
    cursor = members["cursor"]
    return Screenshot(frame, Cursor(cursor["column"] - 1, cursor["row"] - 1, cursor["visible"]))
