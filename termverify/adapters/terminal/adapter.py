"""The adapter contract for a program on a pseudoterminal."""

import sys
import time
from collections.abc import Sequence

from termverify.adapters.contract import INPUT_NOT_DELIVERED, Outcome, Until
from termverify.adapters.terminal.binding import Binding
from termverify.adapters.terminal.encoding import Encoder
from termverify.adapters.terminal.link import Link
from termverify.adapters.terminal.readiness import Goal, Readiness, interrupts
from termverify.adapters.terminal.recording import Recording
from termverify.launch import Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.sandbox.workspace import Workspace
from termverify.screen.terminal import Terminal
from termverify.system.evidence import why_no_quiescence
from termverify.transcript import inputs
from termverify.transcript.inputs import Input
from termverify.transcript.model import Aborted, Diagnostic, Finished, Receipt
from termverify.transcript.observation import Ending, Observation, TerminalState

_WEAK_EVIDENCE = Diagnostic(
    "weak-evidence",
    "the kernel did not show what every thread waits for, so the horizon was waited out instead",
)


class TerminalAdapter:
    def __init__(self, launch: Launch, workspace: Workspace, recording: Recording | None) -> None:
        self._launch = launch
        self._root = workspace.root
        self._sandbox = Sandbox(launch, workspace)
        self._pty = Binding(self._sandbox)
        self._terminal = Terminal(launch.constraints.columns, launch.constraints.rows)
        self._link = Link(self._pty, self._terminal, recording)
        self._encoder = Encoder(self._terminal)
        self._readiness: Readiness | None = None
        self._unknown_sequences = 0
        self._told_of_weak_evidence = False

    def negotiate(self) -> Sequence[Receipt]:
        return self._sandbox.negotiate()

    def refusal(self, planned: Input) -> str | None:
        if isinstance(planned, inputs.Advance) and not self._sandbox.can_advance:
            return "there is no clock to advance: set `constraints.clock`"
        if isinstance(planned, inputs.Clipboard):
            return "a terminal has no clipboard to set"
        return self._pty.refusal(planned)

    def start(self, until: Until) -> Outcome:
        self._sandbox.run_setup()
        started = time.monotonic()
        self._pty.spawn(self._launch, self._sandbox, self._root)
        self._readiness = self._choose_readiness(started)
        outcome = self._close_epoch(until, time.monotonic() + until.timeout)
        clocked = self._launch.constraints.clock_ms is not None
        found = self._sandbox.diagnostics(self._pty.pids() if clocked else [])
        return outcome._replace(diagnostics=(*found, *outcome.diagnostics))

    def dispatch(self, sent: Input, until: Until) -> Outcome:
        assert self._readiness is not None
        if sent == inputs.NOTHING:
            return self._close_epoch(until, time.monotonic() + until.timeout)
        patience = max(until.timeout, self._launch.timeout)
        if self._readiness.before_input(sent, time.monotonic() + patience) == "exited":
            outcome = self._outcome("exited", until)
            undelivered = () if isinstance(sent, inputs.Stop) else (INPUT_NOT_DELIVERED,)
            return outcome._replace(diagnostics=(*outcome.diagnostics, *undelivered))
        deadline = time.monotonic() + until.timeout
        if isinstance(sent, inputs.Stop):
            self._link.echo.start_output()
            return self._stop(until, deadline)
        if unread := self._send(sent, deadline):
            if self._pty.exit() is not None:
                return self._outcome("exited", until)._replace(diagnostics=(INPUT_NOT_DELIVERED,))
            message = f"the input was not read: {unread:,} bytes were left at the deadline"
            end = Aborted("epoch-timeout", message, {"during": "write"})
            return self._outcome("deadline", until)._replace(end=end)
        return self._close_epoch(until, deadline)

    def close(self) -> Finished | None:
        readiness, self._readiness = self._readiness, None
        try:
            if readiness is not None:
                readiness.close()
        finally:
            ended = self._pty.close()
            self._sandbox.close()
        return ended

    def _choose_readiness(self, started: float) -> Readiness:
        horizon = self._launch.horizon
        if self._launch.ready == "marker":
            from termverify.adapters.terminal.markers import Markers

            return Markers(self._link, horizon)
        if sys.platform == "linux" and self._launch.ready == "auto" and not why_no_quiescence():
            from termverify.adapters.terminal.quiescence import Quiescence

            return Quiescence(self._link, self._pty, horizon, started)
        from termverify.adapters.terminal.polling import Polling

        return Polling(self._link, horizon)

    def _send(self, sent: Input, deadline: float) -> int:
        assert self._readiness is not None
        data = self._encoder.encode(sent, self._pty.line_mode())
        # What was printed before the input must not pass for an answer to it.
        self._link.pump(0)
        if sent == inputs.ENTER:
            self._link.echo.start_output_at_enter(self._readiness.program_reads)
        else:
            self._link.echo.start_output(sent.text if isinstance(sent, inputs.Text) else "")
        self._readiness.input_sent(sent, data)
        match sent:
            case inputs.Resize(columns, rows):
                self._link.resize(columns, rows)
            case inputs.Signal(name):
                self._pty.signal(name)
            case inputs.Advance(delta_ms):
                self._sandbox.advance(delta_ms)
        return self._link.send(data, deadline)

    def _stop(self, until: Until, deadline: float) -> Outcome:
        assert self._readiness is not None
        attempt = 0
        while self._pty.ask_to_stop(attempt):
            self._readiness.input_sent(inputs.Stop(), b"")
            if self._readiness.wait(Goal(deadline, lambda: True, settled=True)) == "exited":
                return self._outcome("exited", until)
            attempt += 1
        # A slow shutdown may look settled, so the program has until the deadline.
        ending = self._readiness.wait(Goal(deadline, lambda: False))
        return self._outcome(ending, until)

    def _close_epoch(self, until: Until, deadline: float) -> Outcome:
        readiness, holds = self._readiness, until.holds
        assert readiness is not None
        # An interrupt is aimed at a reaction in progress, so settling first would defeat it.
        settle = until.settle == "try" and not interrupts(until.next_input)
        if holds is None:
            if settle:
                ending = readiness.wait(Goal(deadline, lambda: True, settled=True))
                if ending != "deadline" or self._launch.ready == "marker":
                    return self._outcome(ending, until)
            return self._outcome(readiness.before_input(until.next_input, deadline), until)

        goal = Goal(deadline, lambda: holds(self._observe(until)), until.settle == "must")
        outcome = self._outcome(readiness.wait(goal), until)
        if (
            settle
            and outcome.observation
            and outcome.observation.ended not in ("deadline", "exited")
        ):
            return self._settle_further(outcome, until, deadline)
        return outcome

    def _settle_further(self, held: Outcome, until: Until, deadline: float) -> Outcome:
        """Prefer a settled observation, but never lose one on which the checks held."""
        assert self._readiness is not None
        assert until.holds is not None
        ending = self._readiness.wait(Goal(deadline, lambda: True, settled=True))
        if ending == "deadline":
            return held
        settled = self._outcome(ending, until)
        diagnostics = held.diagnostics + settled.diagnostics
        still_holds = settled.observation is not None and until.holds(settled.observation)
        return (settled if still_holds else held)._replace(diagnostics=diagnostics)

    def _outcome(self, ending: Ending, until: Until) -> Outcome:
        assert self._readiness is not None
        if ending != "exited":
            activity = self._readiness.activity() if ending == "deadline" else ""
            return Outcome(self._observe(until, ending), self._diagnostics(), None, activity)
        self._readiness.after_exit(time.monotonic() + until.timeout)
        ended, mode = self._pty.exit(), self._pty.line_mode()
        assert ended is not None
        raw = None if mode is None else not (mode.cooked and mode.echo)
        state = TerminalState(self._terminal.alternate_screen, raw)
        observation = self._observe(until, ending)._replace(exit=ended, terminal=state)
        return Outcome(observation, self._diagnostics(), Finished(ended))

    def _observe(self, until: Until, ending: Ending | None = None) -> Observation:
        assert self._readiness is not None
        terminal = self._terminal
        return Observation(
            terminal.frame(until.styles),
            terminal.cursor(),
            ending,
            title=terminal.title,
            output=self._link.echo.output() if until.output else None,
            stalled=ending != "exited" and self._readiness.stalled,
        )

    def _diagnostics(self) -> tuple[Diagnostic, ...]:
        found = []
        if count := self._terminal.unknown_sequences - self._unknown_sequences:
            self._unknown_sequences += count
            message = f"{count} escape sequences were not understood, and were left out"
            found.append(Diagnostic("unknown-sequences", message, {"count": count}))
        opaque = self._readiness is not None and self._readiness.saw_opaque_thread
        if opaque and not self._told_of_weak_evidence:
            self._told_of_weak_evidence = True
            found.append(_WEAK_EVIDENCE)
        return tuple(found)
