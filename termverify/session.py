"""A plan and an adapter give a transcript."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from termverify.adapters.contract import Adapter, Outcome, Until
from termverify.adapters.terminal.recording import Recording
from termverify.checks import patterns, stored
from termverify.checks.check import Check, Needs
from termverify.errors import InputError, RunError
from termverify.launch import Launch
from termverify.plan import Plan, Progress
from termverify.sandbox.workspace import Workspace
from termverify.scenario.model import Pointing
from termverify.scenario.variables import bind, is_late, literal_pattern
from termverify.transcript.inputs import Input, Mouse, Stop
from termverify.transcript.model import (
    Aborted,
    End,
    Exchange,
    Receipt,
    Subject,
    Transcript,
    Unsupported,
)
from termverify.transcript.observation import FileState, Json, Observation
from termverify.transcript.redaction import Redactor


class Goal(NamedTuple):
    """What closes an epoch, and what its observation is to hold."""

    timeout: float
    checks: Sequence[Check] = ()
    detail: Needs = Needs()
    settle: bool = False
    """Settle even if no check needs that, so that runs can be compared."""
    next_input: Input | None = None


class Session:
    """One run of one program, in a workspace of its own. It keeps the adapter's lifecycle:

        with Session(…) as session:
            session.negotiate(); session.exchange(None, …); session.exchange(input, …) …
            transcript = session.finish()

    On Linux a process can have one open at a time, and must start nothing else meanwhile.
    """

    def __init__(self, launch: Launch, name: str, scratch: str, recorded: bool = False) -> None:
        self.workspace = Workspace(scratch)
        self.variables = {"here": launch.folder, "root": self.workspace.root}
        self.launch = bind(launch, self.variables)
        constraints = launch.constraints
        on_terminal = recorded and launch.adapter == "terminal"
        self.recording = Recording(constraints.columns, constraints.rows) if on_terminal else None
        self.last: Observation | None = None
        self.end: End | None = None
        self.activity = ""
        self._subject = _subject(launch, name)
        self._run_id = "run-" + os.urandom(8).hex()
        self._adapter: Adapter | None = None
        self._receipts: list[Receipt] = []
        self._exchanges: list[Exchange] = []
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        try:
            if self._adapter is not None:
                self._adapter.close()
        finally:
            self.workspace.remove()

    @property
    def over(self) -> bool:
        """Whether no further input can be sent."""
        return self.end is not None or self._stopped

    @property
    def receipts(self) -> tuple[Receipt, ...]:
        return tuple(self._receipts)

    def places(self) -> dict[str, str]:
        """Return the run's host paths, with what stands for each in stored evidence."""
        space = self.workspace
        own = {space.root: "<root>", space.home: "<home>", space.base: "<run>"}
        return {self.launch.folder: "<here>"} | own

    def redactor(self, secrets: Sequence[str]) -> Redactor:
        places = self.places()
        in_patterns = {literal_pattern(path): name for path, name in places.items()}
        return Redactor(secrets, in_patterns | places)

    def negotiate(self, planned: Iterable[Input] = ()) -> None:
        """Apply the constraints, and end the run if they or a planned input cannot be had."""
        assert self._adapter is None
        assert self.end is None
        try:
            self.workspace.populate(self.launch)
            self._adapter = self._make_adapter()
            for receipt in self._adapter.negotiate():
                self._accept(receipt)
                if self.end is not None:
                    return
        except RunError as error:
            self.end = Aborted("spawn-failed", str(error))
            return
        if reason := next(filter(None, map(self._adapter.refusal, planned)), None):
            self.end = Aborted("step-unsupported", reason)

    def exchange(self, sent: Input | None, wait: Goal) -> Observation | None:
        """Run one epoch; None starts the program. Returns None if there is no observation."""
        if self._adapter is None or self.over or (sent is None) == bool(self._exchanges):
            raise RunError("an input came out of turn")
        watch = _Watch(wait, self.workspace)
        try:
            with patterns.time_limit(wait.timeout):
                until = watch.until()
                outcome = (
                    self._adapter.start(until)
                    if sent is None
                    else self._adapter.dispatch(sent, until)
                )
        except patterns.SlowPatternError as error:
            outcome = Outcome(watch.latest, end=Aborted("pattern-timeout", str(error)))
        except InputError as error:
            outcome = Outcome(None, end=Aborted("input-refused", str(error)))
        except RunError as error:
            code = "spawn-failed" if sent is None else "runner-failed"
            outcome = Outcome(None, end=Aborted(code, str(error)))
        seen = outcome.observation and watch.completed(outcome.observation)
        self._exchanges.append(Exchange(sent, seen, outcome.diagnostics, watch.as_json()))
        self.last, self.end, self.activity = seen or self.last, outcome.end, outcome.activity
        self._stopped = isinstance(sent, Stop)
        return seen

    def look_again(self, detail: Needs) -> Observation | None:
        """Return the last observation of a run that is over, with any further files added."""
        seen = self._exchanges[-1].observation if self._exchanges else None
        if seen is not None and detail.files:
            seen = seen._replace(files=_read(self.workspace, detail) | dict(seen.files or {}))
            self._exchanges[-1] = self._exchanges[-1]._replace(observation=seen)
        return seen

    def fail(self, code: str, message: str) -> None:
        self.end = self.end or Aborted(code, message)

    def finish(self) -> Transcript:
        """End every process of the run. The workspace stays until the session is left."""
        adapter, self._adapter = self._adapter, None
        closed = adapter.close() if adapter else None
        self.end = self.end or closed or Aborted("spawn-failed", "the program was never started")
        return Transcript(
            self._run_id,
            self._subject,
            self.launch.constraints,
            self.receipts,
            tuple(self._exchanges),
            self.end,
        )

    def _make_adapter(self) -> Adapter:
        if self.launch.adapter == "direct":
            from termverify.adapters.direct.adapter import DirectAdapter

            return DirectAdapter(self.launch, self.workspace, self._run_id)
        if self.launch.adapter == "jsonl":
            from termverify.adapters.jsonl.adapter import JsonlAdapter

            return JsonlAdapter(self.launch, self.workspace, self._run_id)
        from termverify.adapters.terminal.adapter import TerminalAdapter

        return TerminalAdapter(self.launch, self.workspace, self.recording)

    def _accept(self, receipt: Receipt) -> None:
        if receipt.tier is None:
            self.end = Unsupported(receipt.constraint, "constraint-unsupported", receipt.mechanism)
        elif not self.launch.accepts(receipt.constraint, receipt.tier):
            from termverify.sandbox.remedies import shortfall

            reason = shortfall(receipt, dict(self.launch.require)[receipt.constraint])
            receipt = receipt._replace(tier=None, mechanism=reason, delivery=None)
            self.end = Unsupported(receipt.constraint, "constraint-not-enforced", reason)
        self._receipts.append(receipt)


