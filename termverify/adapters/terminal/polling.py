"""`ready: poll`: where the kernel cannot be asked, output and the wall clock are all there is."""

import sys
import time
from collections.abc import Iterator

from termverify.adapters.terminal.link import Link
from termverify.adapters.terminal.readiness import ESCAPE_SECONDS, Goal
from termverify.transcript.inputs import ESCAPE, Input, Paste, Text
from termverify.transcript.observation import Ending

PAUSE_SECONDS = 0.05
"""The silence that an input waits for."""
_TICK_SECONDS = 0.005


class Polling:
    program_reads = False
    stalled = False
    saw_opaque_thread = False

    def __init__(self, link: Link, horizon: float) -> None:
        self._link = link
        self._horizon = horizon
        self._sent_at = self._heard_at = time.monotonic()
        self._least_wait = 0.0
        self._cleared = False
        self._echo: str | None = None

    def input_sent(self, sent: Input, data: bytes) -> None:
        self._sent_at = self._heard_at = time.monotonic()
        self._least_wait = ESCAPE_SECONDS if sent == ESCAPE and data == b"\x1b" else 0.0
        self._cleared = False
        self._echo = None
        if sys.platform == "win32" and isinstance(sent, Text | Paste) and self._stays_in_line(data):
            self._echo = sent.text.rstrip(" ")

    def before_input(self, coming: Input | None, deadline: float) -> Ending:
        limit = min(deadline, time.monotonic() + self._horizon)
        for now in self._ticks():
            # A program that has printed nothing yet may still be starting.
            quiet = self._link.reads > 0 and now >= self._heard_at + PAUSE_SECONDS
            quiet = quiet and not self._awaits_echo(now)
            if self._cleared or (
                (quiet or now >= limit) and now >= self._sent_at + self._least_wait
            ):
                self._cleared = True
                return "polled"
        return "exited"

    def wait(self, goal: Goal) -> Ending:
        true_since = None
        for now in self._ticks():
            if not self._link.terminal.synchronized:
                true_since = (true_since or now) if goal.holds() else None
                if true_since and (not goal.settled or now >= true_since + self._horizon):
                    return "polled"
            if now >= goal.deadline + (2 * self._horizon if true_since else 0):
                return "deadline"
        return "exited"

    def after_exit(self, deadline: float) -> None:
        self._link.drain(time.monotonic() + self._horizon)

    def close(self) -> None:
        self.before_input(None, time.monotonic() + self._horizon)

    def activity(self) -> str:
        return f"the program had printed nothing for {time.monotonic() - self._heard_at:.2f} s"

    def _stays_in_line(self, data: bytes) -> bool:
        """A cooked terminal keeps an unfinished line to itself."""
        mode = self._link.pty.line_mode()
        return mode is not None and mode.cooked and not any(b in mode.line_ends for b in data)

    def _awaits_echo(self, now: float) -> bool:
        """Windows echoes only once the program reads. After Enter, that would pass for output."""
        if self._echo is None or now >= self._sent_at + self._horizon:
            return False
        return not self._link.terminal.cursor_line().rstrip(" ").endswith(self._echo)

    def _ticks(self) -> Iterator[float]:
        """Yield the time, at once and whenever output comes, for as long as the program runs."""
        pause = 0.0
        while True:
            if self._link.pump(pause):
                self._heard_at = time.monotonic()
            if self._link.pty.exit() is not None:
                return
            yield time.monotonic()
            pause = _TICK_SECONDS
