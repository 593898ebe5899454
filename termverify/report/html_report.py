"""One HTML page that needs nothing beside it.

The list of scenarios is markup. Their details are compressed in batches, which the page's script
unpacks when one of them is first shown, so that a long run opens as quickly as a short one.
"""

import base64
import gzip
import json
from collections.abc import Sequence
from typing import Any

from termverify.report import wording
from termverify.report.escape import printable_throughout
from termverify.report.json_report import Object
from termverify.report.rendering import Renderer
from termverify.report.screens import DEFAULT_STYLE, colors, font_css, runs, spans_of
from termverify.report.text import abridged
from termverify.transcript.observation import Span, Style
from termverify.verdict.results import Failure, Result, Screenshot, Suite

BATCH = 20
SCREEN_BUDGET = 8_000_000
"""The bytes that details may take for each thousand scenarios, before screens are left out."""
_MOST_LINES = 400


def render_html(suite: Suite, templates: str | None) -> str:
    suite = printable_throughout(suite)
    results = sorted(suite.results, key=lambda result: _rank(result, suite.strict))
    batches, thinned = _batches(results, suite.strict)
    foreground, background = colors(DEFAULT_STYLE)
    return Renderer(templates).render(
        "report.html.j2",
        suite=suite,
        results=results,
        batches=batches,
        batch_size=BATCH,
        thinned=thinned,
        foreground=foreground,
        background=background,
    )


def _rank(result: Result, strict: bool) -> tuple[int, bool]:
    return wording.STATUSES_WORST_FIRST.index(wording.outcome(result, strict)), not result.warnings


def _batches(results: Sequence[Result], strict: bool) -> tuple[list[str], int]:
    """Pack the details. Return too how many scenarios lost screens so that the page stays small."""
    groups = [results[start : start + BATCH] for start in range(0, len(results), BATCH)]
    packed = [_Batch(strict).pack(group) for group in groups]
    excess = sum(map(len, packed)) - SCREEN_BUDGET * max(len(results), 1000) // 1000
    thinned: set[tuple[int, int]] = set()
    # From the foot of the page, where the passes are. A failure's own screen always stays.
    for kept in (1, 0):
        for index in reversed(range(len(groups))):
            if excess <= 0:
                break
            thin = [_with_last_screens(result, kept) for result in groups[index]]
            thinned |= {(index, at) for at, it in enumerate(groups[index]) if it != thin[at]}
            smaller = _Batch(strict).pack(thin)
            excess -= len(packed[index]) - len(smaller)
            packed[index] = smaller
    return packed, len(thinned)


def _with_last_screens(result: Result, kept: int) -> Result:
    cut = max(len(result.steps) - kept, 0)
    bare = tuple(step._replace(screen=None) for step in result.steps[:cut])
    return result._replace(steps=bare + result.steps[cut:])


class _Batch:
    """Scenarios whose screens share one table of rows and one of styles."""

    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._rows: dict[tuple[str, tuple[Span, ...]], int] = {}
        self._styles: dict[Style, int] = {}

    def pack(self, results: Sequence[Result]) -> str:
        scenarios = [self._scenario(result) for result in results]
        rows = [self._row(line, spans) for line, spans in self._rows]
        styles = [_css(style) for style in self._styles]
        batch = {"scenarios": scenarios, "rows": rows, "styles": styles}
        text = json.dumps(batch, ensure_ascii=False, separators=(",", ":"))
        return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()

    def _scenario(self, result: Result) -> Object:
        return result._asdict() | {
            "outcome": wording.outcome(result, self._strict),
            "headline": wording.headline(result, self._strict),
            "duration": wording.duration(result.duration_ms),
            "failures": [self._failure(failure) for failure in result.failures],
            "warnings": [
                {"message": message, "source": source and source._asdict()}
                for message, source in result.warnings
            ],
            "receipts": [
                it._asdict() | {"delivery": None, "unenforced": wording.is_unenforced(it)}
                for it in result.receipts
            ],
            "steps": [it._asdict() | {"screen": self._screen(it.screen)} for it in result.steps],
        }

    def _failure(self, failure: Failure) -> Object:
        return failure._asdict() | {
            "source": failure.source and failure.source._asdict(),
            "screen": self._screen(failure.screen),
            **{
                name: abridged(getattr(failure, name), _MOST_LINES)
                for name in ("expected", "actual", "detail")
            },
        }

    def _screen(self, screenshot: Screenshot | None) -> Object | None:
        if screenshot is None:
            return None
        frame, cursor = screenshot
        rows = [
            self._rows.setdefault((line, spans_of(frame, row)), len(self._rows))
            for row, line in enumerate(frame.lines)
        ]
        return {"columns": frame.columns, "rows": rows, "cursor": cursor._asdict()}

    def _row(self, line: str, spans: tuple[Span, ...]) -> list[Any]:
        """Each run is `[text, style]`, and a single cluster adds its width."""
        row: list[Any] = []
        for text, style, width in runs(line, spans):
            index = self._styles.setdefault(style, len(self._styles))
            row.append((text, index) if width is None else (text, index, width))
        return row


def _css(style: Style) -> str:
    return "color:{};background:{};".format(*colors(style)) + font_css(style)
