"""`run --update-inline`: the rounds that find what each failing `equals` should say.

A run ends at its first failure, so each round mends at most one step of a scenario, and the files
that changed are loaded and run again. The verdicts come from an ordinary run afterwards, so nothing
passes unless the text as it was written holds.
"""

import os
from collections.abc import Iterator, Mapping, Sequence

from termverify.checks.capture import CaptureCheck
from termverify.checks.process import exit_of
from termverify.checks.text import TextCheck
from termverify.plan import Plan, observed
from termverify.runner.options import JobResult, Options
from termverify.runner.prepare import Preparations
from termverify.runner.suite import job_for
from termverify.runner.workers import Pool
from termverify.scenario.inline import Seen, update_inline
from termverify.scenario.loading import load
from termverify.scenario.model import Expected, Scenario
from termverify.scenario.variables import replace_all
from termverify.transcript.model import Transcript
from termverify.transcript.observation import Exit
from termverify.transcript.redaction import Redactor
from termverify.verdict.secrecy import hidden_observation


def rewrite(
    scenarios: Sequence[Scenario],
    options: Options,
    pool: Pool,
    preparations: Preparations,
) -> tuple[list[Scenario], list[str]]:
    """Return the scenarios as they read afterwards, and notes on what was and was not rewritten."""
    current = list(scenarios)
    quiet = options._replace(keep_steps=False, transcripts=None, artifacts=None, collect=None)
    pending = [each for each in current if _files_with_equals(each) and not each.expect_failure]
    tried: set[tuple[str, str, int]] = set()
    notes: list[str] = []
    while pending:
        ready = [preparations.ready(scenario, pool, explain=False) for scenario in pending]
        jobs = (job_for(each, quiet) for each in ready if isinstance(each, Scenario))
        runs = [done.equals for _, done in pool.run(jobs) if isinstance(done, JobResult)]
        seen = []
        for number, each in (numbered for run in runs for numbered in enumerate(run)):
            # Text that differs in every run would be rewritten for ever.
            if each.actual == each.expected or (each.file, each.name, number) not in tried:
                seen.append(each)
            if each.actual != each.expected:
                tried.add((each.file, each.name, number))
        changed, problems = update_inline(seen)
        notes += [f"rewrote {source}" for source in changed]
        notes += [f"not rewritten: {problem}" for problem in problems]
        if not changed:
            break
        loaded = load(dict.fromkeys(each.file for each in current), virtual=bool(options.clock))
        by_name = {(each.file, each.name): each for each in loaded}
        current = [by_name.get((each.file, each.name), each) for each in current]
        files = {os.path.realpath(source.file) for source in changed}
        pending = [it for it in current if files & _files_with_equals(it) and not it.expect_failure]
    return current, notes


def judged_equals(
    scenario: Scenario, plan: Plan, transcript: Transcript, variables: Mapping[str, str]
) -> Iterator[Seen]:
    """Yield each `equals` that a run got to, in order. This runs in a worker."""
    values, redactor = dict(variables), Redactor(scenario.secrets, {})
    masks = {secret: redactor.hide(secret) for secret in scenario.secrets}
    for epoch, seen in observed(plan, transcript, variables):
        # What a crash printed must not become the expected text.
        crashed = exit_of(seen) not in (None, Exit("code", 0)) and not epoch.exit_checked
        for expected in epoch.waiter.checks if epoch.waiter and not epoch.gave_up else ():
            check, holds = expected.check, expected.check.holds(seen)
            if isinstance(check, CaptureCheck) and holds:
                values[check.name] = check.value(seen)
            elif (equals := _equals(expected)) and (holds or not crashed):
                actual = equals.text if holds else equals.actual(seen)
                found = Seen(
                    scenario.file, scenario.name, expected.source, equals.text, actual, dict(values)
                )
                if masks and actual and not holds:
                    hidden = equals.actual(hidden_observation(seen, redactor))
                    found = found._replace(has_broken_secret=hidden != replace_all(actual, masks))
                yield found


def _equals(expected: Expected) -> TextCheck | None:
    check = expected.check
    return check if isinstance(check, TextCheck) and check.matcher == "equals" else None


def _files_with_equals(scenario: Scenario) -> set[str]:
    checks = (expected for step in scenario.steps for expected in step.checks)
    return {os.path.realpath(expected.source.file) for expected in filter(_equals, checks)}
