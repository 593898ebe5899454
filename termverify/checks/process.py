"""Checks on how a program ended, and on the state that it left the terminal in."""

from typing import Literal, NamedTuple

from termverify.checks.check import Mismatch, Needs
from termverify.transcript.observation import Exit, Observation


class ExitCheck(NamedTuple):
    kind: Literal["code", "signal", "running"]
    value: int | str = 0

    def needs(self) -> Needs:
        return Needs(settled=self.kind == "running")

    def holds(self, seen: Observation) -> bool:
        return seen.exit == self._exit()

    def explain(self, seen: Observation) -> Mismatch:
        message = f"the program ended with {seen.exit}" if seen.exit else "the program still runs"
        return Mismatch(message, self.describe())

    def describe(self) -> str:
        return str(self._exit() or "the program still runs")

    def _exit(self) -> Exit | None:
        return None if self.kind == "running" else Exit(self.kind, self.value)


class TerminalCheck(NamedTuple):
    mode: Literal["raw", "alternate_screen"]
    on: bool

    def needs(self) -> Needs:
        return Needs()

    def holds(self, seen: Observation) -> bool:
        return seen.terminal is not None and getattr(seen.terminal, self.mode) == self.on

    def explain(self, seen: Observation) -> Mismatch:
        if seen.terminal is None:
            return Mismatch("the terminal's state is known only once the program has exited")
        return Mismatch(self._replace(on=not self.on).describe())

    def describe(self) -> str:
        where = "in raw mode" if self.mode == "raw" else "on the alternate screen"
        return f"the terminal is {'' if self.on else 'not '}left {where}"
