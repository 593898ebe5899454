"""A scenario's plan and a transcript give a result."""

from collections.abc import Mapping
from typing import NamedTuple

from termverify.checks import patterns
from termverify.checks.check import Explanation
from termverify.checks.process import expects_exit
from termverify.checks.snapshot import SnapshotCheck
from termverify.errors import Source
from termverify.launch import SETUP_FAILED
from termverify.plan import Epoch, Plan, Progress
from termverify.scenario.model import Expected, Pointing, Scenario
from termverify.transcript import inputs
from termverify.transcript.model import (
    OWN_FAULTS,
    Aborted,
    Exchange,
    Finished,
    Transcript,
    Unsupported,
)
from termverify.transcript.observation import Exit, Observation
from termverify.transcript.redaction import Redactor
from termverify.verdict.hindsight import Hindsight
from termverify.verdict.results import Failure, Notice, Result, Screenshot, Status, StepResult
from termverify.verdict.secrecy import hidden_observation

ACCEPT_EXIT = "if that is right, add"
_WARNING_CODES = ("clock-not-applied", "weak-evidence", "exit-mismatch")
# How programs end when they are asked to: by the signal, or with a code that stands for one.
_EXITS_ON_REQUEST = (
    *(Exit("signal", name) for name in ("SIGTERM", "SIGHUP")),
    *(Exit("code", code) for code in (15, 129, 130, 143)),
    Exit("code", 0xC000013A),  # Windows: ended by a console event
)


class JudgeContext(NamedTuple):
    """What a judgement is told beyond the plan and the transcript."""

    variables: Mapping[str, str]
    activity: str = ""
    keep_steps: bool = False


def judge(scenario: Scenario, plan: Plan, transcript: Transcript, context: JudgeContext) -> Result:
    """Secrets are still in the result: `secrecy.hidden_result` is the last thing done to it."""
    return _Judge(scenario, transcript, context).result(plan)


