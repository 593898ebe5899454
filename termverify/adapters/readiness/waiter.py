"""Waiting in practice: takes samples, shows them to a rule, and does as the rule says."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from termverify.adapters.readiness import rules
from termverify.adapters.readiness.rules import Decision, MoveClock, OutputSample, Settling
from termverify.adapters.terminal.adapter import Markers, TerminalAdapter
from termverify.errors import InputError
from termverify.launch import Launch
from termverify.system import host
from termverify.system.sample import BusySample, IdleSample, Probe, Sample, VirtualProbe
from termverify.transcript.inputs import (
    ESCAPE,
    Advance,
    Input,
    Key,
    Mouse,
    Paste,
    Resize,
    Signal,
    Stop,
    Text,
)
from termverify.transcript.observation import Ending

Condition = Callable[[], bool]

_SIGNAL_KEYS = (Key(("Control", "c")), Key(("Control", "z")), Key(("Control", "\\")))
_SHORTEST_PAUSE = 0.00005
_PAUSE_FOR_FIRST_OUTPUT = 0.003
_PAUSE_FOR_OUTPUT = 0.0007
_LONGEST_PAUSE = 0.005
_RECHECK_SECONDS = 0.05
"""Files can change without a program running, so a false check is tried again this often."""
_BRIEF_SECONDS = 0.05
"""Less work than this, such as a timer's tick, does not interrupt a wait that is reported."""
_MOST_REAL_GRACE = 1.0
_LAST_VIRTUAL_SECOND = 36525 * 86400
_KEY_GAP = 0.002
"""Virtual seconds between two keys. tmux takes keys within a millisecond for a paste."""


def interrupts(coming: Input | None) -> bool:
    """Whether an input reaches a program that is not reading, and is often meant for one."""
    return isinstance(coming, Signal | Stop | Resize) or coming in _SIGNAL_KEYS


class Deadline(NamedTuple):
    at: float
    """On the run's clock."""
    real: float
    """On the real one, which bounds a wait under virtual time too."""
    seconds: float = 0.0
    """How long the wait was given."""


class Watched(Protocol):
    """The programs that are waited for."""

    @property
    def changes(self) -> int:
        """Grows whenever what they show may have changed."""

    @property
    def terminal(self) -> TerminalAdapter | None:
        """The current terminal, if there is one."""

    def pump(self, seconds: float) -> bool:
        """Wait up to `seconds` for bytes to move, or for an exit. True if bytes moved."""


class Waiter(Protocol):
    """Each wait also ends, with `exited`, as soon as `over` is true."""

    sees_idleness: bool

    @property
    def program_reads(self) -> bool:
        """Whether the current terminal was being read when it was last seen."""

    @property
    def stalled(self) -> bool:
        """Whether all were last seen asleep, with no thread waiting for that terminal."""

    def deadline(self, seconds: float) -> Deadline: ...

    def input_sent(self, sent: Input | None, data: bytes = b"") -> None:
        """Forget what was known. `sent` is None for whatever did not go to the terminal."""

    def for_input(self, coming: Input | None, deadline: Deadline, over: Condition) -> Ending:
        """Wait until an input can be sent. Free if that is known already."""

    def for_checks(
        self,
        holds: Condition,
        settling: Settling,
        deadline: Deadline,
        over: Condition,
        by_output: bool = False,
    ) -> Ending:
        """`by_output` promises that only output or an exit can make `holds` or `over` true.

        Virtual time can then run through silent timers without a look after each.
        """

    def for_end(self, over: Condition) -> Ending:
        """Wait for at most the horizon, so that a crash under way is seen."""

    def for_event(self, deadline: Deadline, over: Condition, by_output: bool = False) -> Ending:
        """Wait for `over` alone."""

    def activity(self) -> str:
        """Say what the program was doing when a wait reached its deadline."""


