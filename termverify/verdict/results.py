"""The verdicts that reports are made from. They hold no secrets."""

from typing import Literal, NamedTuple

from termverify.errors import Source
from termverify.transcript.model import Receipt
from termverify.transcript.observation import Cursor, Frame

Status = Literal["passed", "failed", "flaky", "skipped", "expected-failure", "unsupported", "error"]
NOT_MADE: tuple[Status, ...] = ("error", "unsupported")
"""The statuses of a run that could not be made."""
Policy = Literal["exact", "screen", "state"]
"""What two runs must agree in."""


class Screenshot(NamedTuple):
    frame: Frame
    cursor: Cursor


class StepResult(NamedTuple):
    """One epoch of a run."""

    action: str
    """`start`, or the input in words: `type "ban"`. Empty for a further check."""
    check: str
    """What was waited for, in words; empty if nothing was."""
    lines: tuple[int, ...]
    """The lines of the scenario's file that it comes from."""
    held: bool
    ended: str
    """Why the epoch ended."""
    label: str = ""
    screen: Screenshot | None = None
    """Kept only when a report shows it."""


class Failure(NamedTuple):
    message: str
    """One line: `not on the screen; closest is "banana" at row 22`."""
    source: Source | None = None
    label: str = ""
    expected: str = ""
    actual: str = ""
    """What the target held, where that is not the screen: the output, a file, a state."""
    detail: str = ""
    """Several lines: a unified diff, a traceback, or what a failed setup line printed."""
    after: str = ""
    """The last input, in words."""
    activity: str = ""
    """`the program had been waiting for input for 4.99 s`."""
    screen: Screenshot | None = None
    hints: tuple[str, ...] = ()


class Notice(NamedTuple):
    """A warning."""

    message: str
    source: Source | None = None


class Result(NamedTuple):
    """The verdict on one scenario, or on one finding of an exploration."""

    name: str
    file: str
    status: Status
    line: int = 1
    duration_ms: int = 0
    tags: tuple[str, ...] = ()
    reason: str = ""
    """Why it was skipped, is expected to fail, or is flaky."""
    failures: tuple[Failure, ...] = ()
    """The checks of one step that did not hold, or why an `error` or `unsupported` run ended."""
    warnings: tuple[Notice, ...] = ()
    receipts: tuple[Receipt, ...] = ()
    steps: tuple[StepResult, ...] = ()
    yaml: str = ""
    """The scenario's text, from `line` on. Kept only when a report shows it."""
    again: str = ""
    """The command that runs it again."""
    artifacts: tuple[str, ...] = ()
    """Paths of the evidence that was stored."""


class Suite(NamedTuple):
    results: tuple[Result, ...]
    duration_ms: int = 0
    strict: bool = False
    interrupted: bool = False
    not_run: int = 0
    """Scenarios left out by --fail-fast or an interrupt."""
    notes: tuple[str, ...] = ()
    """Remarks on the whole run, such as unused snapshots."""


def fails(result: Result, strict: bool) -> bool:
    if result.status in ("failed", "flaky"):
        return True
    if result.status in NOT_MADE:
        return False
    return strict and (result.status == "skipped" or bool(result.warnings))


def went_wrong(result: Result, strict: bool) -> bool:
    return fails(result, strict) or result.status in NOT_MADE


def exit_status(suite: Suite) -> int:
    if suite.interrupted:
        return 130
    if any(fails(result, suite.strict) for result in suite.results):
        return 1
    return 3 if any(result.status in NOT_MADE for result in suite.results) else 0
