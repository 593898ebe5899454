"""`ready: auto` on Linux: the rules that turn the kernel's evidence into the end of an epoch."""

import math
import sys
import time
from collections.abc import Iterator

from termverify.adapters.terminal.binding import Binding
from termverify.adapters.terminal.idleness import IdlenessProbe, Rest
from termverify.adapters.terminal.link import Link
from termverify.adapters.terminal.readiness import ESCAPE_SECONDS, Goal, interrupts
from termverify.adapters.terminal.tally import BusyTally, IdleTally
from termverify.transcript.inputs import ESCAPE, Input
from termverify.transcript.observation import Ending

if sys.platform != "linux":
    raise ImportError("this module needs Linux")

_SHORTEST_PAUSE = 0.00005
_PAUSE_FOR_FIRST_OUTPUT = 0.003
_PAUSE_FOR_OUTPUT = 0.0007
_LONGEST_PAUSE = 0.005
_RECHECK_SECONDS = 0.05
"""Files can change without the program running, so a false check is tried again this often."""
_BRIEF_SECONDS = 0.05
"""Less work than this, such as a timer's tick, does not interrupt a wait that is reported."""


class Quiescence:
    def __init__(self, link: Link, pty: Binding, horizon: float, started: float) -> None:
        self._link = link
        self._pty = pty
        self._horizon = horizon
        self._probe = IdlenessProbe(link, pty, started)
        self._rest: Rest | None = None
        """What the last sample found."""
        self._latest_rest: Rest | None = None
        self._cleared: Ending | None = None
        """Set once the program is known to be ready for the next input."""
        self._after_escape = False
        self._reads_at_input = 0
        self._pause_for_output = _PAUSE_FOR_FIRST_OUTPUT
        self._busy = BusyTally()
        self._doing_since = started
        self.saw_opaque_thread = False

    @property
    def program_reads(self) -> bool:
        return self._rest is not None and self._rest.reading

    @property
    def stalled(self) -> bool:
        return self._rest is not None and not (self._rest.reading or self._rest.opaque)

    def input_sent(self, sent: Input, data: bytes) -> None:
        self._probe.input_sent()
        self._reads_at_input = self._link.reads
        self._pause_for_output = _PAUSE_FOR_OUTPUT
        self._rest = self._latest_rest = self._cleared = None
        self._after_escape = sent == ESCAPE and data == b"\x1b"
        self._busy = BusyTally()
        self._doing_since = time.monotonic()

    def before_input(self, coming: Input | None, deadline: float) -> Ending:
        if self._cleared is None and self.program_reads and not self._after_escape:
            self._cleared = "idle"
        if self._cleared is None:
            self._cleared = self._await_input(coming, deadline)
        return self._cleared if self._pty.exit() is None else "exited"

    def wait(self, goal: Goal) -> Ending:
        self._cleared = None
        tally = IdleTally(self._horizon)
        truth = _Truth(goal, self._link)
        holding = False
        for rest in self._samples():
            now = time.monotonic()
            if rest is not None:
                holding = truth.at(rest)
                if not holding:
                    # Timers count from the moment at which the check came true.
                    tally = IdleTally(self._horizon)
                elif ending := self._calm(rest, tally, goal) if goal.settled else "idle":
                    return ending
            elif not goal.settled and self._stays_busy(now, goal.deadline) and truth.at(None):
                return "busy"
            # A check that is true in time may still finish its horizon.
            if now >= goal.deadline + (2 * self._horizon if holding else 0):
                return "deadline"
        return "exited"

    def after_exit(self, deadline: float) -> None:
        limit = min(deadline, time.monotonic() + 2 * self._horizon)
        tally = IdleTally(self._horizon)
        while self._pty.tree.has_processes() and time.monotonic() < limit:
            rest = self._probe.sample()
            if rest is not None and self._no_timer_within(rest, tally):
                break
            self._link.pump(0.001)
        self._link.drain(time.monotonic() + self._horizon)

    def close(self) -> None:
        self._probe.close()

    def activity(self) -> str:
        rest, since = self._latest_rest, self._doing_since
        if rest is not None and self._busy.seconds > _BRIEF_SECONDS:
            since, rest = rest.at, None
        if self._link.terminal.synchronized:
            doing = "inside a synchronized update"
        elif rest is None:
            doing = "busy"
        elif rest.reading:
            doing = "waiting for input"
        elif any(thread.stopped for thread in rest.waits):
            doing = "stopped by a signal"
        elif rest.opaque:
            doing = "asleep"
        elif rest.due < math.inf:
            doing = "sleeping on a timer, and not reading the terminal,"
        else:
            doing = "waiting for something other than the terminal"
        return f"the program had been {doing} for {time.monotonic() - since:.2f} s"

    def _await_input(self, coming: Input | None, deadline: float) -> Ending:
        escape = self._after_escape
        tally = IdleTally(max(self._horizon, ESCAPE_SECONDS) if escape else self._horizon)
        for rest in self._samples():
            if rest is not None:
                if (rest.reading and not escape) or self._no_timer_within(rest, tally):
                    return "idle"
            elif self._busy.seconds >= tally.horizon and self._takes_input_while_busy(coming):
                return "busy"
            if time.monotonic() >= deadline + (tally.horizon if escape else 0):
                return "busy" if rest is None else "idle"
        return "exited"

    def _takes_input_while_busy(self, coming: Input | None) -> bool:
        """A busy program that has not set up the terminal is likely to be starting still."""
        if interrupts(coming):
            return True
        mode = self._pty.line_mode()
        return not (mode and mode.cooked) and not self._probe.pty.has_unread_input()

    def _stays_busy(self, now: float, deadline: float) -> bool:
        overdue = self._busy.seconds >= self._horizon or now >= deadline
        return overdue and not self._link.terminal.synchronized

    def _calm(self, rest: Rest, tally: IdleTally, goal: Goal) -> Ending | None:
        ending = self._no_timer_within(rest, tally)
        still_reacting = not rest.reading and rest.due <= goal.deadline
        return None if still_reacting else ending

    def _no_timer_within(self, rest: Rest, tally: IdleTally) -> Ending | None:
        tally.add(rest)
        if rest.due > rest.at + tally.horizon and not rest.opaque:
            return "settled"
        return "ticking" if tally.spent(rest) else None

    def _samples(self) -> Iterator[Rest | None]:
        """Sample for as long as the program runs: often at first, and whenever output comes."""
        began = time.monotonic()
        pause = 0.0 if self._rest else _SHORTEST_PAUSE
        while True:
            # Most reactions print something, which ends the pause. A look before would delay them.
            unheard = self._latest_rest is None and self._link.reads == self._reads_at_input
            self._link.pump(max(pause, self._pause_for_output) if unheard else pause)
            rest = self._probe.sample()
            if self._pty.exit() is not None:
                return
            self._note(rest)
            yield rest
            pause = min(_SHORTEST_PAUSE + (time.monotonic() - began) / 8, _LONGEST_PAUSE)

    def _note(self, rest: Rest | None) -> None:
        if rest is None:
            self._busy.add(self._probe.busy_thread)
        else:
            goes_on = self._latest_rest is not None and self._latest_rest.reading == rest.reading
            if not goes_on or self._busy.seconds > _BRIEF_SECONDS:
                self._doing_since = rest.at
            self._latest_rest, self._busy = rest, BusyTally()
            self.saw_opaque_thread |= rest.opaque
        self._rest = rest


class _Truth:
    """Evaluates a goal, but not again and again while nothing has happened."""

    def __init__(self, goal: Goal, link: Link) -> None:
        self._goal = goal
        self._link = link
        self._seen: object = None
        self._stale_at = 0.0

    def at(self, rest: Rest | None) -> bool:
        # A busy program changes all the time, so it is looked at only now and then.
        seen = rest and (self._link.reads, rest.waits)
        now = time.monotonic()
        if seen == self._seen and now < min(self._stale_at, self._goal.deadline):
            return False
        holds = self._goal.holds()
        self._seen, self._stale_at = seen, 0.0 if holds else now + _RECHECK_SECONDS
        return holds
