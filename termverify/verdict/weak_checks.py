"""Finds checks that held and yet prove nothing, to warn of them.

A scenario that is right must get no warning, so each rule here errs on the side of silence.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from termverify.checks.capture import CaptureCheck
from termverify.checks.check import Check
from termverify.checks.files import ExistsCheck
from termverify.checks.patterns import SlowPatternError
from termverify.checks.snapshot import SnapshotCheck
from termverify.checks.styles import StyleCheck
from termverify.checks.targets import Target
from termverify.checks.text import CountCheck, TextCheck
from termverify.launch import AdapterName
from termverify.plan import Epoch
from termverify.transcript import inputs
from termverify.transcript.inputs import ENTER, quote
from termverify.transcript.observation import Frame, Observation
from termverify.verdict.results import Notice

_HELD_BEFORE = "this held before its input too, so it proves nothing about that input"
_HELD_BEFORE_ENTER = (
    "this held before Enter was pressed, perhaps in the echo of what was typed; "
    "check `output` instead"
)
_ONLY_ECHO = "only the echo of what was typed satisfies this; check `output` instead"
_OLD_VALUE = (
    "this captures a value that was there before its input; "
    "take it `from: output`, or make the pattern tell old from new"
)
_CONTROLS = r"[\0-\x08\x0b-\x1f\x7f-\x9f]"
_NEVER_IN = {
    "screen": _CONTROLS + r"|\t",
    "row": _CONTROLS + r"|\t|\n(?!\Z)",
    "title": _CONTROLS + r"|\n",
    "output": _CONTROLS,
}
_SHELL_SYNTAX = (
    r"(?<![^/])(?:\$\w+|~[a-z]\w*)(?=/)|(?<!~)\$[A-Z_]{2,}\b|\$\{\w+}|\$\(.+\)|%[A-Z_]{2,}%"
    r"|\{[^{}/]*,[^{}/]*}"
)
_PIECE = 8
"""Characters of the run's path that are not found by chance."""


class WeakChecks:
    """Is told of each input, and then asked about each expectation that was met."""

    def __init__(self, adapter: AdapterName = "terminal", root: str = "") -> None:
        self._adapter, self._root = adapter, root
        self._before_step: Observation | None = None
        self._before_input: Observation | None = None
        self._submitted = False
        self._typing, self._before_typing = "", Observation()
        """The text typed since the last other input, and what was seen before it."""
        self._entered: list[tuple[str, str]] = []
        """The lines that the last input ended: each as typed, and as it was echoed."""
        self._unchecked: list[tuple[Epoch, Observation | None]] = []
        """The inputs since the last check, each with what was seen before it."""
        self._checked = False

    def input_sent(self, epoch: Epoch, before: Observation | None) -> None:
        if self._checked:
            self._unchecked, self._checked = [], False
        self._unchecked.append((epoch, before))
        self._note_typing(epoch.input, before or Observation())
        # What one input printed or caused says nothing of what the next one did.
        self._before_input = before and before._replace(output=None, events=(), command=None)
        if isinstance(epoch.input, inputs.Start | inputs.Switch):
            self._before_input = None
        if epoch.opens_step:
            self._before_step = self._before_input
        self._submitted = epoch.sender is not None and epoch.sender.action == "submit"

    def warnings(self, epoch: Epoch, seen: Observation) -> list[Notice]:
        step = epoch.waiter
        if step is None:
            return []
        self._checked = True
        try:
            whole = self._held_before(epoch) if step.action == "expect" else None
            notices = [Notice(whole, step.source)] if whole else []
            for check, source in step.checks:
                reasons = self._reasons(check, epoch, seen, echo_too=not whole)
                notices += [Notice(reason, source) for reason in reasons if reason]
        except SlowPatternError:
            return []
        return notices

    def _reasons(
        self, check: Check, epoch: Epoch, seen: Observation, echo_too: bool
    ) -> Iterator[str | None]:
        if unwanted := _unwanted(check):
            yield _never_there(*unwanted, seen) if self._adapter == "terminal" else None
            yield self._in_earlier_round(*unwanted)
        elif isinstance(check, TextCheck) and echo_too:
            yield self._only_echo(check, seen)
        elif isinstance(check, CaptureCheck):
            yield self._old_value(check, seen, follows_input=epoch.sends)
        elif isinstance(check, ExistsCheck) and not check.exists:
            yield _unexpanded(check.path)
        elif isinstance(check, SnapshotCheck):
            yield _cut_off_path(check.render(seen) or "", self._root)

    def _held_before(self, epoch: Epoch) -> str | None:
        # That something did not happen is worth knowing, though it had not happened before either.
        if all(check.needs().settled for check in epoch.checks):
            return None
        if not _hold(epoch.checks, self._before_input):
            return None
        if _hold(epoch.checks, self._before_step):
            return _HELD_BEFORE
        return _HELD_BEFORE_ENTER if self._submitted else None

    def _note_typing(self, sent: object, before: Observation) -> None:
        self._entered = []
        if not self._typing:
            self._before_typing = before
        if isinstance(sent, inputs.Text | inputs.Paste):
            *lines, self._typing = re.split("[\r\n]", self._typing + sent.text)
        else:
            lines, self._typing = [self._typing] if sent == ENTER else [], ""
        if lines and (frame := self._before_typing.frame):
            column, row, _ = self._before_typing.cursor
            prompt = "".join(frame.lines[row : row + 1]).ljust(column)[:column]
            shown = before.frame.unwrapped() if before.frame and sent == ENTER else None
            for typed in filter(str.strip, lines):
                echo = (prompt + typed).rstrip(" ")
                # Without a prompt before it, a line that was never seen echoed may be an answer.
                if echo in shown if shown is not None else prompt.strip():
                    self._entered.append((typed.rstrip(" "), echo))

    def _only_echo(self, check: TextCheck, seen: Observation) -> str | None:
        if check.target != "screen" or check.within or check.matcher == "equals" or not seen.frame:
            return None
        lines, is_part = seen.frame.unwrapped(), False
        for typed, echo in self._entered:
            # Whoever names the whole line means to check its echo.
            if echo in lines and any(_is_in(check, [part]) for part in (typed[1:], typed[:-1])):
                is_part = True
                lines[lines.index(echo)] = echo.removesuffix(typed)
        was_there = check.holds(self._before_typing)
        return _ONLY_ECHO if is_part and not was_there and not _is_in(check, lines) else None

    def _old_value(self, check: CaptureCheck, seen: Observation, follows_input: bool) -> str | None:
        if self._before_input is None or check.source.kind != "screen":
            return None
        old, now = check.values(self._before_input), check.values(seen)
        if not old or old[0] != now[0] or now.count(now[0]) > old.count(now[0]):
            return None
        # After an `expect` has vouched for the input, an older value may well be meant.
        return _OLD_VALUE if follows_input or not set(now) <= set(old) else None

    def _in_earlier_round(self, target: Target, text: str) -> str | None:
        if target.kind not in ("output", "stdout", "stderr") or not self._unchecked:
            return None
        places = [_place(epoch) for epoch, _ in self._unchecked]
        # A step or a macro that `times` repeats comes from the same place in each round.
        rounds = self._unchecked[places.index(places[-1]) :]
        for (epoch, _), (_, after) in pairwise(rounds):
            step = epoch.sender
            if step is None or step.until or (step.action == "submit" and epoch.input != ENTER):
                continue
            if step.action == "press" and len(set(step.inputs)) == len(step.inputs):
                continue
            content = after and target.read(after, "\r" in text)
            if content and content.shows(text):
                return (
                    f"{target.name()} holds only what came after the last input, "
                    f"and an earlier round of `times` printed {quote(text)}"
                )
        return None