class KernelWaiter:
    """`ready: auto` where the kernel shows what every thread is doing, and all of virtual time."""

    sees_idleness = True

    def __init__(
        self, watched: Watched, launch: Launch, probe: Probe, clock: VirtualProbe | None = None
    ) -> None:
        self._watched, self._probe, self._clock = watched, probe, clock
        self._horizon, self._timeout = launch.horizon, launch.timeout
        self._sample: Sample | None = None
        self._last_idle: IdleSample | None = None
        self._cleared: Ending | None = None
        """Set once the programs are known to be ready for the next input."""
        self._after_escape = False
        self._by_marker = False
        self._changes_at_input = 0
        self._pause_for_output = _PAUSE_FOR_FIRST_OUTPUT
        self._doing_since = probe.now()
        self._next_key_at = 0.0
        self._painting_since: float | None = None
        self._ran_out = False
        """Whether the last wait under virtual time was ended by the real clock."""
        self.subject_exited: Condition = lambda: False
        """Whether the program that the checks are about has ended, while others go on."""
        self.saw_opaque_thread = False
        self.timer_seconds = 0.0
        """The real time that was spent idle, waiting for timers."""

    @property
    def program_reads(self) -> bool:
        return isinstance(self._sample, IdleSample) and self._sample.reading

    @property
    def stalled(self) -> bool:
        sample = self._sample
        return isinstance(sample, IdleSample) and not (sample.reading or sample.opaque)

    def deadline(self, seconds: float) -> Deadline:
        return Deadline(self._probe.now() + seconds, time.monotonic() + seconds, seconds)

    def input_sent(self, sent: Input | None, data: bytes = b"") -> None:
        self._probe.input_sent()
        self._changes_at_input = self._watched.changes
        if sent is not None:
            self._pause_for_output = _PAUSE_FOR_OUTPUT
            self._next_key_at = self._probe.now() + _KEY_GAP
        elif self._watched.terminal is None:
            self._pause_for_output = 0.0
        self._sample = self._last_idle = self._cleared = None
        self._after_escape = sent == ESCAPE and data == b"\x1b"
        self._by_marker = bool(self._clock) and _marker_answers(sent, self._watched.terminal)
        self._doing_since = self._probe.now()

    def for_input(self, coming: Input | None, deadline: Deadline, over: Condition) -> Ending:
        ending = self._until_ready(coming, deadline, over)
        until, sample = self._next_key_at, self._sample
        is_key = isinstance(coming, Key | Text | Paste | Mouse)
        if self._clock and is_key and isinstance(sample, IdleSample) and self._clock.now() < until:
            if sample.clock_stands and sample.due > until:
                self._clock.jump_clock(until)
            elif ending != "exited":
                self._cleared = None
                self.for_time(until, deadline, over)
                return self._until_ready(coming, deadline, over)
        return ending

    def _until_ready(self, coming: Input | None, deadline: Deadline, over: Condition) -> Ending:
        escape, horizon = self._after_escape, self._horizon
        if self._cleared is None and self._markers():
            self._cleared = self.for_checks(lambda: True, Settling.NO, deadline, over, True)
        if self._cleared is None and self.program_reads and not escape:
            self._cleared = "idle"
        if self._cleared is None:
            if escape:
                horizon = max(horizon, rules.ESCAPE_SECONDS)
                deadline = deadline._replace(at=deadline.at + horizon, real=deadline.real + horizon)
            rule = rules.InputRule(deadline.at, horizon, outlast_timers=escape)

            def decide(sample: Sample) -> Decision:
                terminal = self._live_terminal()
                # Waiting for a reader would let more time pass than an `advance` says.
                needs_reader = bool(terminal) and not (self._clock and isinstance(coming, Advance))
                return rule.decide(sample, needs_reader, lambda: _takes(terminal, coming))

            self._cleared = self._follow(decide, deadline, over)
        return "exited" if over() else self._cleared

    def for_checks(
        self,
        holds: Condition,
        settling: Settling,
        deadline: Deadline,
        over: Condition,
        by_output: bool = False,
    ) -> Ending:
        self._cleared = None
        markers = self._markers()
        rule = rules.CheckRule(deadline.at, self._horizon, Settling.NO if markers else settling)

        def is_met() -> bool:
            return not (markers and markers.is_owed) and holds()

        truth = _Truth(is_met, self._watched, deadline.at)

        def decide(sample: Sample) -> Decision:
            decision = rule.decide(sample, lambda: truth.at(sample), self.subject_exited())
            if by_output and isinstance(decision, MoveClock) and not rule.is_holding:
                return decision._replace(lull=math.inf)
            return decision

        ending = self._follow(decide, deadline, over, lambda: rule.grace, is_met)
        return "marker" if markers and ending not in ("deadline", "exited") else ending

    def for_end(self, over: Condition) -> Ending:
        # A busy machine may stretch the horizon, which is counted in idle time.
        deadline = self.deadline(self._timeout)._replace(at=self._probe.now() + 2 * self._horizon)
        rule = rules.InputRule(deadline.at, self._horizon, outlast_timers=True)
        return self._follow(lambda sample: rule.decide(sample, False, lambda: True), deadline, over)

    def for_event(self, deadline: Deadline, over: Condition, by_output: bool = False) -> Ending:
        if self._clock:
            rule = rules.ClockRule(deadline.at, "deadline", math.inf if by_output else 0.0)
            return self._follow(rule.decide, deadline, over, needs_picture=False)
        last: IdleSample | None = None
        look_at = time.monotonic() + _RECHECK_SECONDS
        while not over():
            now = time.monotonic()
            if now >= deadline.real:
                # `activity` will be asked.
                self._note(self._take_sample(), deadline)
                self._doing_since = math.inf
                return "deadline"
            self._watched.pump(_LONGEST_PAUSE)
            if now >= look_at:
                # Only for `timer_seconds`, so it is done seldom, and never for a short command.
                look_at = now + 2 * _RECHECK_SECONDS
                if isinstance(sample := self._take_sample(), IdleSample):
                    self._count_timers(last, sample, deadline)
                    last = sample
        return "exited"

    def for_time(self, until: float, deadline: Deadline, over: Condition) -> Ending:
        """Run the timers that are due by a virtual time, in order."""
        if until > _LAST_VIRTUAL_SECOND:
            raise InputError("virtual time cannot run for more than 100 years; set its `start`")
        rule = rules.ClockRule(until, "idle", math.inf)
        return self._follow(rule.decide, deadline, over, needs_picture=False)

    def activity(self) -> str:
        idle, since, terminal = self._last_idle, self._doing_since, self._watched.terminal
        if idle and isinstance(self._sample, BusySample) and self._sample.seconds > _BRIEF_SECONDS:
            since, idle = idle.at, None
        if terminal and terminal.screen.synchronized:
            doing = "inside a synchronized update"
        elif idle is None:
            doing = "busy"
        elif idle.reading:
            doing = "waiting for input"
        elif idle.stopped:
            doing = "stopped by a signal"
        elif idle.opaque or self._live_terminal() is None:
            doing = "asleep"
        elif idle.due < math.inf:
            doing = "sleeping on a timer, and not reading the terminal,"
        else:
            doing = "waiting for something other than the terminal"
        who = "program" if self._live_terminal() else "run's processes"
        span = "at the deadline" if since == math.inf else f"for {self._probe.now() - since:.2f} s"
        said = f"the {who} had been {doing} {span}"
        if (markers := self._markers()) and markers.is_owed:
            said = f"no new ready marker had come, and {said}"
        if not (self._clock and self._ran_out):
            return said
        if reason := self._clock.why_flowing():
            return f"{said}; time passed at its real speed, as {reason}"
        ran_out = "`timeout` bounds real time too, and ran out"
        if idle is None:
            return f"{ran_out} while the {who} had been busy"
        return f"{ran_out} before all timers had run: raise it, or `advance` with `jump: true`"

    def _markers(self) -> Markers | None:
        terminal = self._live_terminal() if self._by_marker else None
        return terminal.markers if terminal else None

    def _live_terminal(self) -> TerminalAdapter | None:
        terminal = self._watched.terminal
        return terminal if terminal and terminal.exit() is None else None

    def _follow(
        self,
        decide: Callable[[Sample], Decision],
        deadline: Deadline,
        over: Condition,
        grace: Callable[[], float] = lambda: 0.0,
        holds: Condition = lambda: False,
        needs_picture: bool = True,
    ) -> Ending:
        """Sample until a rule ends the wait: often at first, and whenever output comes."""
        watched, began = self._watched, time.monotonic()
        pause = 0.0 if self._last_idle else _SHORTEST_PAUSE
        self._ran_out = False

        def take_output() -> bool:
            """A sample costs more than a frame of an animation does, and is seldom needed."""
            watched.pump(0)
            return not (over() or holds())

        while True:
            # Most reactions print something, which ends the pause. A look before would delay them.
            unheard = self._last_idle is None and watched.changes == self._changes_at_input
            watched.pump(max(pause, self._pause_for_output) if unheard else pause)
            sample = self._take_sample()
            if over():
                return "exited"
            self._note(sample, deadline)
            if self._clock is None:
                decision = decide(sample)
            elif needs_picture and _is_painting(self._live_terminal()):
                decision = self._in_update(decide, sample, deadline.at + grace())
            else:
                decision, self._painting_since = decide(sample), None
            if self._clock and not isinstance(decision, str):
                real_limit = deadline.real + min(grace(), _MOST_REAL_GRACE)
                if time.monotonic() > real_limit:
                    # Time spent waiting for a core does not count, or load would change verdicts.
                    real_limit += deadline.seconds * (self._clock.slowdown() - 1)
                if time.monotonic() > real_limit:
                    self._ran_out, decision = True, decide(BusySample(math.inf, 0.0))
                elif decision:
                    take = take_output if decision.lull == math.inf else lambda: False
                    self._clock.move_clock(decision.limit, real_limit, decision.lull, take)
                    began, pause = time.monotonic(), 0.0
                    continue
            if isinstance(decision, str):
                return decision
            pause = min(_SHORTEST_PAUSE + (time.monotonic() - began) / 8, _LONGEST_PAUSE)

    def _in_update(
        self, decide: Callable[[Sample], Decision], sample: Sample, limit: float
    ) -> Decision:
        """Half a picture counts as work, but the sleeps inside it still have to end."""
        if self._painting_since is None:
            self._painting_since = sample.at
        decision = decide(BusySample(sample.at, sample.at - self._painting_since))
        if decision is None and isinstance(sample, IdleSample) and sample.clock_stands:
            overdue = self._painting_since + self._horizon + 0.001
            return MoveClock(min(limit, overdue) if sample.at < overdue else limit)
        return decision

    def _take_sample(self) -> Sample:
        terminal = self._watched.terminal
        return self._probe.sample(terminal.process if terminal else None, self._has_output)

    def _has_output(self) -> bool:
        return self._watched.pump(0) or (not self._clock and _is_painting(self._live_terminal()))

    def _note(self, sample: Sample, deadline: Deadline) -> None:
        before, last = self._sample, self._last_idle
        self._sample = sample
        if isinstance(sample, BusySample):
            return
        worked = isinstance(before, BusySample) and before.seconds > _BRIEF_SECONDS
        if last is None or last.reading != sample.reading or worked:
            self._doing_since = sample.at
        self._count_timers(last, sample, deadline)
        self._last_idle = sample
        # A virtual clock has a warning of its own, which names the program.
        self.saw_opaque_thread |= sample.opaque and not self._clock

    def _count_timers(self, last: IdleSample | None, new: IdleSample, deadline: Deadline) -> None:
        if last and last.due <= deadline.at and not self._clock:
            self.timer_seconds += new.idle_seconds - last.idle_seconds


