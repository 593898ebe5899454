"""`ready: marker`: the program itself says when it has finished reacting."""

import re
import sys
import time

from termverify.adapters.terminal.link import Link
from termverify.adapters.terminal.polling import Polling
from termverify.adapters.terminal.readiness import Goal
from termverify.transcript.inputs import Input, Resize, Signal, Stop
from termverify.transcript.observation import Ending

_MARKER = re.compile(rb"<<termverify\.ready:([0-9A-Za-z._-]{1,64})>>")
_LONGEST_MARKER = 86
_NEVER_ECHOED = "\0"
# ConPTY may put these in the middle of the text that it repaints.
_SEQUENCE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")


class Markers(Polling):
    """Polls as its base does, but only once the marker that the last input is owed has come."""

    program_reads = True

    def __init__(self, link: Link, horizon: float) -> None:
        super().__init__(link, horizon)
        link.listener = self._listen
        self._owed = True
        self._used: set[bytes] = set()
        self._printed = self._typed = b""

    def input_sent(self, sent: Input, data: bytes) -> None:
        super().input_sent(sent, data)
        self._typed = self._typed[-_LONGEST_MARKER:] + data
        # A token that was typed never counts: nothing tells its echo from the real thing.
        self._used.update(_MARKER.findall(self._typed))
        self._owed = self._reaches_program(sent, data)
        # Windows hands out keys in cooked mode too, so a marker may yet come for this input.
        if sys.platform == "win32" and data and not self._owed and not self._echo:
            self._echo = _NEVER_ECHOED

    def before_input(self, coming: Input | None, deadline: float) -> Ending:
        return self.wait(Goal(deadline, lambda: True))

    def wait(self, goal: Goal) -> Ending:
        for now in self._ticks():
            ready = not (self._owed or self._link.terminal.synchronized or self._awaits_echo(now))
            if ready and goal.holds():
                return "marker"
            if now >= goal.deadline:
                return "deadline"
        return "exited"

    def close(self) -> None:
        """A program that has announced readiness is not about to exit."""

    def activity(self) -> str:
        if not self._owed:
            return "the program had printed its ready marker"
        return f"no new ready marker had come in {time.monotonic() - self._sent_at:.2f} s"

    def _reaches_program(self, sent: Input, data: bytes) -> bool:
        if isinstance(sent, Resize | Signal | Stop):
            return True
        return bool(data) and not self._stays_in_line(data)

    def _listen(self, data: bytes) -> None:
        printed = _SEQUENCE.sub(b"", self._printed + data)
        end = 0
        for match in _MARKER.finditer(printed):
            end = match.end()
            if match[1] not in self._used:
                self._used.add(match[1])
                self._owed, self._echo = False, None
        self._printed = printed[end:][-2 * _LONGEST_MARKER :]
