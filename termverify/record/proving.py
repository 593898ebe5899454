"""Replays a recording until what it expects is what holds again."""

import os

from termverify.record.destination import Destination
from termverify.record.draft import Draft
from termverify.runner.options import Options
from termverify.runner.suite import run_one
from termverify.runner.workers.pool import Pool
from termverify.runner.workers.worker import Job
from termverify.scenario.loading import load
from termverify.verdict.results import Result

_REHEARSE = "termverify.record.rehearsal.rehearse"
_PASSES_WANTED = 2
_MOST_CORRECTIONS = 6


def prove(draft: Draft, destination: Destination) -> Result:
    """Improve a saved draft, and return the result of running the file as it is left."""
    with Pool(1) as pool:
        # Only the loader reads these. The worker has started, so they go no further.
        pool.warm_up()
        os.environ.update(draft.secrets)
        launch = load([destination.path])[0].launch
        draft.compare(pool.call(Job(_REHEARSE, (launch, draft.cues()))), launch.timeout)
        for corrections_left in reversed(range(_MOST_CORRECTIONS + 1)):
            destination.save(draft.text())
            result = _run(destination.path, pool)
            doubts = result.failures or result.warnings
            source = doubts[0].source if doubts else None
            if not corrections_left or not source:
                break
            if not draft.drop_claim_at(source.line - destination.heading.count("\n")):
                break
    return result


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
