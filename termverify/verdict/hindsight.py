"""Finds expectations that already held before their input, and so prove nothing about it."""

from termverify.checks.patterns import SlowPatternError
from termverify.plan import Epoch
from termverify.transcript.observation import Observation
from termverify.verdict.results import Notice

_MESSAGE = "this held before its input too, so it proves nothing about that input"
_ECHO_MESSAGE = "this held before Enter was pressed, perhaps in the echo of what was typed"


class Hindsight:
    def __init__(self) -> None:
        self._before_step: Observation | None = None
        self._before_input: Observation | None = None
        self._submitted = False

    def input_sent(self, epoch: Epoch, before: Observation | None) -> None:
        # What one input printed or caused says nothing of what the next one did.
        self._before_input = before and before._replace(output=None, events=())
        if epoch.opens_step:
            self._before_step = self._before_input
        self._submitted = epoch.sender is not None and epoch.sender.action == "submit"

    def warning(self, epoch: Epoch) -> Notice | None:
        if epoch.waiter is None or epoch.waiter.action != "expect":
            return None
        # That something did not happen is worth knowing, though it had not happened before either.
        if all(check.needs().settled for check in epoch.checks):
            return None
        if not _held(epoch, self._before_input):
            return None
        source = epoch.waiter.source
        if _held(epoch, self._before_step):
            return Notice(_MESSAGE, source)
        return (
            Notice(f"{_ECHO_MESSAGE}; check `output` instead", source) if self._submitted else None
        )


def _held(epoch: Epoch, seen: Observation | None) -> bool:
    try:
        return seen is not None and all(check.holds(seen) for check in epoch.checks)
    except SlowPatternError:
        return False
