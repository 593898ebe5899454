"""Results that do not come from judging one transcript."""

from collections import Counter
from collections.abc import Sequence

from termverify.scenario.model import Scenario
from termverify.verdict.results import Failure, Result, Status


def bare_result(scenario: Scenario, status: Status) -> Result:
    return Result(scenario.name, scenario.file, status, scenario.line, tags=scenario.tags)


def errored(scenario: Scenario, message: str) -> Result:
    first, _, rest = message.partition("\n")
    failure = Failure(first, scenario.launch_source, detail=rest)
    return bare_result(scenario, "error")._replace(failures=(failure,))


def with_expected_failure(result: Result, scenario: Scenario) -> Result:
    reason = scenario.expect_failure
    if reason and result.status == "failed":
        return result._replace(status="expected-failure", reason=reason)
    if reason and result.status == "passed":
        message = f"this passed, but is expected to fail: {reason}"
        hint = "if the fault is fixed, remove `expect_failure`"
        failure = Failure(message, scenario.expect_failure_source, hints=(hint,))
        return result._replace(status="failed", failures=(failure,))
    return result


def of_repeats(results: Sequence[Result]) -> Result:
    """Return the one result of a scenario that was run several times."""
    if len(results) == 1:
        return results[0]
    counts = Counter(result.status for result in results)
    wrong = (result for result in results if result.status not in ("passed", "expected-failure"))
    shown = next(wrong, results[0])._replace(
        duration_ms=sum(result.duration_ms for result in results),
        warnings=tuple(dict.fromkeys(notice for result in results for notice in result.warnings)),
    )
    if len(counts) == 1:
        return shown
    mixture = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    return shown._replace(status="flaky", reason=f"of {len(results)} runs, {mixture}")