def _takes(terminal: TerminalAdapter | None, coming: Input | None) -> bool:
    """Whether a busy program takes input. Unless it has set up the terminal, it may be starting."""
    if terminal is None or interrupts(coming):
        return True
    mode, pty = terminal.line_mode(), terminal.process.terminal
    return not (mode and mode.cooked) and not (pty and pty.has_unread_input())


def _marker_answers(sent: Input | None, terminal: TerminalAdapter | None) -> bool:
    """A program marks its start and its own inputs, but not what a `run` or a service causes."""
    return sent is not None or (terminal is not None and not terminal.has_printed)


def _is_painting(terminal: TerminalAdapter | None) -> bool:
    return terminal is not None and terminal.screen.synchronized


class _Truth:
    """Evaluates checks, but not again and again while nothing has happened."""

    def __init__(self, holds: Condition, watched: Watched, deadline: float) -> None:
        self._holds, self._watched, self._deadline = holds, watched, deadline
        self._false_of: object = None
        self._stale_at = 0.0

    def at(self, sample: Sample) -> bool:
        # A busy program changes all the time, so it is looked at only now and then.
        state = (self._watched.changes, sample.activity) if isinstance(sample, IdleSample) else None
        now = time.monotonic()
        if state == self._false_of and now < self._stale_at and sample.at < self._deadline:
            return False
        holds = not (state is None and _is_painting(self._watched.terminal)) and self._holds()
        self._false_of, self._stale_at = state, 0.0 if holds else now + _RECHECK_SECONDS
        return holds


