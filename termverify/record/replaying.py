"""Replays a recording, and weakens or drops the expectations that do not hold again."""

import os
import time
from collections.abc import Sequence

from termverify.checks.check import Needs
from termverify.checks.process import ExitCheck
from termverify.launch import Launch
from termverify.record.destination import Destination
from termverify.record.draft import Draft, StepToReplay
from termverify.record.expectations import ReplayedStep
from termverify.record.recorded import ScreenState, state_of
from termverify.runner.options import Options
from termverify.runner.suite import run_one
from termverify.runner.workers.pool import Pool
from termverify.runner.workers.worker import Job
from termverify.scenario.loading import load
from termverify.session import Goal, Session
from termverify.verdict.results import Result

_SPARE_SECONDS = 1.0
_PASSES_WANTED = 2
_MOST_CORRECTIONS = 6


def verify(draft: Draft, destination: Destination) -> Result:
    """Improve a saved draft, and return the result of running the file as it is left."""
    with Pool(1) as pool:
        # Only the loader reads these. The worker has started, so they go no further.
        pool.warm_up()
        os.environ.update(draft.secrets)
        launch = load([destination.path])[0].launch
        job = Job(f"{__name__}.replay_steps", (launch, draft.steps_to_replay()))
        draft.compare(pool.call(job), launch.timeout)
        for corrections_left in reversed(range(_MOST_CORRECTIONS + 1)):
            destination.save(draft.text())
            result = _run(destination.path, pool)
            doubts = result.failures or result.warnings
            source = doubts[0].source if doubts else None
            if not corrections_left or not source:
                break
            if not draft.drop_expectation_at(source.line - destination.heading.count("\n")):
                break
    return result


def replay_steps(launch: Launch, steps: Sequence[StepToReplay], scratch: str) -> list[ReplayedStep]:
    """Send the inputs again, in a worker, for as long as the program lives to take them."""
    replayed: list[ReplayedStep] = []
    with Session(launch, "replay", scratch) as session:
        session.negotiate()
        for step in steps:
            began = time.monotonic()
            # What varies is never going to appear, so it is not given a whole deadline.
            exits = any(isinstance(check, ExitCheck) for check in step.checks)
            timeout = 1.5 * step.seconds + (launch.timeout if exits else _SPARE_SECONDS)
            waits = [Goal(launch.timeout, next_input=coming) for coming in step.inputs[1:]]
            detail = Needs(output=True, styles=True, files=step.files)
            waits.append(Goal(timeout, step.checks, detail, settle=not step.checks))
            for sent, wait in zip(step.inputs or [None], waits, strict=True):
                if session.over or not session.exchange(sent, wait):
                    return replayed
            seen = session.last
            assert seen is not None
            before = replayed[-1].after if replayed else ScreenState()
            took = 0.0 if seen.ended == "deadline" else time.monotonic() - began
            replayed.append(ReplayedStep(before, state_of(seen), took))
    return replayed


def is_clean(result: Result) -> bool:
    return result.status == "passed" and not result.warnings


def _run(path: str, pool: Pool) -> Result:
    """Return the first result that is not clean, or else the last."""
    (scenario,) = load([path])
    for _ in range(_PASSES_WANTED):
        result = run_one(pool, scenario, Options()).result
        if not is_clean(result):
            break
    return result
