"""A scenario compiled to epochs. The plan decides them; timing never does."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from termverify.checks.capture import CaptureCheck
from termverify.checks.check import Check, Needs
from termverify.checks.matching import occurrences
from termverify.errors import InputError
from termverify.scenario.model import Expected, Pointing, Step
from termverify.scenario.variables import bind
from termverify.screen.width import text_width
from termverify.transcript.inputs import NOTHING, Input, Mouse
from termverify.transcript.observation import Frame, Observation

_UNSETTLED = ("idle", "busy", "deadline")


_PLAIN = Needs()


class Epoch(NamedTuple):
    input: Input | Pointing | None
    """None for the start, and NOTHING for a further check."""
    sender: Step | None = None
    waiter: Step | None = None
    opens_step: bool = False
    """Its input is the first of its step."""
    timeout: float = 0.0
    detail: Needs = _PLAIN
    next_input: Input | None = None

    @property
    def sends(self) -> bool:
        return self.input is not None and self.input != NOTHING

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(expected.check for expected in self.waiter.checks) if self.waiter else ()


Plan = tuple[Epoch, ...]


def compile_steps(steps: Sequence[Step], timeout: float, starting: bool = True) -> Plan:
    """Pair each input with the check that follows it. `timeout` is for steps that give none."""
    epochs = [Epoch(None)] if starting else []
    for step in steps:
        epochs += [Epoch(sent, step, None, index == 0) for index, sent in enumerate(step.inputs)]
        if step.checks and epochs and epochs[-1].waiter is None:
            epochs[-1] = epochs[-1]._replace(waiter=step)
        elif step.checks:
            epochs.append(Epoch(NOTHING, None, step))
    return tuple(reversed(list(_completed_backwards(epochs, timeout))))


def in_colour(plan: Plan) -> Plan:
    """Have every observation hold styles, whether or not a check needs them."""
    return tuple(epoch._replace(detail=epoch.detail._replace(styles=True)) for epoch in plan)


def _completed_backwards(epochs: list[Epoch], timeout: float) -> Iterator[Epoch]:
    # Should the program exit, the checks up to the next input are all judged on that observation.
    until_next_input = _PLAIN
    # Those checks are also tried on the observations before their input, for the warning.
    for_hindsight = _PLAIN
    following = Epoch(None)
    for epoch in reversed(epochs):
        until_next_input = until_next_input.including(epoch.checks)
        detail = until_next_input
        if for_hindsight != _PLAIN:
            files = tuple(dict.fromkeys(detail.files + for_hindsight.files))
            detail = detail._replace(styles=detail.styles or for_hindsight.styles, files=files)
        coming = following.input if following.sends else None
        yield Epoch(
            *epoch[:4],
            _timeout(epoch, following, timeout),
            detail,
            None if isinstance(coming, Pointing) else coming,
        )
        if epoch.sends:
            if until_next_input != _PLAIN or epoch.waiter or following.opens_step:
                for_hindsight = until_next_input
            until_next_input = _PLAIN
        following = epoch


def _timeout(epoch: Epoch, following: Epoch, default: float) -> float:
    own = epoch.sender and epoch.sender.timeout
    if epoch.waiter:
        return epoch.waiter.timeout or own or default
    # With no check, the epoch lasts until the next input can be sent, which is that step's wait.
    return max(own or default, (following.sender and following.sender.timeout) or 0)


class Progress:
    """A walk along a plan, which the run and the judgement of its transcript both take."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = dict(variables)
        self._pointed: Mouse | None = None

    def bound(self, epoch: Epoch) -> Epoch:
        """Fill in the root and what has been captured so far."""
        if epoch.sender and epoch.sender.late:
            epoch = epoch._replace(input=bind(epoch.input, self.variables))
        if epoch.waiter and epoch.waiter.late:
            epoch = epoch._replace(waiter=bind(epoch.waiter, self.variables))
        if epoch.detail.files:
            epoch = epoch._replace(detail=bind(epoch.detail, self.variables))
        return epoch

    def input_of(self, epoch: Epoch, last: Observation | None) -> Input | None:
        """Raises InputError if the text to click on is not there."""
        sent = epoch.input
        if not isinstance(sent, Pointing):
            return sent
        if sent.action == "release" and self._pointed:
            return self._pointed._replace(action="release")
        row, column = _cell(sent, last.frame if last and last.frame else Frame((), 0, 0))
        self._pointed = Mouse(sent.action, column, row, sent.button, sent.delta)
        return self._pointed

    def unmet(self, epoch: Epoch, seen: Observation) -> list[Expected]:
        """Return the checks that an observation does not prove; if none, keep its captures."""
        expected = epoch.waiter.checks if epoch.waiter else ()
        unmet = [item for item in expected if not item.check.holds(seen)]
        if not unmet and seen.ended in _UNSETTLED:
            unmet = [item for item in expected if item.check.needs().settled]
        if not unmet:
            for check, _ in expected:
                if isinstance(check, CaptureCheck):
                    self.variables[check.name] = check.value(seen)
        return unmet


def _cell(pointing: Pointing, frame: Frame) -> tuple[int, int]:
    if pointing.text is None:
        row = pointing.row - 1 if pointing.row > 0 else frame.rows + pointing.row
        return row, pointing.column - 1
    for place in occurrences(frame, pointing.text):
        row, offset = place[0]
        return row, text_width(frame.lines[row].ljust(offset)[:offset])
    raise InputError("the text to click on must stand on one line of the screen")
