"""The clock constraint: a wall clock that stands still until it is advanced."""

import os
import sys
from collections.abc import Iterable
from functools import cache

from termverify.errors import InputError
from termverify.launch import Launch
from termverify.sandbox.offer import Offer
from termverify.sandbox.workspace import Workspace
from termverify.storage import write_atomically
from termverify.transcript.model import Diagnostic


@cache
def find_library():
    import glob

    return (
        next(iter(glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")), None)
        if sys.platform == "linux"
        else None
    )


class Clock:
    def __init__(self, launch: Launch, workspace: Workspace) -> None:
        self._is_set = launch.constraints.clock_ms is not None
        self.now_ms = self._initial = launch.constraints.clock_ms or 0
        self._cooperates = launch.adapter == "jsonl" or launch.ready == "marker"
        self._file = os.path.join(workspace.base, "clock")
        self.library = find_library() if self._is_set else None
        self.can_advance = bool(self.library) or launch.adapter == "jsonl"
        if self.library:
            self._publish()

    def offer(self) -> Offer:
        variables = {"TERMVERIFY_CLOCK_INITIAL_MS": str(self._initial)}
        if not self._is_set:
            return Offer("delivered", "the host's", "only announced", variables)
        if self.library:
            variables |= {
                "LD_PRELOAD": self.library,
                "FAKETIME_TIMESTAMP_FILE": self._file,
                "FAKETIME_NO_CACHE": "1",
                "FAKETIME_FMT": "%s",
                "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            }
            return Offer("delivered", str(self._initial), "libfaketime", variables)
        return Offer(
            "delivered" if self._cooperates else None,
            str(self._initial),
            "install faketime",
            variables,
        )

    def advance(self, delta_ms: int) -> None:
        if not self.can_advance:
            raise InputError("`advance` needs a set clock")
        self.now_ms += delta_ms
        if self.library:
            self._publish()

    def _publish(self) -> None:
        write_atomically(self._file, f"{self.now_ms // 1000}.{self.now_ms % 1000:03}\n")

    def diagnostics(self, program: str | None, pids: Iterable[int]) -> tuple[Diagnostic, ...]:
        return ()

    def close(self) -> None:
        pass
