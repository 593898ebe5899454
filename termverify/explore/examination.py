"""From a suspicion to a finding: shrink it, write it, and run that file. This runs in a worker."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from termverify.explore import finding_file
from termverify.explore.comparing import any_difference
from termverify.explore.faults import Subject, Suspicion
from termverify.explore.shrinking import Moves, Shrinker
from termverify.explore.trial import attempt, walked
from termverify.runner.execution import execute
from termverify.runner.options import Options, shell_word
from termverify.scenario.loading import load
from termverify.scenario.model import Scenario
from termverify.transcript.inputs import Resize
from termverify.verdict.outcomes import bare_result
from termverify.verdict.results import Result

_REPLAYS = 3
"""How often a fault must recur to count as steady, and the chances that an unsteady one gets."""


class Examined(NamedTuple):
    found: Suspicion
    result: Result | None
    """None if the program was only slow."""
    patience: float


def examine(
    subject: Subject, found: Suspicion, path: str, keep_steps: bool, scratch: str
) -> Examined:
    began = time.monotonic()
    examined = _Examination(subject, found, path, keep_steps, scratch).run()
    milliseconds = round((time.monotonic() - began) * 1000)
    return examined._replace(
        result=examined.result and examined.result._replace(duration_ms=milliseconds)
    )


def unconfirmed(subject: Subject, found: Suspicion, path: str) -> Result:
    """Write a suspicion as it stands, and return it as a failure."""
    finding_file.write(subject, found, path, settling=True)
    return bare_result(subject.scenario, "failed")._replace(
        name=finding_file.name_of(subject.scenario, found.fault),
        failures=(found.evidence,),
        artifacts=(path,),
        again=f"termverify run {shell_word(path)}",
    )


def unsteadiness(scenario: Scenario, scratch: str) -> Result | None:
    """Run a scenario's steps in pairs, and return a result if two runs differ."""
    assert scenario.exploration is not None
    subject = Subject(scenario, scenario.exploration, scenario.launch.timeout, reads=False)
    for _ in range(scenario.exploration.runs):
        if found := attempt(subject, (), scratch):
            reason = f"the program is not deterministic: {found.fault.title}"
            failures = (found.evidence,)
            return bare_result(scenario, "flaky")._replace(reason=reason, failures=failures)
    return None


class _Examination:
    def __init__(
        self, subject: Subject, found: Suspicion, path: str, keep_steps: bool, scratch: str
    ) -> None:
        self._found, self._path, self._scratch = found, path, scratch
        self._options = Options(keep_steps=keep_steps)
        self._subject = subject
        self._unsteady = found.fault.kind == "deterministic"

    def run(self) -> Examined:
        found, waited_longer = self._found, False
        while self._recurs(found.moves):
            shrunk = self._shrunk()
            if result := self._confirmed(shrunk):
                return Examined(shrunk, result, self._subject.patience)
            if not self._be_more_patient():
                return self._flaky(shrunk)
            waited_longer = True
        if waited_longer or self._be_more_patient():
            finding_file.remove(self._path)
            return Examined(found, None, self._subject.patience)
        return self._flaky(found)

    def _be_more_patient(self) -> bool:
        before, self._subject = self._subject, self._subject.more_patient()
        if not self._found.fault.is_wait:
            self._subject = before
        return self._subject.patience > before.patience

    def _recurs(self, moves: Moves) -> Suspicion | None:
        fault, exploration = self._found.fault, self._subject.exploration
        # Second runs double the cost, and show only their own kinds of fault.
        needs_second = fault.kind == "against" or fault.in_second
        exploration = exploration._replace(
            against=exploration.against if needs_second else None,
            properties=exploration.properties if self._unsteady else (),
        )
        for _ in range(_REPLAYS if self._unsteady else 1):
            found = attempt(self._subject._replace(exploration=exploration), moves, self._scratch)
            if found and found.fault.signature == fault.signature:
                return found
        return None

    def _shrunk(self) -> Suspicion:
        constraints = self._subject.scenario.launch.constraints
        size = Resize(constraints.columns, constraints.rows)
        return Shrinker(self._found, self._recurs, size).shrink()

    def _confirmed(self, found: Suspicion) -> Result | None:
        if not self._unsteady and not self._is_steady(found):
            return None
        for settling in (False, True):
            finding_file.write(self._subject, found, self._path, settling)
            with _secrets_at_hand(self._subject.scenario):
                (scenario,) = load([self._path])
            if result := self._failure_of(scenario, found):
                return result._replace(artifacts=(self._path,))
        return None

    def _is_steady(self, found: Suspicion) -> bool:
        if found.fault.kind == "against":
            # A screen that varies by itself differs from any other program's, every time.
            runs = [walked(self._subject, found.moves, self._scratch) for _ in range(2)]
            if any_difference(runs[0].sights[-1].view, runs[1].sights[-1].view):
                return False
        return all(self._recurs(found.moves) for _ in range(_REPLAYS))

    def _failure_of(self, scenario: Scenario, found: Suspicion) -> Result | None:
        if self._unsteady:
            result = unsteadiness(scenario, self._scratch)
            return result and result._replace(again=f"termverify explore {shell_word(self._path)}")
        result = execute(scenario, self._options, self._scratch).result
        if result.status != "failed" or not _fails_at_its_end(result, scenario, found):
            return None
        return result._replace(again=f"termverify run {shell_word(self._path)}")

    def _flaky(self, found: Suspicion) -> Examined:
        result = unconfirmed(self._subject, found, self._path)
        reason = f"the program is not deterministic: {found.fault.title}, but not every time"
        result = result._replace(status="flaky", reason=reason, again=f"{result.again} --repeat 20")
        return Examined(found, result, self._subject.patience)


def _fails_at_its_end(result: Result, scenario: Scenario, found: Suspicion) -> bool:
    """A file that fails earlier does so for another reason, and would fail after the fix too."""
    source = result.failures[0].source
    if found.fault.kind in ("crash", "hang") or source is None:
        return True
    return source.line >= scenario.steps[-1].source.line


@contextmanager
def _secrets_at_hand(scenario: Scenario) -> Iterator[None]:
    added = {
        name: secret
        for secret, name in finding_file.secret_variables(scenario).items()
        if name not in os.environ
    }
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