class PollingWaiter:
    """`ready: poll` and `ready: marker`, which have only output and the wall clock to go by."""

    sees_idleness = stalled = False

    def __init__(self, watched: Watched, horizon: float) -> None:
        self._watched, self._horizon = watched, horizon
        self._sent_at = time.monotonic()
        self._heard_at: float | None = None
        self._least_wait = 0.0
        self._cleared = False
        self._by_marker = True
        """Whether a marker, if the program prints them, answers what was done last."""
        self._echo: str | None = None
        self._markers_before = 0

    @property
    def program_reads(self) -> bool:
        return self._marked() is not None

    def deadline(self, seconds: float) -> Deadline:
        at = time.monotonic() + seconds
        return Deadline(at, at)

    def input_sent(self, sent: Input | None, data: bytes = b"") -> None:
        terminal = self._watched.terminal
        is_new = terminal is not None and not terminal.has_printed
        self._sent_at = time.monotonic()
        self._heard_at = None if is_new else self._sent_at
        self._least_wait = rules.ESCAPE_SECONDS if sent == ESCAPE and data == b"\x1b" else 0.0
        self._cleared, self._by_marker, self._echo = False, _marker_answers(sent, terminal), None
        # Windows echoes only once the program reads. After Enter, that would pass for output.
        if host.WINDOWS and terminal and terminal.stays_in_line and data:
            # It also hands out keys in cooked mode, so a marker may yet come for one.
            unechoed = "\0" if terminal.markers else None
            self._echo = sent.text.rstrip(" ") if isinstance(sent, Text | Paste) else unechoed
            self._markers_before = terminal.markers.count if terminal.markers else 0

    def for_input(self, coming: Input | None, deadline: Deadline, over: Condition) -> Ending:
        if self._marked():
            return self.for_checks(lambda: True, Settling.NO, deadline, over)
        if not self._cleared:
            latest = min(deadline.at, time.monotonic() + self._horizon)
            rule = rules.PolledInputRule(self._sent_at + self._least_wait, latest)
            self._cleared = self._follow(rule.decide, over) == "polled"
        return "exited" if over() else "polled"

    def for_checks(
        self,
        holds: Condition,
        settling: Settling,
        deadline: Deadline,
        over: Condition,
        by_output: bool = False,
    ) -> Ending:
        marked = self._marked()
        rule = rules.PolledCheckRule(
            deadline.at, self._horizon, Settling.NO if marked else settling
        )
        ending = self._follow(lambda sample: rule.decide(sample, holds), over)
        return "marker" if marked and ending == "polled" else ending

    def for_end(self, over: Condition) -> Ending:
        end = time.monotonic() + self._horizon
        return self._follow(rules.PolledInputRule(end, end).decide, over)

    def for_event(self, deadline: Deadline, over: Condition, by_output: bool = False) -> Ending:
        if over():
            return "exited"
        return self._follow(lambda sample: "deadline" if sample.at >= deadline.real else None, over)

    def activity(self) -> str:
        now, terminal = time.monotonic(), self._marked()
        if terminal is None or terminal.markers is None:
            silence = now - (self._heard_at or self._sent_at)
            return f"the program had printed nothing for {silence:.2f} s"
        if terminal.markers.is_owed:
            return f"no new ready marker had come in {now - self._sent_at:.2f} s"
        return "the program had printed its ready marker"

    def _marked(self) -> TerminalAdapter | None:
        terminal = self._watched.terminal
        is_marked = self._by_marker and terminal and terminal.markers and terminal.exit() is None
        return terminal if is_marked else None

    def _follow(self, decide: Callable[[OutputSample], Ending | None], over: Condition) -> Ending:
        pause = 0.0
        while True:
            if self._watched.pump(pause):
                self._heard_at = time.monotonic()
            if over():
                return "exited"
            if ending := decide(OutputSample(time.monotonic(), self._heard_at, self._unfinished())):
                return ending
            pause = _LONGEST_PAUSE

    def _unfinished(self) -> bool:
        terminal = self._watched.terminal
        if terminal is None or terminal.exit() is not None:
            return False
        markers = terminal.markers if self._by_marker else None
        if terminal.screen.synchronized or (markers and markers.is_owed):
            return True
        if self._echo is None or (markers and markers.count > self._markers_before):
            return False
        is_echoed = terminal.screen.cursor_line().rstrip(" ").endswith(self._echo)
        return not is_echoed and time.monotonic() < self._sent_at + self._horizon
