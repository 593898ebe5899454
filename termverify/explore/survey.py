"""What has to be known of a scenario before the first random move. This runs in a worker."""

import time
from typing import NamedTuple

from termverify.explore.faults import Subject
from termverify.explore.moves import with_default_moves
from termverify.explore.trial import walked
from termverify.runner.execution import execute, why_skipped
from termverify.runner.options import Options
from termverify.scenario.model import Scenario
from termverify.session import Session
from termverify.verdict.outcomes import bare_result, errored
from termverify.verdict.results import Failure, Notice, Result

_FIRST_PATIENCE = 0.5
_LEAST_PATIENCE = 0.05
_POLLS = "the program polls its input, so each move takes the horizon and a deadlock goes unseen"
_TICKS = "the program's timers never stop, so each move takes the horizon; a shorter one is faster"


class Survey(NamedTuple):
    result: Result
    """What is reported if nothing is found, or why nothing is looked for."""
    subject: Subject | None = None


def survey(scenario: Scenario, unconfined: bool, scratch: str) -> Survey:
    assert scenario.exploration is not None
    if reason := why_skipped(scenario):
        return Survey(bare_result(scenario, "skipped")._replace(reason=reason))
    result = _confinement(scenario, unconfined, scratch)
    if result.status == "passed" and any(step.checks for step in scenario.steps):
        result = execute(scenario._replace(expect_failure=""), Options(), scratch).result
    if result.status != "passed":
        return Survey(result)
    launch = scenario.launch
    subject = Subject(scenario, with_default_moves(scenario.exploration), launch.timeout)
    walk = walked(subject, (), scratch)
    if walk.fault and walk.fault.kind in ("error", "prefix"):
        return Survey(errored(scenario, walk.fault.title))
    if walk.over and not walk.fault and subject.exploration.length:
        return Survey(
            errored(scenario, "the program has ended by the last step: nothing is left to explore")
        )
    seen = walk.sights[-1].view.seen if walk.sights else None
    polls = seen is not None and seen.stalled and _keeps_waking(subject, scratch)
    warnings = [_POLLS] if polls else [_TICKS] if seen and seen.ended == "ticking" else []
    patience = max(launch.horizon, _LEAST_PATIENCE if polls else _FIRST_PATIENCE)
    notices = tuple(Notice(warning, subject.exploration.source) for warning in warnings)
    return Survey(
        result._replace(warnings=notices, again=""),
        subject._replace(patience=min(patience, launch.timeout), reads=not polls),
    )


def _keeps_waking(subject: Subject, scratch: str) -> bool:
    """Tell a program that polls from one that is stuck: only its timers hold an epoch open."""
    began = time.monotonic()
    walked(subject._replace(reads=False), (), scratch)
    return time.monotonic() - began > subject.patience / 2


def _confinement(scenario: Scenario, unconfined: bool, scratch: str) -> Result:
    launch = scenario.launch
    with Session(launch, scenario.name, scratch) as session:
        session.negotiate()
    result = bare_result(scenario, "passed")._replace(receipts=session.receipts)
    if session.end is not None:
        failure = Failure(getattr(session.end, "message", ""), scenario.launch_source)
        return result._replace(status="unsupported", failures=(failure,))
    asked = {"filesystem": launch.constraints.filesystem, "network": launch.constraints.network}
    loose = [
        f"{receipt.constraint}: {asked[receipt.constraint]} is not enforced by the kernel"
        if asked[receipt.constraint] not in ("host", "allow")
        else f"the scenario has {receipt.constraint}: {asked[receipt.constraint]}"
        for receipt in session.receipts
        if receipt.constraint in asked
        and (receipt.tier != "os" or asked[receipt.constraint] in ("host", "allow"))
    ]
    if unconfined or launch.adapter == "direct" or not loose:
        return result
    hints = (
        "`termverify doctor` shows what this machine can enforce",
        "--allow-unconfined accepts that random keys may change files and use the network",
    )
    message = f"random keys can do harm, and {' and '.join(loose)}"
    failure = Failure(message, scenario.launch_source, hints=hints)
    return result._replace(status="unsupported", failures=(failure,))
