"""One scenario, from its workspace to its result. This runs in a worker."""

import os
import sys
import time
from collections.abc import Callable

from termverify.errors import TermVerifyError
from termverify.plan import compile_steps, in_colour
from termverify.runner import snapshots
from termverify.runner.options import JobResult, Options
from termverify.sandbox.programs import find_program
from termverify.scenario.model import Scenario
from termverify.scenario.variables import bind
from termverify.session import Session, run_plan
from termverify.transcript.model import Transcript
from termverify.verdict.judge import judge
from termverify.verdict.outcomes import bare_result, errored, with_expected_failure
from termverify.verdict.results import Result
from termverify.verdict.secrecy import hidden_result

_PLATFORM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)


def execute(
    scenario: Scenario,
    options: Options,
    scratch: str,
    run: Callable[[Scenario, Options, str], JobResult] | None = None,
) -> JobResult:
    began = time.monotonic()
    scenario = options.applied_to(scenario)
    if reason := why_skipped(scenario) or _why_only_explored(scenario):
        done = JobResult(bare_result(scenario, "skipped")._replace(reason=reason))
    else:
        try:
            done = (run or _run)(scenario, options, scratch)
        except (TermVerifyError, OSError) as error:
            done = JobResult(errored(scenario, str(error)))
    milliseconds = round((time.monotonic() - began) * 1000)
    result = done.result._replace(duration_ms=milliseconds)
    return done._replace(result=completed(result, scenario, options))


def completed(result: Result, scenario: Scenario, options: Options) -> Result:
    """Add what every result has, however it came about, and hide the secrets."""
    yaml = scenario.text if options.keep_steps else ""
    result = result._replace(again=options.again(scenario), yaml=yaml, theme=scenario.launch.theme)
    return hidden_result(result, scenario.secrets)


def why_skipped(scenario: Scenario) -> str:
    if scenario.skip:
        return scenario.skip
    if scenario.only_on and _PLATFORM not in scenario.only_on:
        return "only on " + ", ".join(scenario.only_on)
    if not scenario.needs:
        return ""
    folder = scenario.launch.folder
    path = bind(dict(scenario.launch.env).get("PATH", os.environ.get("PATH", "")), {"here": folder})
    missing = [
        name
        for name in scenario.needs
        if not find_program(os.path.join(folder, name) if "/" in name else name, path)
    ]
    return f"needs {', '.join(missing)}, which is not installed" if missing else ""


def _why_only_explored(scenario: Scenario) -> str:
    checks = any(step.checks or step.until or step.action == "run" for step in scenario.steps)
    return "" if checks else "it has no checks of its own; `termverify explore` runs it"


def _run(scenario: Scenario, options: Options, scratch: str) -> JobResult:
    with Session(
        scenario.launch, scenario.name, scratch, recorded=bool(options.artifacts)
    ) as session:
        redactor = session.redactor(scenario.secrets)
        steps = snapshots.with_stored(scenario, redactor, options.update)
        plan = compile_steps(steps, scenario.launch.timeout)
        if options.keep_steps or options.artifacts or options.transcripts:
            plan = in_colour(plan)
        transcript = run_plan(plan, session, settle=options.settle)
        context = session.context(options.keep_steps)
        result = _with_hints(judge(scenario, plan, transcript, context), transcript)
        notes: list[str] = []
        # A screen that is known to be wrong must not become the reference.
        if options.update and result.status == "passed" and not scenario.expect_failure:
            notes = [f"wrote {path}" for path in snapshots.update(plan, transcript)]
        result = with_expected_failure(result, scenario)
        if options.transcripts or (options.artifacts and result.failures):
            from termverify.runner.artifacts import Evidence

            result = Evidence(scenario, session, transcript).store(result, options)
        return JobResult(result, tuple(notes))


def _with_hints(result: Result, transcript: Transcript) -> Result:
    """Name the key that relaxes a constraint, where one may be why the run failed."""
    if result.status != "failed":
        return result
    from termverify.sandbox.remedies import hints

    last = result.failures[-1]
    shown = last.screen.frame.unwrapped() if last.screen else []
    text = "\n".join([*shown, last.actual, last.detail])
    last = last._replace(
        hints=last.hints + hints(transcript.constraints, transcript.receipts, text)
    )
    return result._replace(failures=(*result.failures[:-1], last))
