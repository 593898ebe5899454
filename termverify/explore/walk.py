"""One run of the program: the scenario's steps, then moves, with the oracles after each input."""

from binascii import crc32
from collections.abc import Sequence
from typing import NamedTuple

from termverify.checks.check import Check, Needs
from termverify.checks.patterns import mask_text
from termverify.checks.process import ResponsiveCheck, expects_exit
from termverify.explore import oracles
from termverify.explore.comparing import View, screen_difference
from termverify.explore.faults import Entry, Fault, Subject, Suspicion
from termverify.explore.modelling import Model
from termverify.explore.moves import Do, Move, Repaint
from termverify.explore.steps import SETTLE, paired, without_snapshot
from termverify.plan import Epoch, Progress, compile_steps
from termverify.scenario.model import Action, Pointing, Step
from termverify.scenario.variables import bind, unbind
from termverify.session import Goal, Session, follow, planned_inputs
from termverify.transcript.inputs import NOTHING, Input, Resize, Stop
from termverify.transcript.observation import Json, Observation
from termverify.verdict.results import Failure, Screenshot


class Sight(NamedTuple):
    """What was seen once so many moves had been begun, and so many entries made."""

    moves: int
    entries: int
    view: View


class Walk:
    def __init__(self, subject: Subject, session: Session) -> None:
        self._subject, self._session = subject, session
        self._progress = Progress(session.variables)
        self._redactor = session.redactor(subject.scenario.secrets)
        self._model: Model | None = None
        self._detail = _detail(subject)
        self._size = Resize(session.launch.constraints.columns, session.launch.constraints.rows)
        on_terminal = session.launch.adapter == "terminal"
        self._checks = (ResponsiveCheck(),) if on_terminal and subject.reads else ()
        self._step_checks: list[Check] = []
        self._trail: list[Entry] = []
        self.moves: list[Move] = []
        self.sights: list[Sight] = []
        self.fault: Fault | None = None

    @property
    def over(self) -> bool:
        return self.fault is not None or self._session.over

    def begin(self) -> None:
        scenario, session = self._subject.scenario, self._session
        plan = compile_steps(list(map(without_snapshot, scenario.steps)), scenario.launch.timeout)
        session.negotiate(planned_inputs(plan))
        held = not session.over and follow(plan, session, self._progress, settle=False)
        if not held:
            self.fault = oracles.fault_of_end(self._subject, session.end, "") or Fault(
                "prefix", "the scenario's own steps fail"
            )
            return
        if self._subject.exploration.model:
            self._model = Model(self._subject.exploration.model, scenario.launch)
        for sent in planned_inputs(plan):
            self._note(bind(sent, self._progress.variables))
        self._step_checks = _checks_in(scenario.steps)
        self._send(NOTHING, self._subject.patience)

    def take(self, move: Move) -> None:
        """An action whose `when` does not hold is left out."""
        if isinstance(move, Do) and not self.offers(move.action):
            return
        self.moves.append(move)
        self._step_checks = []
        if isinstance(move, Do):
            self._do(self._subject.exploration.actions[move.action])
        elif isinstance(move, Repaint):
            self._repaint()
        else:
            self._trail.append(move)
            self._send(move, self._subject.patience)

    def offers(self, action: int) -> bool:
        return all(
            bind(item.check, self._progress.variables).holds(self._seen)
            for item in self._subject.exploration.actions[action].when
        )

    def screen(self) -> int:
        """Return a number that stands for what the program shows."""
        seen = self._seen
        text = "\n".join(seen.frame.lines) if seen.frame else ""
        text = mask_text(f"{text}\n{seen.state}", self._subject.scenario.masks)
        text = text.replace(self._session.workspace.base, "")
        return crc32(f"{text}{seen.cursor}{seen.focus}{seen.mode}".encode("utf-8", "replace"))

    def suspicion(self, fault: Fault, at: Sight | None = None) -> Suspicion:
        seen = at.view.seen if at else self._session.last
        shown = Screenshot(seen.frame, seen.cursor) if seen and seen.frame else None
        return Suspicion(
            fault,
            tuple(self.moves[: at.moves if at else None]),
            tuple(self._trail[: at.entries if at else None]),
            Failure(
                fault.title, self._subject.exploration.source, detail=fault.detail, screen=shown
            ),
        )

    @property
    def _seen(self) -> Observation:
        return self._session.last or Observation()

    def _note(self, sent: Input) -> None:
        if isinstance(sent, Resize):
            self._size = sent
        if self._model and sent != NOTHING:
            self._model.handle(sent)

    def _send(self, sent: Input, timeout: float) -> None:
        session, subject = self._session, self._subject
        self._note(sent)
        modelled = self._model.expectations() if self._model else []
        detail = self._detail.including([check for _, checks in modelled for check in checks])
        if detail.files:
            detail = bind(detail, self._progress.variables)
        if not session.over:
            session.exchange(sent, Goal(timeout, self._checks, detail, settle=True))
        seen, cause = self._seen, oracles.cause_of(sent)
        stopped = seen.exit is not None and isinstance(sent, Stop)
        expected = stopped or expects_exit(self._step_checks, seen)
        self.fault = (
            oracles.fault_of_end(subject, session.end, cause)
            or (None if expected else oracles.fault_of_process(subject, seen, cause))
            or oracles.fault_of_screen(subject, seen, self._progress.variables)
            or self._fault_of_model(modelled)
        )
        view = View(seen, self._redactor, subject.scenario.masks)
        self.sights.append(Sight(len(self.moves), len(self._trail), view))

    def _fault_of_model(self, modelled: list[tuple[dict[str, Json], list[Check]]]) -> Fault | None:
        for expected, checks in modelled:
            applies = self._seen.exit is None or "exit" in expected
            if applies and not all(check.holds(self._seen) for check in checks):
                title = f"the {next(iter(expected))} and the model disagree"
                return Fault("model", title, oracles.closing(self._subject, unbind(expected)))
        return None

    def _do(self, action: Action) -> None:
        self._step_checks = _checks_in(action.steps)
        # An input may take as long as the check that follows it allows.
        timeout = max(self._subject.patience, *(step.timeout or 0 for step in action.steps))
        for step, data in paired(action):
            if self.fault or (self._session.over and step.inputs):
                return
            self._trail += [data] if data else []
            if step.checks:
                self._await(step, timeout)
            for planned in step.inputs:
                if self.over:
                    return
                if not isinstance(planned, Pointing):
                    self._trail.append(planned)
                epoch = self._progress.bound(Epoch(planned, step))
                self._send(self._progress.input_of(epoch, self._seen) or NOTHING, timeout)

    def _await(self, step: Step, timeout: float) -> None:
        epoch = self._progress.bound(Epoch(NOTHING, None, step, detail=self._detail))
        if self._progress.unmet(epoch, self._seen) and not self._session.over:
            self._session.exchange(NOTHING, Goal(timeout, epoch.checks, epoch.detail, settle=True))
        if self._progress.unmet(epoch, self._seen):
            self.fault = Fault("action", f"the action's step at line {step.source.line} fails")

    def _repaint(self) -> None:
        size, before, entries = self._size, self.sights[-1].view, len(self._trail)
        # Wider, so that nothing is cut; and no taller, so that nothing has a reason to scroll.
        away = size._replace(columns=size.columns + 1)
        for sent in (away, size):
            self._trail.append(sent)
            self._send(sent, self._subject.patience)
            if self.over:
                return
        found = screen_difference(before, self.sights[-1].view)
        if found is None:
            return
        del self._trail[entries:]
        if self._subject.scenario.masks or not before.seen.frame:
            steps = oracles.closing(self._subject, found.expected)
        else:
            steps = _comparison_with_repaint(away, size, len(before.seen.frame.lines))
        self.fault = Fault(
            "redraw", "the screen differs from a repaint", steps, detail=found.detail
        )


def _comparison_with_repaint(away: Resize, size: Resize, rows: int) -> tuple[Json, ...]:
    """Either screen may be the wrong one, so these steps hold neither."""
    return (
        SETTLE,
        # Counting the rows keeps lines that wrapped apart.
        {"capture": {"drawn": rf"\A((?:.*\n){{{rows - 1}}}.*)\Z"}},
        {"resize": f"{away.columns}x{away.rows}"},
        SETTLE,
        {"resize": f"{size.columns}x{size.rows}"},
        {"expect": {"screen": {"equals": "${{ drawn }}"}, "exit": "running"}},
    )


def _checks_in(steps: Sequence[Step]) -> list[Check]:
    return [check for step in steps for check, _ in step.checks]


def _detail(subject: Subject) -> Needs:
    checks = [
        item.check
        for action in (*subject.exploration.actions, *subject.exploration.invariants)
        for items in (action.when, *(step.checks for step in action.steps))
        for item in items
    ]
    # The output names the place of a crash, however small the screen.
    return Needs(output=subject.scenario.launch.adapter == "terminal").including(checks)
