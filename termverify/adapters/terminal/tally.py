"""Counts the time that a program spends idle or at work, leaving out its waits for a core.

A horizon counted on the wall clock would pass while a loaded machine keeps the program waiting.
"""

import time

from termverify.adapters.terminal.idleness import Rest
from termverify.system.linux.threads import Thread

_MARGIN = 1.05
"""Timers that add up to the horizon, as dialog's ten of 50 ms do, each fire a little late."""


class IdleTally:
    def __init__(self, horizon: float) -> None:
        self.horizon = horizon
        self._total = self._while_reading = 0.0
        self._last: Rest | None = None
        self._owed: set[Thread] | None = None

    def add(self, rest: Rest) -> None:
        if self._last is not None:
            idle = _idle_between(self._last, rest)
            self._total += idle
            self._while_reading += idle if self._last.reading and rest.reading else 0
        self._last = rest
        if self._owed is None:
            limit = rest.at + self.horizon
            self._owed = {thread for thread, wait in rest.waits.items() if wait.latest <= limit}
        self._owed.intersection_update(rest.waits)

    def spent(self, rest: Rest) -> bool:
        """Whether the horizon has been spent idle, and the timers first seen in it have fired."""
        counted = self._while_reading if rest.reading else self._total
        return counted >= self.horizon * _MARGIN and not self._owed


class BusyTally:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._at = time.monotonic()
        self._queued: dict[int, float] = {}

    def add(self, awake: Thread | None) -> None:
        now = time.monotonic()
        self.seconds += now - self._at
        self._at = now
        if awake is not None:
            queued = awake.seconds()[1]
            self.seconds -= queued - self._queued.get(awake.tid, queued)
            self._queued[awake.tid] = queued


def _idle_between(before: Rest, after: Rest) -> float:
    earlier = {thread.tid: sum(thread.seconds()) for thread in before.waits}
    awake = sum(sum(thread.seconds()) - earlier.get(thread.tid, 0) for thread in after.waits)
    return max(0.0, after.at - before.at - awake)