def _place(epoch: Epoch) -> object:
    return epoch.sender and (epoch.sender.source, epoch.sender.uses)


def _hold(checks: Sequence[Check], seen: Observation | None) -> bool:
    return seen is not None and all(check.holds(seen) for check in checks)


def _is_in(check: Check, lines: Sequence[str]) -> bool:
    return check.holds(Observation(Frame(tuple(lines), 0, len(lines))))


def _unwanted(check: Check) -> tuple[Target, str] | None:
    """Return the text that a check says is not there, and where."""
    if isinstance(check, TextCheck) and check.matcher == "absent":
        return check.source, check.text
    if isinstance(check, CountCheck) and check.times == 0:
        return check.source, check.text
    if isinstance(check, StyleCheck) and check.times == 0:
        return Target("screen", within=check.within), check.text
    return None


def _never_there(target: Target, text: str, seen: Observation) -> str | None:
    control = re.search(_NEVER_IN[target.kind], text) if target.kind in _NEVER_IN else None
    if control:
        name = {"\t": "a tab", "\n": "a line break", "\r": "a CR", "\x1b": "an escape"}.get(
            control[0], f"the control character {ord(control[0]):#04x}"
        )
        advice = "`output` keeps tabs" if control[0] == "\t" else "the streams of a `run` keep it"
        return f"{target.name()} never holds {name}, so this cannot fail; {advice}"
    if target.kind == "row" and seen.frame and len(text.rstrip()) > seen.frame.columns:
        return "this is longer than a row, so it cannot fail"
    return None


def _unexpanded(path: str) -> str | None:
    found = re.search(_SHELL_SYNTAX, path)
    return found and (
        f"no shell expands {found[0]} in a checked path, so no such file can be expected; "
        "write ~/ for the home, and ${{ name }} for a variable"
    )


def _cut_off_path(snapshot: str, root: str) -> str | None:
    pieces = (
        root[start : start + _PIECE]
        for random in re.finditer("[0-9a-f]{8,}", root)
        for start in range(max(0, random.start() - _PIECE + 2), random.end() - 1)
    )
    if not any(len(piece) == _PIECE and piece in snapshot for piece in pieces):
        return None
    return (
        "this snapshot holds a cut-off piece of the run's path, which is new in every run; "
        "`ignore` or `mask` it, or widen the terminal"
    )
