"""A verdict from a scenario and a stored transcript alone."""

from collections.abc import Sequence

from termverify.errors import UsageError
from termverify.plan import compile_steps
from termverify.runner import snapshots
from termverify.runner.options import Options
from termverify.runner.selection import Selection
from termverify.scenario.loading import load
from termverify.scenario.model import Scenario
from termverify.transcript import codec
from termverify.transcript.model import Transcript
from termverify.transcript.redaction import Redactor
from termverify.verdict.judge import JudgeContext, judge
from termverify.verdict.outcomes import with_expected_failure
from termverify.verdict.results import Result
from termverify.verdict.secrecy import hidden_result


def rejudge(transcript_path: str, scenario_path: str, texts: Sequence[str] = ()) -> Result:
    transcript = codec.to_transcript(codec.read(transcript_path))
    scenario = scenario_of(transcript, scenario_path, texts)
    redactor = Redactor(scenario.secrets, {})
    steps = snapshots.with_stored(scenario, redactor, updating=False)
    plan = compile_steps(steps, scenario.launch.timeout)
    context = JudgeContext({"here": "<here>", "root": "<root>"})
    result = judge(scenario, plan, redactor.restore(transcript), context)
    result = with_expected_failure(result, scenario)._replace(again=Options().again(scenario))
    return hidden_result(result, scenario.secrets)


def scenario_of(transcript: Transcript, path: str, texts: Sequence[str]) -> Scenario:
    """Return the only scenario at `path`, or else the one that the transcript names."""
    found = list(Selection(texts).of(load([path])))
    if len(found) > 1:
        name = transcript.subject.fixture
        found = [
            each for each in found if Redactor(each.secrets, {}).redact_text(each.name) == name
        ]
        if len(found) != 1:
            raise UsageError(f"the transcript names no one scenario of {path}; choose it with -k")
    return found[0]
