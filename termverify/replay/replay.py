"""Running again what was run before, to compare: `replay` and `diff`. These run in a worker."""

from collections.abc import Sequence
from typing import NamedTuple

from termverify.checks import patterns, stored
from termverify.checks.check import Needs
from termverify.errors import RunError, Source, UsageError, refusal
from termverify.launch import Launch
from termverify.plan import compile_steps, in_colour
from termverify.runner import snapshots
from termverify.scenario.model import Scenario
from termverify.scenario.variables import map_text
from termverify.session import Goal, Session, run_plan
from termverify.transcript import codec
from termverify.transcript.inputs import describe
from termverify.transcript.model import OWN_FAULTS, Aborted, Exchange, Transcript, Unsupported
from termverify.transcript.redaction import Redactor
from termverify.verdict.compare import Comparison, compare
from termverify.verdict.compare_wording import describe_comparison
from termverify.verdict.judge import JudgeContext, judge
from termverify.verdict.results import NOT_MADE, Failure, Notice, Policy, Result


class Replayed(NamedTuple):
    equal: bool
    report: str


def replay(scenario: Scenario, path: str, policy: Policy | None, scratch: str) -> Replayed:
    """Send a transcript's inputs to the scenario's program, waiting for what it waited for."""
    recorded = codec.read(path)
    exchanges = Redactor(scenario.secrets, {}).restore(codec.to_transcript(recorded)).exchanges
    with Session(scenario.launch, scenario.name, scratch) as session:
        session.negotiate(exchange.input for exchange in exchanges if exchange.input)
        try:
            unmet = _send_again(exchanges, session)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise refusal(Source(path), "its x-until is not one that TermVerify wrote") from None
        replayed = _as_stored(session.finish(), session, scenario)
    comparison = _compared(recorded, replayed, scenario, policy)
    if policy == "exact":
        # That the subject changed is the point of a replay, so it is only disclosed.
        replayed[0]["payload"]["subject"] = recorded[0]["payload"]["subject"]
        comparison = comparison._replace(
            differences=_compared(recorded, replayed, scenario, policy).differences
        )
    lines = [describe_comparison(comparison, (path, "the replay"))]
    if unmet:
        lines = [unmet] if comparison.equal else [*lines, unmet]
    report = Redactor(scenario.secrets, {}).hide("\n".join(lines))
    return Replayed(comparison.equal and not unmet, report)


def diff(scenario: Scenario, other: Launch, policy: Policy | None, scratch: str) -> Result:
    """Take a scenario's steps with its own program and with another, and compare what they show."""
    result, ours = _take_steps(scenario, scenario.launch, scratch)
    # If the first program fails the scenario, the inputs after that would never be compared.
    if result.status == "passed":
        result, theirs = _take_steps(scenario, other, scratch)
        comparison = _compared(ours, theirs, scenario, policy)
        if not comparison.equal:
            report = describe_comparison(comparison, ("the scenario's program", "the other"))
            headline, _, detail = report.partition("\n")
            failure = Failure(headline, scenario.launch_source, detail=detail)
            result = result._replace(status="failed", failures=(failure,))
        elif result.status != "passed":
            notice = Notice("it was the other program that failed this check")
            result = result._replace(warnings=(*result.warnings, notice))
    return result


def _take_steps(scenario: Scenario, launch: Launch, scratch: str) -> tuple[Result, codec.Records]:
    with Session(launch, scenario.name, scratch) as session:
        # The other program stands in for the snapshots, which are neither read nor written.
        steps = snapshots.with_stored(scenario, session.redactor(scenario.secrets), updating=True)
        plan = in_colour(compile_steps(steps, launch.timeout))
        transcript = run_plan(plan, session, settle=True)
        result = judge(
            scenario, plan, transcript, JudgeContext(session.variables, session.activity)
        )
        return result._replace(warnings=()), _as_stored(transcript, session, scenario)


def _send_again(exchanges: Sequence[Exchange], session: Session) -> str:
    """Return, in words, the wait that was met when it was recorded and is not met now."""
    places = {placeholder: path for path, placeholder in session.places().items()}

    def located(text: str) -> str:
        for placeholder, path in places.items():
            text = text.replace(placeholder, path)
        return text

    for exchange, following in zip(exchanges, [*exchanges[1:], None], strict=False):
        if session.over:
            break
        sent, until = map_text((exchange.input, exchange.until or {}), located)
        wait = Goal(
            until.get("timeout_ms", 0) / 1000 or session.launch.timeout,
            [stored.from_json(check) for check in until.get("checks", ())],
            _detail_of(exchange),
            settle=True,
            next_input=following and following.input,
        )
        seen = session.exchange(sent, wait)
        with patterns.time_limit(wait.timeout):
            missed = [check for check in wait.checks if seen and not check.holds(seen)]
        if missed and _held_then(exchange):
            after = describe(sent) if sent else "the start"
            return f"after {after}, this no longer holds: {missed[0].describe()}"
    return ""


def _held_then(exchange: Exchange) -> bool:
    seen = exchange.observation
    checks = map(stored.from_json, exchange.until["checks"])
    return seen is not None and all(check.holds(seen) for check in checks)


def _detail_of(exchange: Exchange) -> Needs:
    seen = exchange.observation
    if seen is None:
        return Needs()
    styled = seen.frame is not None and seen.frame.spans is not None
    return Needs(output=seen.output is not None, styles=styled, files=tuple(seen.files or ()))


def _as_stored(transcript: Transcript, session: Session, scenario: Scenario) -> codec.Records:
    """Raises RunError for a run that could not be made, which is no difference."""
    end = transcript.end
    if isinstance(end, Unsupported) or (
        isinstance(end, Aborted) and OWN_FAULTS.get(end.code) in NOT_MADE
    ):
        raise RunError(session.redactor(scenario.secrets).hide(end.message))
    redacted = session.redactor(scenario.secrets).redact(transcript)
    return codec.parse(codec.encode(redacted), scenario.file)


def _compared(
    a: codec.Records, b: codec.Records, scenario: Scenario, policy: Policy | None
) -> Comparison:
    if policy or scenario.launch.adapter == "terminal":
        return compare(a, b, policy or "screen", scenario.masks)
    # A cooperating subject may have a state, a screen or both, and all that it has must agree.
    made = []
    for each in ("state", "screen"):
        try:
            made.append(compare(a, b, each, scenario.masks))
        except UsageError:
            if each == "screen" and not made:
                raise
    return next((comparison for comparison in made if not comparison.equal), made[0])