class _Judge:
    def __init__(self, scenario: Scenario, transcript: Transcript, context: JudgeContext) -> None:
        self._scenario = scenario
        self._transcript = transcript
        self._context = context
        self._redactor = Redactor(scenario.secrets, {})
        self._progress = Progress(context.variables)
        self._hindsight = Hindsight()
        self._steps: list[StepResult] = []
        self._warnings: list[Notice] = []
        self._seen: Observation | None = None
        self._last_sent: Epoch | None = None
        self._exit_expected = False

    def result(self, plan: Plan) -> Result:
        scenario, end = self._scenario, self._transcript.end
        failures = self._walk(plan) or self._unexpected_end()
        status: Status = "failed" if failures else "passed"
        if isinstance(end, Unsupported):
            status = "unsupported"
        elif isinstance(end, Aborted):
            status = OWN_FAULTS.get(end.code, "failed")
        return Result(
            scenario.name,
            scenario.file,
            status,
            scenario.line,
            tags=scenario.tags,
            failures=tuple(failures),
            warnings=tuple(dict.fromkeys(self._warnings)),
            receipts=self._transcript.receipts,
            steps=tuple(self._steps),
            yaml=scenario.text if self._context.keep_steps else "",
        )

    def _walk(self, plan: Plan) -> list[Failure]:
        exchanges = self._transcript.exchanges
        for index, planned in enumerate(plan):
            epoch = self._progress.bound(planned)
            exchange = exchanges[index] if index < len(exchanges) else None
            is_last = index >= len(exchanges) - 1
            failures = self._judge_epoch(epoch, exchange, is_last)
            if self._context.keep_steps and (exchange or self._seen):
                self._steps.append(self._step_result(epoch, held=not failures))
            if failures:
                return failures
        if len(exchanges) > len(plan):
            return [
                self._failure(Explanation("the transcript has more inputs than the scenario"), None)
            ]
        return []

    def _judge_epoch(self, epoch: Epoch, exchange: Exchange | None, is_last: bool) -> list[Failure]:
        before = self._seen
        if exchange is not None:
            self._take_in(exchange)
        if is_last and not isinstance(self._transcript.end, Finished):
            return [self._fault(epoch)]
        if complaint := self._obstacle(epoch, exchange):
            return [self._failure(Explanation(complaint), _source(epoch, sender=True), epoch)]
        if epoch.sends:
            self._last_sent = epoch
            self._hindsight.input_sent(epoch, before)
        seen = self._seen if exchange is None else exchange.observation
        if seen is None:
            ended = Explanation("the run ended without an observation to check")
            return [self._failure(ended, _source(epoch), epoch)] if epoch.waiter else []
        with patterns.time_limit(max(epoch.timeout, 5)):
            return self._judge_checks(epoch, seen)

    def _judge_checks(self, epoch: Epoch, seen: Observation) -> list[Failure]:
        if unmet := self._progress.unmet(epoch, seen):
            return [self._failure(self._explain(item, seen), item.source, epoch) for item in unmet]
        if seen.ended == "deadline":
            if not self._was_stopped():
                late = Explanation("the program had not finished reacting by the deadline")
                return [self._failure(late, _source(epoch), epoch)]
            self._warnings.append(
                Notice("the program had to be killed after `stop`", _source(epoch))
            )
        self._exit_expected |= expects_exit(epoch.checks, seen)
        if notice := self._hindsight.warning(epoch):
            self._warnings.append(notice)
        return []

    def _take_in(self, exchange: Exchange) -> None:
        self._seen = exchange.observation or self._seen
        for code, message, _ in exchange.diagnostics:
            if code in _WARNING_CODES:
                self._warnings.append(Notice(message, self._scenario.launch_source))

    def _obstacle(self, epoch: Epoch, exchange: Exchange | None) -> str | None:
        """Say why an epoch's input did not reach the program, if it did not."""
        end = self._transcript.end
        assert isinstance(end, Finished) or exchange is not None
        if exchange is not None and not _is_planned(exchange.input, epoch):
            sent = inputs.describe(exchange.input) if exchange.input else "the start"
            return f"the transcript is not of this scenario: here it has {sent}"
        if (
            exchange is None
            and isinstance(end, Finished)
            and end.forced
            and not self._was_stopped()
        ):
            return "the transcript ends before this step"
        lost = exchange is None or any(
            d.code == "input-not-delivered" for d in exchange.diagnostics
        )
        if lost and epoch.sends and not isinstance(epoch.input, inputs.Stop):
            how = f" with {end.exit}" if isinstance(end, Finished) else ""
            return f"this input was not sent: the program had already ended{how}"
        return None

    def _fault(self, epoch: Epoch) -> Failure:
        end = self._transcript.end
        assert not isinstance(end, Finished)
        if isinstance(end, Unsupported):
            message = f"{end.constraint}: {end.message}"
            return self._failure(Explanation(message), self._scenario.launch_source)
        message, _, more = end.message.partition("\n")
        details = end.details if isinstance(end.details, dict) else {}
        evidence = [
            more,
            *(details.get(name) for name in ("line", "printed", "traceback", "stderr")),
        ]
        detail = "\n".join(part.rstrip() for part in evidence if isinstance(part, str) and part)
        if end.blames_subject:
            message = f"{end.code}: {message}"
        source = _source(epoch, sender=end.code != "pattern-timeout")
        if epoch.input is None and end.code != "pattern-timeout":
            in_setup = message.startswith(SETUP_FAILED) and self._scenario.setup_source
            source = in_setup or self._scenario.launch_source
        return self._failure(Explanation(message, detail=detail), source, epoch)

    def _unexpected_end(self) -> list[Failure]:
        end = self._transcript.end
        assert isinstance(end, Finished)
        asked = self._was_stopped() and end.exit in _EXITS_ON_REQUEST
        if end.forced or asked or self._exit_expected or end.exit == Exit("code", 0):
            return []
        value = str(end.exit.value).removeprefix("SIG")
        written = value if end.exit.kind == "code" else f"{{signal: {value}}}"
        source = _source(self._last_sent, sender=True) if self._last_sent else None
        failure = self._failure(
            Explanation(f"the program ended with {end.exit}, which no step expected"),
            source or self._scenario.launch_source,
        )
        return [failure._replace(hints=(f"{ACCEPT_EXIT} `- expect: {{exit: {written}}}`",))]

    def _was_stopped(self) -> bool:
        exchanges = self._transcript.exchanges
        return bool(exchanges) and isinstance(exchanges[-1].input, inputs.Stop)

    def _explain(self, item: Expected, seen: Observation) -> Explanation:
        if item.check.holds(seen):
            message = "held so far, but the program had not settled by the deadline"
            return Explanation(message, item.check.describe())
        # An explanation quotes and cuts what it is shown, after which a secret could not be found.
        hide = self._scenario.secrets and not isinstance(item.check, SnapshotCheck)
        return item.check.explain(hidden_observation(seen, self._redactor) if hide else seen)

    def _failure(
        self, what: Explanation, source: Source | None, epoch: Epoch | None = None
    ) -> Failure:
        seen = self._seen
        activity = self._context.activity
        if seen is not None and seen.exit is not None:
            activity = (
                "" if str(seen.exit) in what.message else f"the program had ended with {seen.exit}"
            )
        return Failure(
            what.message,
            source,
            _label(epoch) if epoch else "",
            what.expected,
            what.actual,
            what.detail,
            after=self._last_input(),
            activity=activity,
            screen=self._screenshot(),
        )

    def _last_input(self) -> str:
        epoch = self._last_sent
        if epoch is None or epoch.sender is None:
            return "the start" if self._seen else ""
        first = epoch.sender.inputs[0]
        if epoch.sender.action == "submit" and isinstance(first, inputs.Text):
            typed = self._progress.bound(epoch._replace(input=first)).input
            assert isinstance(typed, inputs.Text)
            return f"submit {inputs.quote(typed.text)}"
        return _action(epoch)

    def _screenshot(self) -> Screenshot | None:
        seen = self._seen
        return Screenshot(seen.frame, seen.cursor) if seen and seen.frame else None

    def _step_result(self, epoch: Epoch, held: bool) -> StepResult:
        steps = [step for step in (epoch.sender, epoch.waiter) if step]
        return StepResult(
            _action(epoch),
            "; ".join(check.describe() for check in epoch.checks),
            tuple(step.source.line for step in steps if step.source.file == self._scenario.file),
            held,
            (self._seen and self._seen.ended) or "",
            _label(epoch),
            self._screenshot(),
        )


def _is_planned(sent: inputs.Input | None, epoch: Epoch) -> bool:
    if isinstance(epoch.input, Pointing):
        return isinstance(sent, inputs.Mouse) and sent.action == epoch.input.action
    return sent == epoch.input


def _source(epoch: Epoch, sender: bool = False) -> Source | None:
    step = (epoch.sender or epoch.waiter) if sender else (epoch.waiter or epoch.sender)
    return step.source if step else None


def _label(epoch: Epoch) -> str:
    return next((step.label for step in (epoch.waiter, epoch.sender) if step and step.label), "")


def _action(epoch: Epoch) -> str:
    sent = epoch.input
    if isinstance(sent, inputs.Text) and epoch.sender and epoch.sender.action == "press":
        return f"press {inputs.quote(sent.text)}"
    if not isinstance(sent, Pointing):
        return "start" if sent is None else inputs.describe(sent) if epoch.sends else ""
    where = inputs.quote(sent.text) if sent.text else f"row {sent.row}, column {sent.column}"
    verb = {"press": "press the mouse on", "release": "click", "scroll": f"scroll {sent.delta} at"}
    return f"{verb[sent.action]} {where}"