def follow(plan: Plan, session: Session, progress: Progress, settle: bool) -> bool:
    """Take a plan's epochs until one is not met. True if all were."""
    for planned in plan:
        epoch = progress.bound(planned)
        if session.over:
            seen = None if epoch.sends else session.look_again(epoch.detail)
        else:
            # A crash that the last input causes must be seen, though no check waits for it.
            settles = settle or (planned is plan[-1] and not epoch.waiter)
            wait = Goal(epoch.timeout, epoch.checks, epoch.detail, settles, epoch.next_input)
            try:
                seen = session.exchange(progress.input_of(epoch, session.last), wait)
            except InputError as error:
                session.fail("input-refused", str(error))
                return False
        if seen is None or isinstance(session.end, Aborted):
            return False
        try:
            with patterns.time_limit(epoch.timeout):
                if progress.unmet(epoch, seen) or (seen.ended == "deadline" and not session.over):
                    return False
        except patterns.SlowPatternError as error:
            session.end = Aborted("pattern-timeout", str(error))
            return False
    return True


def run_plan(plan: Plan, session: Session, settle: bool) -> Transcript:
    session.negotiate(planned_inputs(plan))
    follow(plan, session, Progress(session.variables), settle)
    return session.finish()


def planned_inputs(plan: Plan) -> Iterable[Input]:
    for epoch in plan:
        if isinstance(epoch.input, Pointing):
            yield Mouse(epoch.input.action, 0, 0, epoch.input.button, epoch.input.delta)
        elif epoch.input is not None:
            yield epoch.input


class _Watch:
    """An epoch's closing condition. It adds the files, which no adapter needs to know of."""

    def __init__(self, wait: Goal, workspace: Workspace) -> None:
        self._wait = wait
        self._workspace = workspace
        self._must_settle = any(check.needs().settled for check in wait.checks)
        self._files_that_held: dict[str, FileState] | None = None
        self.latest: Observation | None = None

    def until(self) -> Until:
        timeout, checks, detail, settle, next_input = self._wait
        return Until(
            timeout,
            self._holds if checks else None,
            "must" if self._must_settle else "try" if settle else "no",
            next_input,
            detail.output,
            detail.styles,
        )

    def completed(self, seen: Observation) -> Observation:
        if not self._wait.detail.files:
            return seen
        files = None if seen.ended in ("exited", "deadline") else self._files_that_held
        return seen._replace(files=files or _read(self._workspace, self._wait.detail))

    def as_json(self) -> Json:
        if not self._wait.checks:
            return None
        return {
            "checks": stored.to_json(self._wait.checks),
            "timeout_ms": round(self._wait.timeout * 1000),
        }

    def _holds(self, seen: Observation) -> bool:
        self.latest = seen
        files = _read(self._workspace, self._wait.detail) if self._wait.detail.files else None
        if files:
            seen = seen._replace(files=files)
        if not all(check.holds(seen) for check in self._wait.checks):
            return False
        self._files_that_held = files
        return True


def _read(workspace: Workspace, detail: Needs) -> dict[str, FileState]:
    return {path: workspace.read(path) for path in detail.files if not is_late(path)}


def _subject(launch: Launch, name: str) -> Subject:
    from binascii import crc32

    words = [word.replace(launch.folder, "") for word in launch.command]
    program = launch.app or (os.path.basename(words[0]) if words else "shell")
    made_of = ascii((words, launch.shell, launch.app, launch.files, launch.setup, launch.stdin))
    return Subject(launch.adapter, program, f"{crc32(made_of.encode()):08x}", name)
