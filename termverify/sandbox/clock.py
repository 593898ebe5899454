"""The clock constraint: the host's time, a wall clock that stands still, or virtual time."""

import os
import time
from collections.abc import Iterable

from termverify.errors import InputError
from termverify.launch import Launch
from termverify.sandbox.receipts import ReceiptDraft
from termverify.sandbox.remedies import Restriction
from termverify.sandbox.workspace import Workspace
from termverify.storage import write_atomically
from termverify.system.linux import faketime
from termverify.system.probing import open_virtual_clock
from termverify.system.process import ClockHook
from termverify.transcript.model import Diagnostic

_ANNOUNCEMENT = "TERMVERIFY_CLOCK_INITIAL_MS"
_LAST_MS = 253_402_300_799_999  # The end of the year 9999.


class Clock:
    def __init__(self, launch: Launch, workspace: Workspace) -> None:
        self._set_to = launch.constraints.clock_ms
        self.now_ms = self._set_to or 0
        self._cooperates = launch.adapter == "jsonl" or launch.ready == "marker"
        # Both lie outside the folders that the program may write to.
        self._file = os.path.join(workspace.base, "clock")
        self._library = os.path.join(workspace.base, faketime.COPY_NAME)
        self.virtual: ClockHook | None = None
        self.seeding = ""
        """What virtual time does to randomness, for the seed's receipt."""
        self._is_virtual = launch.constraints.virtual
        self._obstacle: str | None = None
        if self._is_virtual:
            try:
                opened = open_virtual_clock(self.now_ms, launch.constraints.seed, workspace.base)
                self.virtual, self._mechanism, self.seeding = opened
            except OSError as error:
                self._obstacle = error.strerror
        elif self._set_to is None:
            self._obstacle = "set one, as in `constraints: {clock: 2030-01-01T12:00:00Z}`"
        elif not 0 <= self._set_to <= _LAST_MS:
            self._obstacle = "libfaketime can only be set to the years 1970 to 9999"
        else:
            self._obstacle = faketime.why_unusable(workspace.base)
        self.is_faked = self._obstacle is None and not self._is_virtual
        self.can_advance = self._obstacle is None or launch.adapter == "jsonl"
        if self.is_faked:
            self._install()

    def _install(self) -> None:
        original = faketime.find_library()
        assert original is not None
        write_atomically(self._library, faketime.adapted_library(original))
        write_atomically(self._file, faketime.timestamp(self.now_ms))

    def draft(self) -> ReceiptDraft:
        variables = {_ANNOUNCEMENT: str(self._set_to or 0)}
        if self._set_to is None:
            mechanism = f"not set: programs see the host's time; {_ANNOUNCEMENT} announces 0"
            return ReceiptDraft("delivered", "announced only", mechanism, variables)
        instant = _iso_8601(self._set_to)
        if self.virtual:
            return ReceiptDraft("os", f"virtual, from {instant}", self._mechanism, variables)
        if self._is_virtual:
            return ReceiptDraft(None, f"virtual, from {instant}", str(self._obstacle))
        if self.is_faked:
            variables |= faketime.variables(self._library, self._file)
            mechanism = (
                "libfaketime holds the wall clock of dynamically linked programs; "
                "the monotonic clock, timeouts and the times of files stay real"
            )
            essential = (
                "LD_PRELOAD",
                "FAKETIME",
                "FAKETIME_TIMESTAMP_FILE",
                "FAKETIME_FMT",
                "FAKETIME_NO_CACHE",
            )
            return ReceiptDraft(
                "delivered", instant, mechanism, variables, ("FAKETIME",), essential
            )
        if self._cooperates:
            mechanism = f"only announced, in {_ANNOUNCEMENT}: {self._obstacle}"
            return ReceiptDraft("delivered", instant, mechanism, variables)
        reason = f"{self._obstacle}; a program that reads {_ANNOUNCEMENT} can use `ready: marker`"
        return ReceiptDraft(None, instant, reason)

    def restrictions(self) -> set[Restriction]:
        return {"clock"} if self.is_faked else set()

    def advance(self, delta_ms: int) -> None:
        if not self.can_advance:
            raise InputError(f"`advance` has no clock to move: {self._obstacle}")
        if self.is_faked:
            if self.now_ms + delta_ms > _LAST_MS:
                raise InputError("`advance` cannot move the clock past the year 9999")
            # The file is replaced in one step, so a reader sees the old time or the new.
            write_atomically(self._file, faketime.timestamp(self.now_ms + delta_ms))
        self.now_ms += delta_ms

    def diagnostics(self, programs: Iterable[str], pids: Iterable[int]) -> tuple[Diagnostic, ...]:
        """Warn of each program, given by its file or as a process, that sees the host's time."""
        if not self.is_faked or self._cooperates:
            return ()
        reasons = {os.path.realpath(program): faketime.why_immune(program) for program in programs}
        for pid in pids:
            link = f"/proc/{pid}/exe"
            reason = faketime.why_immune(link)
            if reason is None and faketime.started_without(pid):
                reason = "it did not load libfaketime, as happens once LD_PRELOAD is unset"
            if reason and (program := _target(link)):
                reasons[program] = reason
        return tuple(
            Diagnostic(
                "clock-not-applied",
                f"{os.path.basename(program)} sees the host's time, not the set clock: {reason}",
            )
            for program, reason in sorted(reasons.items())
            if reason
        )


def _target(link: str) -> str | None:
    try:
        return os.readlink(link)
    except OSError:
        return None


def _iso_8601(milliseconds: int) -> str:
    seconds, fraction = divmod(milliseconds, 1000)
    try:
        whole = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    except (OSError, OverflowError, ValueError):
        return f"{milliseconds} ms from 1970"
    return f"{whole}.{fraction:03}Z" if fraction else f"{whole}Z"
