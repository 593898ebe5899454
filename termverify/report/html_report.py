"""One HTML page that needs nothing beside it.

The list of scenarios is markup. Their details are compressed in batches, which the page's script
unpacks when one of them is first shown, so that a long run opens as quickly as a short one.
"""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from termverify.report import wording
from termverify.report.escape import printable_throughout
from termverify.report.json_report import Object
from termverify.report.rendering import Renderer
from termverify.report.screens import (
    DEFAULT_STYLE,
    areas_of,
    colors,
    drawn_runs,
    font_css,
    link_of,
    spans_of,
    visible_line,
)
from termverify.report.text import abridged
from termverify.screen.palette import Theme
from termverify.storage import digested_name
from termverify.transcript.observation import Frame, Span, Style
from termverify.verdict.results import Failure, Result, Screenshot, StepResult, Suite

BATCH = 20
SCREEN_BUDGET = 8_000_000
"""The bytes that details may take for each thousand scenarios, before screens are left out."""
_MOST_LINES = 400


def render_html(suite: Suite, templates: str | None) -> str:
    suite = printable_throughout(suite)
    results = [result._replace(steps=wording.shown_steps(result)) for result in suite.results]
    results.sort(key=lambda result: _rank(result, suite.strict))
    batches, thinned = _batches(results, suite.strict)
    foreground, background = colors(DEFAULT_STYLE)
    return Renderer(templates).render(
        "report.html.j2",
        suite=suite,
        results=results,
        ids=_ids(results),
        batches=batches,
        batch_size=BATCH,
        thinned=thinned,
        foreground=foreground,
        background=background,
    )


def _rank(result: Result, strict: bool) -> tuple[int, bool]:
    return wording.STATUSES_WORST_FIRST.index(wording.outcome(result, strict)), not result.warnings


def _ids(results: Sequence[Result]) -> list[str]:
    """Name scenarios for the page's address, so that a link also holds in the next run's page."""
    ids = []
    seen: Counter[str] = Counter()
    for result in results:
        name = digested_name(result.name, f"{result.file}\n{result.name}")
        seen[name] += 1  # Merged reports may hold a scenario more than once.
        ids.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return ids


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
    bare = tuple(step._replace(screen=None, programs=()) for step in result.steps[:cut])
    return result._replace(steps=bare + result.steps[cut:])


class _Batch:
    """Scenarios whose screens share one table of rows and one of styles."""

    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._row_numbers: dict[tuple[str, tuple[Span, ...], Theme], int] = {}
        self._rows: list[list[Any]] = []
        self._styles: dict[tuple[Style, Theme], int] = {}

    def pack(self, results: Sequence[Result]) -> str:
        batch = {
            "scenarios": [self._scenario(result) for result in results],
            "rows": self._rows,
            "styles": [_css(style, theme) for style, theme in self._styles],
            "links": [(link := link_of(style)) and link._asdict() for style, _ in self._styles],
        }
        text = json.dumps(batch, ensure_ascii=False, separators=(",", ":"))
        return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()

    def _scenario(self, result: Result) -> Object:
        return result._asdict() | {
            "outcome": wording.outcome(result, self._strict),
            "headline": wording.headline(result, self._strict),
            "duration": wording.time_taken(result),
            "failures": [self._failure(failure, result.theme) for failure in result.failures],
            "warnings": [
                {"message": message, "source": source and source._asdict()}
                for message, source in result.warnings
            ],
            "receipts": [
                it._asdict() | {"delivery": None, "unenforced": wording.is_unenforced(it)}
                for it in result.receipts
            ],
            "steps": [self._step(step, result.theme) for step in result.steps],
        }

    def _step(self, step: StepResult, theme: Theme) -> Object:
        elapsed = "" if step.elapsed_ms is None else wording.duration(step.elapsed_ms)
        return step._asdict() | self._views(step, theme) | {"elapsed": elapsed}

    def _failure(self, failure: Failure, theme: Theme) -> Object:
        matches = []
        if failure.screen and not failure.actual:
            frame = failure.screen.frame
            matches = list(areas_of(failure.found, frame, failure.region))
            # The screen may begin below the window's edge, so the card quotes the rows.
            rows = dict.fromkeys(row for row, *_ in matches)
            failure = failure._replace(actual="\n".join(visible_line(frame, row) for row in rows))
        return failure._asdict() | {
            "source": failure.source and failure.source._asdict(),
            "uses": [use._asdict() for use in failure.uses],
            "matches": matches,
            **self._views(failure, theme),
            **_abridged(failure, "expected", "actual", "detail"),
        }

    def _views(self, owner: Failure | StepResult, theme: Theme) -> Object:
        command = owner.command
        return {
            "screen": self._screen(owner.screen, theme),
            "command": command and command._asdict() | _abridged(command, "stdout", "stderr"),
            "programs": [
                it._asdict() | _abridged(it, "log") | {"screen": self._screen(it.screen, theme)}
                for it in owner.programs
            ],
        }

    def _screen(self, screenshot: Screenshot | None, theme: Theme) -> Object | None:
        if screenshot is None:
            return None
        frame, cursor = screenshot
        return {
            "columns": frame.columns,
            "rows": [self._row_number(frame, row, theme) for row in range(len(frame.lines))],
            "cursor": cursor._asdict(),
            "colors": colors(DEFAULT_STYLE, theme),
        }

    def _row_number(self, frame: Frame, row: int, theme: Theme) -> int:
        """In the table, a row is runs of `[text, style]`; a single cluster adds its width."""
        key = (frame.lines[row], spans_of(frame, row), theme)
        if key not in self._row_numbers:
            self._row_numbers[key] = len(self._rows)
            self._rows.append([])
            for text, style, width in drawn_runs(frame, row):
                index = self._styles.setdefault((style, theme), len(self._styles))
                self._rows[-1].append((text, index) if width is None else (text, index, width))
        return self._row_numbers[key]


def _abridged(owner: object, *names: str) -> Object:
    return {name: abridged(getattr(owner, name), _MOST_LINES) for name in names}


def _css(style: Style, theme: Theme) -> str:
    fg, bg = colors(style, theme)
    # The screen's own background is left to show through, so that it cuts no glyph beside it.
    background = "" if bg == colors(DEFAULT_STYLE, theme)[1] else f"background:{bg};"
    return f"color:{fg};{background}{font_css(style)}" + "animation:var(--blink);" * style.blink
