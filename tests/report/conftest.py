"""Results of every kind, as the runner hands them to the reports."""

import pytest

from termverify.errors import Source
from termverify.transcript.model import Receipt
from termverify.transcript.observation import Cursor, Frame, Span, Style
from termverify.verdict.results import (
    CommandView,
    Failure,
    Notice,
    ProgramView,
    Result,
    Screenshot,
    StepResult,
    Suite,
)

YAML = """\
name: fzf narrows the list
command: fzf
stdin: |
  apple
  banana
steps:
  - expect: "3/3"
  - type: ban
  - expect: Bananna
"""
HOSTILE = (
    "\x1b[2J\x00\x07\r\x9b\ufffe\udc80\u202e<script>alert(1)</script>]]></textarea>&\"'"
    "\n::error::boom\n   ::stop-commands::x\n##[error]boom ##vso[task.complete]"
    "\nnot ok 9 # SKIP\nBail out!\n```\n~~~\n[link](http://x) | *star* @name [[ATTACHMENT|x]]"
)


def screenshot(rows, cursor=(0, 0, False), spans=None, size=(80, 24)):
    """Make a screen from `{row: text}` and `{row: [span]}`, counting from 0."""
    lines = tuple(rows.get(row, "") for row in range(size[1]))
    if spans is not None:
        spans = tuple(tuple(spans.get(row, ())) for row in range(size[1]))
    return Screenshot(Frame(lines, *size, spans=spans), Cursor(*cursor))


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")


@pytest.fixture(name="screenshot")
def _screenshot():
    return screenshot


@pytest.fixture
def passed():
    receipts = (Receipt("network", "os", "deny", "a network namespace"),)
    return Result("echo greets", "specs/echo.yaml", "passed", duration_ms=12, receipts=receipts)


@pytest.fixture
def failed(passed):
    red = Span(0, 1, Style(fg=1, bold=True))
    first = screenshot({20: "  apple", 21: "> banana", 22: "  3/3", 23: ">"}, (2, 23), {21: [red]})
    found = Span(2, 12, Style(fg="#102030", bg=0, underline=True))
    last = screenshot({21: "> banana", 22: "  1/3", 23: "> ban"}, (5, 23), {21: [red, found]})
    failure = Failure(
        'not on the screen; closest is "banana" at row 22',
        Source("specs/fzf.yaml", 9, 13, 7, "  - expect: Bananna"),
        after='type "ban"',
        activity="the program had been waiting for input for 4.99 s",
        screen=last,
    )
    return Result(
        "fzf narrows the list",
        "specs/fzf.yaml",
        "failed",
        duration_ms=5012,
        tags=("finder",),
        failures=(failure,),
        receipts=passed.receipts,
        steps=(
            StepResult("start", 'screen contains "3/3"', (7,), True, "idle", screen=first),
            StepResult(
                'type "ban"', 'screen contains "Bananna"', (8, 9), False, "deadline", screen=last
            ),
        ),
        yaml=YAML,
        again='termverify run specs/fzf.yaml -k "fzf narrows the list"',
    )


@pytest.fixture
def several(failed):
    """A failure in a shared macro, in virtual time, with a command, a service and two terminals."""
    views = {
        "program": "main",
        "command": CommandView("notes send 7", "exit code 2", "sending\t7\n", "\x1b[31mrefused\n"),
        "programs": (
            ProgramView("api", "service", log="listening\nPOST /notes 500\n"),
            ProgramView("editor", "terminal", "exit code 0", screenshot({0: "two litres"})),
        ),
    }
    failure = failed.failures[0]._replace(
        source=Source("specs/termverify.yaml", 4, 15, 7, "    - expect: Bananna"),
        uses=(
            Source("specs/fzf.yaml", 9, 5, 3, "  - use: pick"),
            Source("specs/termverify.yaml", 7, 7, 3, "    - use: look"),
        ),
        region=(21, 2, 2, 6),
        **views,
    )
    steps = (failed.steps[0], failed.steps[1]._replace(elapsed_ms=900_000, **views))
    return failed._replace(name="several", failures=(failure,), steps=steps, virtual_ms=900_000)


@pytest.fixture
def warned(passed):
    source = Source("specs/echo.yaml", 5, 13, 2, "  - expect: hi")
    return passed._replace(name="warns", warnings=(Notice("held before its input", source),))


@pytest.fixture
def skipped():
    return Result("needs htop", "specs/htop.yaml", "skipped", reason="htop is not installed")


@pytest.fixture
def suite(passed, failed, warned, skipped):
    """One result of each status, and a warning."""
    refused = Receipt("clock", None, "2020-01-01", "libfaketime is not installed")
    results = (
        passed,
        failed,
        warned,
        skipped,
        failed._replace(name="wavers", status="flaky", reason="failed 1 of 3 runs"),
        failed._replace(name="known bug", status="expected-failure", reason="not fixed yet"),
        Result("no program", "specs/x.yaml", "error", failures=(Failure("cannot start nope"),)),
        Result(
            "no clock",
            "specs/x.yaml",
            "unsupported",
            line=7,
            failures=(Failure(refused.mechanism),),
            receipts=(refused,),
        ),
    )
    return Suite(results, duration_ms=5200, notes=("1 snapshot is unused",))


@pytest.fixture
def hostile():
    """A suite with markup, commands and control characters in every string."""
    text = HOSTILE
    links = {0: [Span(0, 2, Style(link=text))], 1: [Span(0, 2, Style(link="https://a/" + text))]}
    screen = screenshot(dict(enumerate(text.split("\n"))), spans=links, size=(120, 24))
    source = Source(text, 3, 2, 4, text)
    failure = Failure(text, source, text, text, text, text, text, text, screen, (text,))
    views = {
        "program": text,
        "command": CommandView(text, text, text, text),
        "programs": (
            ProgramView(text, "service", text, log=text),
            ProgramView(text, "terminal", text, screen),
        ),
    }
    failure = failure._replace(uses=(source,), found=text, region=(1, 2, 3, 4), **views)
    result = Result(
        text,
        text,
        "failed",
        tags=(text,),
        reason=text,
        failures=(failure, Failure(text)),
        warnings=(Notice(text, source), Notice(text)),
        receipts=(Receipt("network", "delivered", text, text),),
        steps=(StepResult(text, text, (1,), False, text, text, screen, **views),),
        yaml=text,
        again=text,
        artifacts=(text,),
    )
    others = [result._replace(status=status) for status in ("passed", "skipped", "error")]
    return Suite((result, *others), notes=(text,))
