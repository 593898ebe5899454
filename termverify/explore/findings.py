"""Keeps the findings of one scenario apart, and words them."""

import os

from termverify.explore import finding_file
from termverify.explore.faults import Subject, Suspicion
from termverify.explore.steps import in_words
from termverify.verdict.judge import ACCEPT_EXIT
from termverify.verdict.outcomes import errored
from termverify.verdict.results import Result

_MOST_OF_A_SORT = 5


class Findings:
    def __init__(self) -> None:
        self._settled: set[tuple[str, str]] = set()
        self._reported: list[Suspicion] = []

    def is_new(self, found: Suspicion) -> bool:
        title = found.fault.title
        alike = sum(other.fault.title == title for other in self._reported)
        return found.fault.signature not in self._settled and alike < _MOST_OF_A_SORT

    def admit(self, found: Suspicion, result: Result) -> bool:
        """Note a shrunk finding. False, with its file removed, if it repeats an earlier one."""
        self._settled.add(found.fault.signature)
        if any(_same_bug(found, other) for other in self._reported):
            for path in result.artifacts:
                finding_file.remove(path)
            return False
        self._reported.append(found)
        return True


def of_error(subject: Subject, found: Suspicion) -> Result:
    result = errored(subject.scenario, found.fault.title)
    failure = result.failures[0]._replace(
        source=found.evidence.source, screen=found.evidence.screen
    )
    return result._replace(failures=(failure,))


def with_origin(result: Result, subject: Subject, found: Suspicion, origin: str) -> Result:
    variables = finding_file.secret_variables(subject.scenario).values()
    unset = [name for name in variables if name not in os.environ]
    hints: tuple[str, ...] = (f"moves: {in_words(found.trail)}", origin)
    if unset and result.artifacts:
        hints += (f"the file takes the scenario's secrets from {', '.join(unset)}",)
    last = result.failures[-1]
    # The judge offers to accept what it saw, which is no advice for a bug.
    kept = tuple(hint for hint in last.hints if not hint.startswith(ACCEPT_EXIT))
    last = last._replace(hints=hints + kept, detail=last.detail or found.fault.detail)
    return result._replace(failures=(*result.failures[:-1], last), tags=subject.scenario.tags)


def _same_bug(first: Suspicion, second: Suspicion) -> bool:
    """A state in which any key is fatal is one bug, not one for each key."""
    if first.fault.title != second.fault.title:
        return False
    led_there_alike = len(first.trail) > 1 and first.trail[:-1] == second.trail[:-1]
    return first.trail == second.trail or led_there_alike
